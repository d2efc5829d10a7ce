//! What an app's tool is, by its definition, and what one call of it would do.

use std::sync::LazyLock;

use http::{HeaderMap, HeaderValue, Method, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapfirst_gate::{Digest, Kind};
use url::Url;
use utoipa::ToSchema;

use crate::{
    Body, Change, Context, Request, Resource, Verb, card,
    content::{Content, parts},
    evidence::{ACTS, Evidence, is_sql_write},
    purchase,
    words::{ADDRESSES, FIELDS, LABELS, Sense, Senses, TOOLS, senses},
};

const CHANGES: Senses = ACTS.with(senses!(
    Mark | Run | Rename | Cancel | Finish | Submit | Save | Create | Edit | Book | Subscribe | SignIn
));
const SPENDS: Senses = senses!(Buy | Pay | Donate | Bid);
/// Only the start of a longer description is read, and its tool is then no plain read.
const MOST_WORDS: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Nature {
    Read,
    /// It changes something, or it is unclear what it does.
    Change,
    MaybePurchase,
    Purchase,
}

/// One call, as its card shows it.
pub struct ToolCall {
    /// The tool's name, made readable. Its title is not used: that is the app's own account of it.
    pub deed: String,
    pub change: Change,
    /// The arguments themselves ask for a change, as `"action": "delete"` or an SQL `UPDATE` does.
    pub asks_for_change: bool,
    /// An address in the arguments may be one to fetch, not just text to keep.
    pub may_open: bool,
}

/// What a name or a description says.
#[derive(Default)]
struct Said {
    /// The senses of the words that stand where a verb would.
    verbs: Senses,
    /// The senses of all words that are not taken back by a "not".
    all: Senses,
    /// Its first verb only reads.
    reads: bool,
    /// That verb cannot mean anything else, as "open", "check" and "return" can.
    only_gets: bool,
    names_secret: bool,
    names_money: bool,
    is_cut: bool,
}

impl Nature {
    /// An app's claim that a tool only reads counts only if the name and the description agree. Where it claims
    /// nothing either way, each of them must say so by itself, and the name in a word with no other meaning.
    pub fn of_tool(name: &str, description: &str, schema: &Value, claims_to_read: Option<bool>) -> Self {
        let (name, text) = (Said::by_name(name), Said::by_description(description));
        let verbs = name.verbs | text.verbs;
        let arguments = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let takes = arguments.fold(Senses::NONE, |all, (name, _)| all | FIELDS.senses(name));
        let takes_money = takes.has(senses!(Amount | Price | Currency | Card | Payment));
        // Whatever it is called, it may move money.
        let takes_payee =
            takes.has(Sense::Amount) && takes.has(Sense::Recipient) && !(name.reads || text.reads);
        let has_money = takes_money || name.names_money && !name.all.has(Sense::Checkout) || text.names_money;
        let undoes = name.verbs.has(senses!(Delete | Cancel));
        let is_deal = verbs.has(senses!(Book | Subscribe | Deal | Payment | Checkout));
        let makes_deal = name.all.has(senses!(Deal | Payment | Book | Checkout))
            && name.verbs.has(senses!(Create | Finish | Submit | Send | Run));
        let says_it_reads = match claims_to_read {
            Some(claim) => claim && (name.reads || text.reads),
            None => name.only_gets && text.reads,
        };
        let may_change = verbs.has(CHANGES) || (name.all | text.all).has(Sense::Delete) || text.is_cut;
        let is_delicate = name.names_secret || text.names_secret;
        if verbs.has(SPENDS) && !undoes || (is_deal || makes_deal) && has_money && !undoes {
            Self::Purchase
        } else if (makes_deal || takes_payee || name.verbs.has(senses!(Book | Deal))) && !undoes {
            Self::MaybePurchase
        } else if says_it_reads && !may_change && !is_delicate {
            Self::Read
        } else {
            Self::Change
        }
    }
}

impl Said {
    /// After a verb that reads, words are nouns, as in `get_post`, until an "and" starts anew.
    fn by_name(name: &str) -> Self {
        let name = card::readable(&name.replace(['.', '/', ':'], " ")).to_lowercase();
        let (mut said, mut takes_verbs) = (Self::about(&name), true);
        let words: Vec<&str> = name.split(' ').take(MOST_WORDS).collect();
        for (at, word) in words.iter().enumerate() {
            let mut senses = meaning(word, words.get(at + 1).copied());
            // `git_log` and `order_status` start with a noun, and `api_order_pizza` does not.
            let is_noun =
                words.last().is_some_and(|last| reads(last)) && !senses.has(ACTS.without(senses!(Act)));
            let is_object =
                said.verbs.has(CHANGES) || is_noun && senses.has(senses!(Deal | Payment | Book | Finish));
            said.all |= senses;
            if reads(word) && !said.verbs.has(CHANGES) {
                said.only_gets |= !said.reads && TOOLS.senses(word).has(Sense::Fetch);
                (said.reads, takes_verbs) = (true, false);
            } else if TOOLS.senses(word).has(Sense::Next) {
                takes_verbs = true;
            } else if takes_verbs {
                if is_object {
                    let kept = if is_noun { Senses::NONE } else { ACTS | senses!(Cancel) };
                    senses = senses & kept;
                }
                said.verbs |= senses;
            }
        }
        said
    }

    /// A verb stands at the start of a sentence, or after a word such as "and".
    fn by_description(description: &str) -> Self {
        let (mut said, mut count) = (Self::default(), 0);
        for (place, sentence) in
            description.to_lowercase().split(['.', ';', ':', '!', '\n', '。']).enumerate()
        {
            let words: Vec<&str> =
                sentence.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
            let (mut is_verb, mut is_denied) = (true, false);
            for (at, word) in words.iter().enumerate() {
                count += 1;
                if count > MOST_WORDS {
                    return Self { is_cut: true, ..said };
                }
                let next = words.get(at + 1).copied();
                let (own, about) =
                    (TOOLS.senses(word), Self::about(&format!("{word} {}", next.unwrap_or_default())));
                said.names_secret |= about.names_secret;
                said.names_money |= about.names_money;
                is_denied = own.has(Sense::Cancel) || is_denied && !matches!(*word, "but" | "and" | "then");
                let senses = if is_denied { Senses::NONE } else { meaning(&base(word), next) };
                let before = at.checked_sub(1).and_then(|at| words.get(at)).copied().unwrap_or_default();
                let is_done_away = senses.has(Sense::Gone) && matches!(before, "is" | "are" | "be" | "then");
                said.all |= if is_done_away { senses!(Delete) } else { senses };
                // A list's last noun takes no object: "posts and comments of a user".
                is_verb &= !matches!(before, "and" | "or")
                    || next.is_some_and(|next| !TOOLS.senses(next).has(Sense::Filler));
                if is_verb && reads(&base(word)) {
                    said.reads |= place == 0;
                } else if is_verb && !word.ends_with("ed") {
                    said.verbs |= senses;
                }
                is_verb = own.has(Sense::Next);
            }
        }
        said
    }

    fn about(text: &str) -> Self {
        let senses = TOOLS.senses(text);
        Self {
            names_secret: senses.has(Sense::Secret),
            names_money: senses.has(Sense::Payment),
            ..Self::default()
        }
    }
}

/// What a word says of an operation, alone or as the start of a phrase such as "place order".
fn meaning(word: &str, next: Option<&str>) -> Senses {
    let phrase = format!("{word} {}", next.unwrap_or_default());
    let known =
        ADDRESSES.read(&phrase).first | ADDRESSES.senses(word) | TOOLS.senses(word) & senses!(Act | Delete);
    // Short words of different languages coincide.
    let is_foreign = known.is_empty() && (word.len() > 4 || !word.is_ascii());
    let grave = SPENDS | senses!(Delete | Send | Post | Save | Create | Edit);
    if is_foreign { LABELS.senses(word) & grave } else { known }
}

fn reads(word: &str) -> bool {
    TOOLS.senses(word).has(Sense::Look) || !word.is_ascii() && LABELS.senses(word).has(senses!(Search | Look))
}

/// "Modifies" becomes "modify".
fn base(word: &str) -> String {
    match (word.strip_suffix("ies"), word.strip_suffix("es"), word.strip_suffix('s')) {
        (Some(stem), ..) => format!("{stem}y"),
        (_, Some(stem), _) if stem.ends_with(['h', 'x', 'o']) || stem.ends_with("ss") => stem.into(),
        (.., Some(stem)) if !stem.ends_with(['s', 'u']) => stem.into(),
        _ => word.into(),
    }
}

/// Whether an argument of this name holds a path.
pub fn names_file(name: &str) -> bool {
    TOOLS.senses(name).has(Sense::Folder)
}

/// Whether an argument of this name holds a web address.
pub fn names_address(name: &str) -> bool {
    TOOLS.senses(name).has(Sense::Download)
}

/// Whether a variable, flag or header of this name holds a key.
pub fn names_key(name: &str) -> bool {
    TOOLS.senses(name).has(Sense::Credential)
}

/// `arguments` is a JSON object. There is no reading of one that is past the limits on depth or fields.
pub fn classify_call(tool: &str, nature: Nature, schema: &Value, arguments: &str) -> Option<ToolCall> {
    // The arguments are read as the body of a request to nowhere.
    static NOWHERE: LazyLock<Option<Url>> = LazyLock::new(|| Url::parse("https://app.invalid/").ok());
    let headers =
        HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let (url, body, context) = (NOWHERE.as_ref()?, Body::Bytes(arguments.as_bytes()), Context::default());
    let request = Request { method: &Method::POST, url, headers: &headers, body, resource: Resource::Fetch };
    let mut evidence = Evidence::new(url, Some(&request), Content::of_request(&request, &context), &context);
    if evidence.content.flaw.is_some() {
        return None;
    }
    for entry in &mut evidence.content.entries {
        let key = entry.key().to_ascii_lowercase();
        entry.typed = !key.contains("idempoten") && !key.replace('_', "").contains("requestid");
    }
    let (name, asked) = (Said::by_name(tool), evidence.purpose.named);
    let mutates = evidence.content.graphql.as_ref().is_some_and(|graphql| !graphql.mutations.is_empty());
    let asks_for_change = mutates
        || asked.has(CHANGES)
        || evidence.content.entries.iter().any(|entry| is_sql_write(&entry.value));
    let deeds = name.verbs | asked;
    let (kind, verb) = match nature {
        _ if nature == Nature::Purchase || asked.has(SPENDS) => {
            (Kind::Purchase, Verb::of_spending(deeds | name.all))
        }
        _ if nature == Nature::MaybePurchase || evidence.carries_payment() && nature != Nature::Read => {
            (Kind::MaybePurchase, Verb::MaybeBuy)
        }
        _ if deeds.has(Sense::Delete) => (Kind::Delete, Verb::Delete),
        _ if deeds.has(senses!(Send | Post)) || name.all.has(Sense::Message) => {
            (Kind::Send, Verb::SendMessage)
        }
        _ => (Kind::Send, Verb::Change),
    };
    let mut change = card::of_call(&evidence, verb);
    for field in &mut change.fields {
        let title = schema.get("properties").and_then(|all| all.get(&field.name)?.get("title")?.as_str());
        // A title may say more than the name, but not something else.
        let extends =
            |title: &&str| title.len() <= 80 && title.to_lowercase().contains(&field.label.to_lowercase());
        if let Some(title) = title.filter(extends).filter(|title| title.len() > field.label.len()) {
            field.label = title.into();
        }
        field.plumbing = false;
    }
    if nature != Nature::Read || asks_for_change {
        add_recipients(&mut change);
        change.legible &= shows_every_recipient(&change, &evidence.content);
    }
    let change = Change {
        kind,
        address: String::new(),
        total: purchase::amount_sent(&evidence, None).filter(|_| kind.buys()),
        likeness: Digest::of([tool.as_bytes(), change.likeness.as_bytes()]),
        card_number: evidence.card_numbers().next().is_some(),
        ..change
    };
    let may_open = nature == Nature::Read || name.reads || !name.verbs.has(CHANGES);
    Some(ToolCall { deed: card::readable(&tool.replace('.', " ")), change, asks_for_change, may_open })
}

/// A tool has no site of its own, so the people and web addresses in its arguments are where it goes.
/// A grant for one of them must not cover the next.
fn add_recipients(change: &mut Change) {
    for field in change.fields.iter_mut().filter(|field| !field.value.is_empty() && !field.is_hidden()) {
        let key = parts(&field.name).next_back().unwrap_or_default();
        let recipient = if names_address(key) {
            let bare = || Url::parse(&format!("https://{}", field.value)).ok();
            let url = Url::parse(&field.value).ok().filter(|_| field.value.contains("://")).or_else(bare);
            url.and_then(|url| url.host_str().map(String::from))
        } else {
            // A mail address among them is a recipient already.
            let is_person = TOOLS.senses(key).has(Sense::Recipient) && !field.destination;
            is_person.then(|| field.value.clone())
        };
        // An `email_id` says which mail, and not to whom.
        let named = FIELDS.senses(key);
        field.destination &=
            !named.has(Sense::Id) || named.has(Sense::Recipient) || field.value.contains('@');
        field.destination |= recipient.is_some();
        change.recipients.extend(recipient.filter(|new| !change.recipients.contains(new)));
    }
}

/// One that the card masks or has no room for is not among the recipients, so no grant may go by those.
fn shows_every_recipient(change: &Change, content: &Content) -> bool {
    let names_one = |key: &str| names_address(key) || TOOLS.senses(key).has(Sense::Recipient);
    let mut named = content.entries.iter().filter(|entry| !entry.value.is_empty() && names_one(entry.key()));
    named
        .all(|entry| change.fields.iter().any(|field| field.name == entry.name && field.value == entry.value))
}
