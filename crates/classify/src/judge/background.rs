//! Writes that no committing gesture set off, and that say nothing of what they are.

use http::Method;
use tapfirst_gate::{Site, is_private_name};
use url::Url;

use super::read::WRITES;
use crate::{
    Change, Motion, Resource,
    content::{Entry, Flaw},
    evidence::{Evidence, is_date},
    words::{ADDRESSES, FIELDS, Sense, Senses, senses},
};

/// A method or verb that acts, a mutation, a file, a recipient, an amount or prose.
pub(super) fn shows_change(evidence: &Evidence) -> bool {
    let Evidence { purpose, content, .. } = evidence;
    // `/posts/7/reactions` adds one, where `/messages` may list them.
    let added = if evidence.has_id_in_path() { senses!(Message | Remark) } else { Senses::NONE };
    let nouns = if purpose.head.has(Sense::Look) {
        Senses::NONE
    } else {
        senses!(Deal | Payment | Preference) | added
    };
    evidence.method != Method::POST && !evidence.method.is_safe()
        || purpose.all.has(WRITES | senses!(Gone | Submit) | nouns)
        || content.graphql.as_ref().is_some_and(|graphql| !graphql.mutations.is_empty())
        || !content.files.is_empty()
        || evidence.carries_payment()
        || content.telling().any(|entry| says_something(evidence, entry))
}

fn says_something(evidence: &Evidence, entry: &Entry) -> bool {
    let is_search_term = entry.typed && !entry.entered && evidence.button.says(Sense::Search);
    if is_search_term || entry.lineage().has(Sense::Query) || entry.is_off() || entry.value == "true" {
        return false;
    }
    let is_nameless = entry.depth == 0 || evidence.content.flaw == Some(Flaw::Nameless);
    let is_sentence = || entry.value.split(' ').count() > 2 && !entry.value.contains(['/', '{', ';']);
    let is_text = || entry.value.contains(' ') || FIELDS.read(entry.key()).last.has(Sense::Content);
    entry.senses.has(Sense::Secret)
        || entry.senses.has(Sense::Recipient) && !is_date(&entry.value)
        || entry.senses.has(Sense::Amount) && !entry.senses.has(senses!(Partial | Time))
        || entry.senses.has(Sense::Content) && entry.value.contains(char::is_alphabetic) && is_text()
        || is_nameless && is_sentence()
}

/// For a write that shows no change and holds nothing entered.
pub(super) fn is_read(evidence: &Evidence, change: &Change) -> bool {
    let memory = evidence.context.memory;
    let is_usual = memory.and_then(|memory| memory.has_passed(&change.operation)) == Some(true);
    let is_anonymous = is_anonymous(evidence);
    let is_apps_own = !evidence.is_cross_site() || !is_anonymous;
    let is_pending = memory.is_some_and(|memory| memory.queued) && is_apps_own || change.resemblance.is_any();
    let may_be_queued = is_pending && (!is_usual || evidence.content.flaw >= Some(Flaw::Opaque));
    let searches = evidence.is_prompted() && evidence.button.says(Sense::Search) && evidence.carries_typed();
    !may_be_queued
        && evidence.resource() != Resource::Page
        && (is_usual || is_anonymous || !evidence.is_cross_site() && (is_loading(evidence) || searches))
}

/// The page has not been touched, or has just gone to another of its addresses without loading anew.
fn is_loading(evidence: &Evidence) -> bool {
    let context = evidence.context;
    let is_there = |href: &str| context.page.is_some_and(|page| page.as_str() == href);
    let has_moved = context.gesture.is_some_and(|(gesture, _)| {
        let href = evidence.control().and_then(|link| link.href.as_deref());
        gesture.motion == Motion::Navigate || evidence.button.is_link && href.is_some_and(is_there)
    });
    is_untouched(evidence) || context.touched && context.follows_gesture && has_moved
}

pub(super) fn is_untouched(evidence: &Evidence) -> bool {
    let context = evidence.context;
    let referrer = evidence.request.and_then(|request| Url::parse(request.header("referer")).ok());
    // A page that is being left may still send, and by then the tab shows the next one.
    let is_from_page_left = referrer.is_some_and(|referrer| {
        Some(&referrer) != context.page
            && context.gesture.is_some_and(|(gesture, _)| gesture.page.url == referrer.as_str())
    });
    context.page.is_some() && !context.touched && !is_from_page_left && evidence.resource() == Resource::Fetch
}

/// Nothing of the owner's can go with it. A server on their own network may need no sign-in to obey.
pub(super) fn is_anonymous(evidence: &Evidence) -> bool {
    let context = evidence.context;
    let is_private_neighbour = evidence.is_cross_site()
        && Site::of(evidence.url)
            .is_none_or(|site| site.as_str().contains(':') || is_private_name(site.as_str()));
    let names_login = |name: &str| ["auth", "token", "session"].iter().any(|word| name.contains(word));
    let lends_login = context.page_signed_in
        && evidence
            .request
            .is_none_or(|request| request.headers.keys().any(|name| names_login(name.as_str())));
    let has_login = context.signed_in || evidence.has_credential() || lends_login;
    context.page.is_some() && !has_login && !is_private_neighbour
}

/// A site's test of whether a browser is real. What it sends is made to be unreadable.
pub(super) fn is_bot_check(evidence: &Evidence) -> bool {
    let Evidence { url, purpose, content, .. } = evidence;
    let in_address =
        (ADDRESSES.senses(url.host_str().unwrap_or_default()) | purpose.place).has(Sense::Challenge);
    // A form that merely has a challenge's answer among its fields is that form.
    let in_fields =
        content.entries.len() <= 4 && content.entries.iter().any(|entry| entry.senses.has(Sense::Challenge));
    (in_address || in_fields)
        && !purpose.all.has(WRITES.without(senses!(Finish)))
        && !purpose.place.has(Sense::Preference)
        && content.graphql.is_none()
        && (evidence.method == Method::POST || evidence.method.is_safe())
        && !evidence.carries_entered()
        && evidence.resource() != Resource::Page
}
