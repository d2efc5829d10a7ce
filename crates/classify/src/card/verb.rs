//! Names what a change does, buying aside. The request's own words go before the button's.

use http::Method;

use crate::{
    PageField, Verb,
    content::Entry,
    evidence::{ACTS, Evidence},
    words::{Sense, Senses, senses},
};

pub(super) fn of(evidence: &Evidence) -> Verb {
    let (all, head) = (evidence.purpose.all, evidence.purpose.head);
    let button = &evidence.button;
    // A later write is not the button's doing, unless nothing else has been.
    let is_buttons_own = evidence.context.approved.is_empty() && button.words.count() <= 8;
    let said =
        if is_buttons_own { button.words.senses | button.heading & senses!(Delete) } else { Senses::NONE };
    let either = |senses: Senses| (all | said).has(senses);
    if all.has(Sense::SignOut) || said.has(Sense::SignOut) && !all.has(ACTS.without(senses!(Delete))) {
        Verb::SignOut
    } else if evidence.method == Method::DELETE || either(senses!(Delete | Gone)) {
        Verb::Delete
    } else if signs_in(evidence, said) {
        Verb::SignIn
    } else if either(senses!(SignUp)) && evidence.content.has(senses!(Secret | Credential)) {
        Verb::SignUp
    } else if all.has(Sense::Run) || said.has(Sense::Run) && evidence.request.is_none() {
        Verb::Run
    } else if evidence.is_addressed_message() && evidence.content.has(Sense::Content)
        || (head.has(Sense::Message) || either(senses!(Send)))
            && evidence.content.has(Sense::Content)
            && !head.has(senses!(Remark | Preference))
        || all.has(Sense::Send) && head.has(Sense::Message)
    {
        Verb::SendMessage
    } else if !evidence.content.files.is_empty() && !evidence.carries_typed_beyond_query()
        || all.has(Sense::Upload)
    {
        Verb::Upload
    } else if either(senses!(Rename)) || renames(evidence) {
        Verb::Rename
    } else if all.has(senses!(Act | Default | Mark | Cancel)) || said.has(senses!(Act | Default)) {
        Verb::Change
    } else if either(senses!(Post))
        || head.has(Sense::Remark)
            && !evidence.purpose.named.has(Sense::Edit)
            && evidence.method == Method::POST
            && evidence.content.has(senses!(Content | Title))
    {
        Verb::Post
    } else if head.has(Sense::Book) || said.has(Sense::Book) && !said.has(senses!(Create | Edit | Save)) {
        Verb::Book
    } else if either(senses!(Save)) || [Method::PUT, Method::PATCH].contains(&evidence.method) {
        Verb::Save
    } else if either(senses!(Create)) || creates_file(evidence) {
        Verb::Create
    } else if either(senses!(Edit)) {
        Verb::Save
    } else if evidence.navigates() && !evidence.method.is_safe() {
        Verb::Submit
    } else {
        Verb::Change
    }
}

/// It gives one password, or starts to, and asks for nothing else.
fn signs_in(evidence: &Evidence, said: Senses) -> bool {
    let (purpose, content) = (&evidence.purpose, &evidence.content);
    let passwords =
        content.entries.iter().filter(|entry| evidence.is_secret(entry) && !evidence.is_code_digit(entry));
    let is_new = |name: &str| {
        ["new", "confirm", "repeat", "old", "current"].iter().any(|word| name.to_lowercase().contains(word))
    };
    let has_password = passwords.clone().next().is_some();
    let sets_password = passwords.clone().count() > 2
        || passwords.clone().any(|entry| is_new(entry.key()))
        || passwords.clone().zip(passwords.skip(1)).any(|(a, b)| a.value == b.value);
    let is_named =
        (purpose.head | said).has(Sense::SignIn) || purpose.head.has(Sense::Session) && has_password;
    let is_bare = has_password
        && (content.has(Sense::Credential) || evidence.button.heading.has(Sense::SignIn))
        && said.without(senses!(Next | Finish | Plain)).is_empty()
        && !purpose.all.has(senses!(Create | Form | Preference))
        && content.telling().filter(|entry| entry.typed).all(|e| e.senses.has(senses!(Credential | Secret)));
    let is_code = |entry: &Entry| {
        let asks_for_code =
            |field: &PageField| field.name == entry.name && field.autocomplete == "one-time-code";
        entry.senses.has(Sense::OneTime)
            || evidence.is_code_digit(entry)
            || evidence.page_fields().iter().any(asks_for_code)
    };
    let is_second_step = content.telling().any(is_code)
        && content.telling().all(|entry| is_code(entry) || entry.senses.has(Sense::Credential))
        && !purpose.place.has(senses!(Deal | Payment | Checkout | Preference));
    // An identity provider's answer, on its way back to the site.
    let is_return = content.entries.iter().any(|entry| entry.senses.has(Sense::SignIn))
        || ["code", "state"].iter().all(|name| content.entries.iter().any(|entry| entry.name == *name))
            && evidence.navigates()
            && !evidence.carries_typed()
            && purpose.place.has(senses!(SignIn | Grant | PayStep));
    let other_deeds = ACTS | senses!(Edit | Save | Mark | Run | Rename);
    (is_named || is_bare || is_second_step || is_return)
        && evidence.method == Method::POST
        && !sets_password
        && !purpose.all.has(other_deeds)
        && !said.has(senses!(Buy | Pay | Save | Post | Act))
        && (said.has(Sense::SignIn) || !said.has(Sense::SignUp))
        && content.files.is_empty()
        && !content.telling().any(|entry| {
            entry.senses.has(senses!(Content | Recipient | Amount))
                && !entry.senses.has(senses!(Secret | Credential))
        })
}

/// It changes a file's path and nothing else.
fn renames(evidence: &Evidence) -> bool {
    let mut telling = evidence.content.telling().peekable();
    evidence.method.as_str() == "MOVE"
        || evidence.method == Method::PATCH
            && telling.peek().is_some()
            && telling.all(|entry| entry.key() == "path")
}

fn creates_file(evidence: &Evidence) -> bool {
    let last = evidence.purpose.path.last().map(|segment| segment.senses()).unwrap_or_default();
    evidence.method.as_str() == "MKCOL"
        || evidence.method == Method::POST && last.has(senses!(Library | Folder)) && !evidence.navigates()
}
