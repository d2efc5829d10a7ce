//! Analytics and error reports. They are dropped, so the danger here is losing a change without a word.

use http::Method;

use crate::{
    content::Flaw,
    evidence::{ACTS, Evidence},
    words::{ADDRESSES, Sense, senses},
};

pub(super) fn is_noise(evidence: &Evidence) -> bool {
    let (purpose, content) = (&evidence.purpose, &evidence.content);
    let Some(request) = evidence.request else { return false };
    if evidence.navigates() || evidence.method != Method::POST || !content.files.is_empty() {
        return false;
    }
    if ["application/csp-report", "application/reports+json"].contains(&request.header("content-type")) {
        return true;
    }
    // A report may well be about a purchase or a deletion, so only the address counts as evidence of one.
    let last = purpose
        .path
        .iter()
        .rfind(|segment| !segment.is_id)
        .map(|segment| segment.senses())
        .unwrap_or_default();
    let writes = ACTS | senses!(Create | Edit | Save | Form | Payment | Deal | Consent | Search | Preference);
    if last.has(writes)
        || purpose.place.has(ACTS)
        || evidence.context.page.is_none() && evidence.resource() == crate::Resource::Other
    {
        return false;
    }
    let labels = evidence.url.domain().filter(|_| evidence.is_cross_site()).unwrap_or_default();
    let host = ADDRESSES.senses(labels);
    let marks = content.entries.iter().filter(|entry| entry.lineage().has(Sense::Tracking)).take(3).count();
    let is_entered = evidence.button.is_pressed
        && content.entries.iter().any(|entry| entry.typed && entry.value.len() > 3);
    let is_promised = !evidence.button.commits().is_empty() && evidence.is_prompted();
    let is_named = last.has(Sense::Noise) || purpose.heads.iter().all(|head| head.has(Sense::Noise));
    let is_hinted =
        last.has(Sense::Event) || (purpose.place | host | purpose.named | purpose.hinted).has(Sense::Noise);
    let is_far = evidence.is_cross_site() && !evidence.context.signed_in;
    if is_entered || content.flaw == Some(Flaw::Unsound) {
        return is_named && marks > 0 || is_hinted && marks > usize::from(is_promised) && is_far;
    }
    is_named
        || is_hinted && (marks > 1 || marks > 0 && !is_promised && !content.has(senses!(Title | Recipient)))
        || is_far && (host.has(Sense::Noise) || is_hinted && !is_promised || marks > 2)
}
