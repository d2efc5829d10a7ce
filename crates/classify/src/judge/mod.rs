//! The rules. Evidence of a change always outweighs evidence against, and what no rule excuses is a change.

mod acting_get;
mod follow_up;
mod message;
mod noise;
mod preparation;
mod read;

use url::Url;

use crate::{
    Change, Class, Context, Message, Request, Resource, Step, Verb, card,
    content::{Content, Flaw},
    evidence::Evidence,
    words::Sense,
};

pub fn classify(request: &Request, context: &Context) -> Class {
    if request.resource == Resource::Ping {
        return Class::Noise;
    }
    let is_bare = request.method.is_safe() && request.body.len() == 0;
    if is_bare && acting_get::is_plainly_idle(request) {
        return Class::Read;
    }
    let evidence = Evidence::new(request.url, Some(request), Content::of_request(request, context), context);
    let mutates = evidence.content.graphql.as_ref().is_some_and(|graphql| !graphql.mutations.is_empty());
    if is_bare && evidence.method.is_safe() && !mutates && evidence.content.flaw.is_none() {
        acting_get::judge(&evidence)
    } else if request.is_socket_fallback() {
        message::judge(&evidence, &[])
    } else {
        retry(&evidence).unwrap_or_else(|| judge_write(&evidence))
    }
}

pub fn classify_message(message: &Message, context: &Context) -> Class {
    if let Some(class) = message::bare_keys(message, context) {
        return class;
    }
    let evidence = Evidence::new(message.url, None, Content::of_message(message, context), context);
    message::judge(&evidence, message.payload)
}

/// The change that a finished line of [`Class::Keys`] makes.
pub fn typed_line(url: &Url, line: &str, context: &Context) -> Change {
    let command = message::edited_line(line);
    let mut evidence = Evidence::new(url, None, Content::of_line(&command, context), context);
    evidence.content.entries.iter_mut().for_each(|entry| entry.typed = true);
    card::of_line(&evidence, &command, Verb::Run)
}

/// An approved write that the page sends again is that same change, whatever would excuse it by now.
fn retry(evidence: &Evidence) -> Option<Class> {
    let approved = Some(evidence.context.approved).filter(|approved| !approved.is_empty())?;
    let again = card::of(evidence, &[]);
    let first = approved.iter().find(|earlier| card::is_alike(earlier, &again))?;
    let Change { kind, verb, total, likeness, .. } = *first;
    Some(Class::Change(Box::new(Change { kind, verb, total, likeness, payment_step: false, ..again })))
}

fn judge_write(evidence: &Evidence) -> Class {
    if noise::is_noise(evidence) {
        Class::Noise
    } else if is_excusable(evidence) {
        excuse(evidence, &[])
    } else {
        change(evidence, &[])
    }
}

/// The first excuse that fits a write or a message. With none, it is a change.
fn excuse(evidence: &Evidence, payload: &[u8]) -> Class {
    if read::is_query(evidence) {
        Class::Read
    } else if let Some(step) = preparation::step(evidence) {
        Class::Preparation(step)
    } else if read::is_lookup(evidence) || read::is_pages_own(evidence) || read::is_anonymous(evidence) {
        Class::Read
    } else {
        match card::of(evidence, payload) {
            change if follow_up::is_follow_up(evidence, &change) => Class::Preparation(Step::FollowUp),
            change => Class::Change(Box::new(change)),
        }
    }
}

/// Nothing lets these pass, whatever else they say.
fn is_excusable(evidence: &Evidence) -> bool {
    evidence.content.flaw != Some(Flaw::Unsound)
        && evidence.content.files.is_empty()
        && !evidence.carries_typed_card_number()
        && !(evidence.purpose.named | evidence.purpose.hinted).has(Sense::Run)
}

fn change(evidence: &Evidence, payload: &[u8]) -> Class {
    Class::Change(Box::new(card::of(evidence, payload)))
}
