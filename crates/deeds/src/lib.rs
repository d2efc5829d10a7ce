//! What a developer's tool is about to do, from the bytes that it sends: a push, the publishing of a package,
//! or a call of a forge's API. Each reader improves on the [`Change`] that the classifier made of the request.
//!
//! All input is untrusted, and read within bounds of size and time. What could not be read, the card says.

mod forge;
mod git;
mod listing;
mod package;
mod span;

pub use git::{Disk, PushReport, describe_push, git_service_in, is_push, only_fetches, opens_git};
use tapfirst_classify::{Change, Field, Request, Stage, Verb, bounded, mask_card_numbers};
use tapfirst_gate::Kind;

const LONGEST_LINE: usize = 300;

/// For any write but a push. One that is neither a package nor a known call stays as it is.
pub fn describe(request: &Request, change: &mut Change) {
    // A request that names an amount to pay may be a purchase, whatever it looks like.
    if change.amount_sent.is_none() || !change.kind.buys() {
        package::describe(request, change).or_else(|| forge::describe(request, change));
    }
}

/// The protocol says what the deed is, so what the words of its address suggest no longer counts.
fn name(change: &mut Change, kind: Kind, verb: Verb, object: Option<&str>) {
    (change.kind, change.verb, change.object) = (kind, verb, object.map(line));
    (change.deed, change.doubt, change.total) = (None, None, None);
    (change.stage, change.may_read) = (Stage::Apart, false);
}

/// A line of a card in tapfirst's own words.
fn field(name: &str, label: &str, value: &str) -> Field {
    Field::new(&format!("forge.{name}"), label, line(value))
}

fn line(text: &str) -> String {
    bounded(&mask_card_numbers(text), LONGEST_LINE).replace('\n', "⟨newline⟩")
}
