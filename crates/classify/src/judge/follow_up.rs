//! What a page sends after an approved change to finish it off.

use http::Method;
use tapfirst_gate::Kind;

use super::read::WRITES;
use crate::{
    Change, Field, Verb,
    card::NEW_NAME,
    content::Entry,
    evidence::{Buying, Evidence, Segment},
    purchase::request_buying,
    words::{Sense, senses},
};

/// Whether it carries nothing that the owner has not just approved.
pub(super) fn is_follow_up(evidence: &Evidence, change: &Change) -> bool {
    let approved = evidence.context.approved;
    let host = |change: &'_ Change| change.address.split('/').next().map(String::from);
    change.legible
        && change.files.is_empty()
        && change.kind != Kind::Delete
        && !change.payment_step
        && matches!(request_buying(evidence), Buying::No | Buying::Silent)
        && approved.iter().any(|earlier| host(earlier) == host(change))
        && approved.iter().all(|earlier| earlier.likeness != change.likeness)
        && (renames_as_announced(evidence, change)
            || approved.iter().all(|earlier| earlier.address != change.address)
                && (only_echoes(evidence, change) || saves_what_was_made(evidence, change)))
}

/// The document that was just saved gets the name that its card showed, and stays in its folder.
fn renames_as_announced(evidence: &Evidence, change: &Change) -> bool {
    let mut values = evidence.content.telling();
    let (Some(path), None, [saved]) = (values.next(), values.next(), evidence.context.approved) else {
        return false;
    };
    let (new_folder, name) = path.value.rsplit_once('/').unwrap_or(("", &path.value));
    let is_old_path = |field: &Field| {
        field.name == path.name && field.value.rsplit_once('/').unwrap_or_default().0 == new_folder
    };
    let is_announced =
        |field: &Field| field.name.is_empty() && field.label == NEW_NAME && field.value == name;
    evidence.method == Method::PATCH
        && change.verb == Verb::Rename
        && saved.address == change.address
        && saved.fields.iter().any(is_old_path)
        && saved.fields.iter().any(is_announced)
}

fn only_echoes(evidence: &Evidence, change: &Change) -> bool {
    let approved = evidence.context.approved;
    let is_known = |value: &str| {
        approved.iter().any(|earlier| {
            earlier.address.split('/').any(|step| step == value)
                || earlier.fields.iter().any(|field| field.value == value)
        })
    };
    let steps = || change.address.split('/').skip(1);
    let deeds = WRITES | senses!(Gone | Message | Remark | Submit);
    evidence.method == Method::POST
        && !evidence.purpose.all.has(deeds)
        && evidence.content.graphql.is_none()
        && change.recipients.is_empty()
        && evidence.content.telling().all(|entry| is_known(&entry.value))
        && steps().all(|step| !Segment::of(step).is_id || is_known(step))
        && !approved.iter().any(|earlier| is_sibling(&earlier.address, &change.address))
}

/// The same deed on another target: `/users/ann/poke` and `/users/bob/poke`, or `/poke/ann` and `/poke/bob`.
fn is_sibling(a: &str, b: &str) -> bool {
    let pairs = || a.split('/').zip(b.split('/'));
    let mut differences = pairs().filter(|(a, b)| a != b);
    let is_name = |step| Segment::of(step).senses().is_empty();
    a.split('/').count() == b.split('/').count()
        && pairs().count() > 2
        && differences.next().is_some_and(|(a, b)| is_name(a) && is_name(b))
        && differences.next().is_none()
}

/// An app that has just created or renamed a document writes it out, with nothing of the agent's in it.
fn saves_what_was_made(evidence: &Evidence, change: &Change) -> bool {
    let (folder, name) = change.address.rsplit_once('/').unwrap_or_default();
    let made_it = |earlier: &Change| match earlier.verb {
        Verb::Create => earlier.address == folder,
        Verb::Rename => earlier.fields.iter().any(|field| field.value.rsplit('/').next() == Some(name)),
        _ => false,
    };
    let is_its_name = |entry: &Entry| entry.senses.has(Sense::FileName) && entry.value.ends_with(name);
    evidence.method == Method::PUT
        && evidence.context.approved.iter().any(made_it)
        && change.recipients.is_empty()
        && evidence.content.entries.iter().all(|entry| !entry.typed || is_its_name(entry))
}
