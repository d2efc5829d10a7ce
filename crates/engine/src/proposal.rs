//! What is put to the gate, and the ways in which it can come to nothing.

use futures_util::future::BoxFuture;
use http::Method;
use tapfirst_browser::Picture;
use tapfirst_classify::{mask_card_numbers, reveal};
use tapfirst_gate::Action;
use tapfirst_store::{Act, Part, Void};
use url::Url;

use crate::Engine;

const LONGEST_SUBJECT: usize = 200;

/// An action, with what its card would show. Both are made from the same held request or call.
pub(crate) struct Proposal {
    pub action: Action,
    pub display: Display,
}

pub(crate) struct Display {
    pub act: Act,
    pub part: Part,
    pub button: Option<String>,
    /// The page that sends it.
    pub page: Option<Url>,
    /// Proposals with the same cause that arrive together share a card.
    pub cause: Option<Cause>,
    /// Only taken if a card is shown.
    pub picture: Option<BoxFuture<'static, Option<Picture>>>,
}

impl Display {
    pub fn new(act: Act, part: Part) -> Self {
        Self { act, part, button: None, page: None, cause: None, picture: None }
    }

    /// For a card that is about the address alone.
    pub fn of_address(act: Act, method: &Method, url: &Url) -> Self {
        let destination = mask_card_numbers(url.as_str()).into_owned();
        Self::new(act, Part { exact: format!("{method} {destination}"), destination, ..Part::default() })
    }
}

impl Engine {
    /// The start of a text, on one line and fit for a title.
    pub(crate) fn subject_of(&self, text: &str) -> String {
        let shown = reveal(&mask_card_numbers(&self.store.mask().text(text))).replace('\n', " ");
        let more = shown.chars().nth(LONGEST_SUBJECT).map(|_| '…');
        shown.chars().take(LONGEST_SUBJECT).chain(more).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cause {
    pub document: u64,
    pub gesture: Option<u64>,
}

/// Why an action does not happen.
#[derive(Clone, Debug)]
pub(crate) enum No {
    Denied { note: Option<String> },
    Refused(String),
    Void(Void),
}

impl No {
    pub fn because(reason: impl ToString) -> Self {
        Self::Refused(reason.to_string())
    }

    /// For the page, which need not know the owner's reasons.
    pub fn for_page(&self) -> &'static str {
        match self {
            Self::Denied { .. } => "The owner denied this request.",
            Self::Refused(_) | Self::Void(_) => "This request was not allowed.",
        }
    }

    /// For the agent.
    pub fn explain(&self, title: &str) -> String {
        match self {
            Self::Denied { note } => {
                let note = note.as_ref().map(|note| format!(" The owner's note: {note}")).unwrap_or_default();
                format!(
                    "Denied: the owner denied \"{title}\", so it did not happen. Do not try it another way.{note}"
                )
            }
            Self::Refused(reason) => format!("Refused: \"{title}\" did not happen, because {reason}."),
            Self::Void(why) => format!("Not sent: the card for \"{title}\" is void, because {why}."),
        }
    }
}
