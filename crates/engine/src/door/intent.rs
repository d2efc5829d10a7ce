//! What is brought to the door, and the ways in which it can come to nothing.

use futures_util::future::{BoxFuture, FutureExt};
use http::Method;
use tapfirst_classify::{Field, mask_card_numbers};
use tapfirst_gate::{Action, Permit, Refusal, Site};
use tapfirst_model::Picture;
use tapfirst_secrets::mask_logins;
use tapfirst_store::{ActionSummary, Part, Void};
use url::Url;

type LastCheck<'a> = Box<dyn Fn(&Permit) -> Result<(), Withheld> + Send + Sync + 'a>;

/// An action, with what the journal and a card would say of it. All are made from the same held request or call.
pub(crate) struct Intent<'a> {
    pub action: Action,
    pub summary: ActionSummary,
    /// Activity lists it even if a mere setting lets it through.
    pub is_listed: bool,
    pub content: CardContent,
    /// Resolves when the action can no longer happen.
    pub gives_up: BoxFuture<'a, Void>,
    /// Runs just before the permit is spent. It can only withhold.
    pub last_check: LastCheck<'a>,
}

impl<'a> Intent<'a> {
    pub fn new(action: Action, summary: ActionSummary, content: CardContent) -> Self {
        let (gives_up, last_check) = (std::future::pending().boxed(), Box::new(|_: &Permit| Ok(())));
        Self { action, summary, is_listed: true, content, gives_up, last_check }
    }

    /// For what has no card, and no entry of its own in Activity.
    pub fn unlisted(action: Action, summary: ActionSummary) -> Self {
        Self { is_listed: false, ..Self::new(action, summary, CardContent::default()) }
    }

    pub fn until(self, gives_up: impl Future<Output = Void> + Send + 'a) -> Self {
        Self { gives_up: gives_up.boxed(), ..self }
    }

    pub fn checked(self, check: impl Fn(&Permit) -> Result<(), Withheld> + Send + Sync + 'a) -> Self {
        Self { last_check: Box::new(check), ..self }
    }
}

#[derive(Default)]
pub(crate) struct CardContent {
    pub part: Part,
    pub button: Option<String>,
    pub page_says: Option<String>,
    /// The site of the page that sends it.
    pub page: Option<Site>,
    /// A page sent the agent to the destination. Letting it open that did not make it the owner's choice.
    pub was_led_there: bool,
    /// For a purchase: what is bought, and what its checkout has sent without a card.
    pub items: Vec<String>,
    pub earlier: Vec<Field>,
    pub company: Option<Company>,
    /// Only taken if a card is shown.
    pub picture: Option<BoxFuture<'static, Option<Picture>>>,
}

impl CardContent {
    pub fn of(part: Part) -> Self {
        Self { part, ..Self::default() }
    }

    /// For a card that is about the address alone.
    pub fn of_address(method: &Method, url: &Url) -> Self {
        let destination = mask_card_numbers(&mask_logins(url.as_str())).into_owned();
        Self::of(Part { exact: format!("{method} {destination}"), destination, ..Part::default() })
    }
}

/// Intents with the same cause share a card, if they come before the first one's `is_complete` resolves.
pub(crate) struct Company {
    pub cause: Cause,
    pub is_complete: BoxFuture<'static, ()>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cause {
    pub document: u64,
    pub gesture: Option<u64>,
}

/// Why an action does not happen.
#[derive(Clone, Debug)]
pub(crate) enum Withheld {
    Denied { note: Option<String> },
    Refused(String),
    Void(Void),
    Noise,
    Parked,
}

impl From<Refusal> for Withheld {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Noise => Self::Noise,
            Refusal::Parked => Self::Parked,
            refusal => Self::because(refusal),
        }
    }
}

impl Withheld {
    pub fn because(reason: impl ToString) -> Self {
        Self::Refused(reason.to_string())
    }

    /// For the page, which need not know the owner's reasons.
    pub fn for_page(&self) -> &'static str {
        match self {
            Self::Denied { .. } => "The owner denied this request.",
            Self::Refused(_) | Self::Void(_) | Self::Noise | Self::Parked => "This request was not allowed.",
        }
    }

    /// For the agent.
    pub fn explain(&self, ActionSummary { title, .. }: &ActionSummary) -> String {
        match self {
            Self::Denied { note } => {
                let note = note.as_ref().map(|note| format!(" The owner's note: {note}")).unwrap_or_default();
                format!(
                    "Denied: the owner denied \"{title}\", so it did not happen. Do not try it another way.{note}"
                )
            }
            Self::Refused(reason) => format!("Refused: \"{title}\" did not happen, because {reason}."),
            Self::Void(why) => format!("Not sent: the card for \"{title}\" is void, because {why}."),
            Self::Noise => {
                "Dropped: analytics, advertising and the like. This needs nothing from you.".into()
            }
            Self::Parked => format!("Not sent: \"{title}\", because {}.", Refusal::Parked),
        }
    }
}
