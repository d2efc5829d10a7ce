//! What a word can mean.

use std::ops::{BitAnd, BitOr, BitOrAssign};

/// The names are those that start the lines of the word lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Sense {
    // Verbs of spending money.
    Buy,
    Pay,
    Donate,
    Bid,
    Book,
    Subscribe,
    /// The noun for an order or purchase.
    Deal,
    /// The noun for a payment, or a field that holds the means of one.
    Payment,
    /// A stage of paying: tokenising a card, a bank's challenge.
    PayStep,
    /// The name of a payment service.
    Provider,
    /// A payment card, or one of its details.
    Card,
    /// A card's expiry date or security code.
    CardDetail,
    /// A long number that is no payment card's.
    OtherNumber,
    Checkout,
    Basket,
    /// A voucher or a quantity, which a shop's own staff edit too.
    Voucher,
    /// What a checkout asks for before the order.
    Step,
    Total,
    /// The total to pay.
    Due,
    /// A subtotal, tax or saving.
    Partial,

    // Changes.
    Delete,
    Send,
    Post,
    Upload,
    /// Any other verb that always acts, such as "revoke".
    Act,
    /// "Set as default".
    Default,
    SignIn,
    SignUp,
    SignOut,
    /// A verb that may also name a place, such as "archive".
    Mark,
    /// The state of being deleted.
    Gone,
    Run,
    Rename,
    Cancel,
    Undo,
    /// Confirm, complete, place.
    Finish,
    Submit,
    Save,
    Create,
    Edit,
    /// A word that writes by POST but only shows a form or a list by GET, such as "new".
    Form,
    /// Of those, one that names the form itself.
    Editor,
    /// Giving another party access.
    Grant,
    /// The noun for something sent to someone.
    Message,
    /// The noun for something posted.
    Remark,
    /// Continue, OK, yes.
    Next,

    // Reads.
    Search,
    Preview,
    Look,
    /// A verb that reads, but only as the name of an operation. On a button, one that only ever shows.
    Fetch,
    Download,
    /// What a site tells of itself. With nothing sent, it can only be asked for.
    Status,

    // Preparation and noise.
    Draft,
    Stash,
    Checkpoint,
    Lock,
    Layout,
    /// A word of layout that has graver uses too, such as "panel".
    Display,
    /// Where an app may keep its layout.
    State,
    /// A record of what is open on the screen.
    ViewState,
    Preference,
    Language,
    Consent,
    KeepAlive,
    /// A test of whether a browser is real.
    Challenge,
    Session,
    Noise,
    /// A word that analytics share with real changes, such as "events".
    Event,
    Listen,
    Terminal,
    Keys,

    // What a page that wants a person says.
    /// Whether the reader is one.
    Human,
    /// What to do to prove it.
    Puzzle,
    /// The browser is being tested.
    Checking,
    Automated,
    Blocked,
    /// The service that guards a site.
    Shield,

    // Units of time.
    Minutes,
    Hours,
    Days,

    // Parts of an address.
    Shelf,
    Library,
    Folder,
    /// The extension of a file that is no program.
    Document,
    Item,
    Filler,
    /// It names a thing as readily as a deed: "bids", "commit".
    Noun,
    /// A common word that has nothing to do with buying.
    Plain,

    // Field names.
    Forgery,
    /// A name as bare as "token", which may or may not be against forgery.
    Pass,
    Token,
    Time,
    Technical,
    Secret,
    OneTime,
    Credential,
    Recipient,
    /// The recipient, if the request is a message.
    Channel,
    Sender,
    Destination,
    Amount,
    Price,
    Minor,
    Currency,
    Goods,
    Quantity,
    Content,
    /// Content if its value has several words, and otherwise some code.
    Prose,
    Title,
    Id,
    /// A field that holds a search. In an address, a word that may only ask, such as "sort".
    Query,
    Paging,
    /// Its value names the operation.
    Action,
    /// Its value picks the operation, though it is only a number or a code.
    Selector,
    /// Its value names the operation in a remote call, and anything else in a form.
    Method,
    /// Its value may name the operation.
    Mode,
    FileName,
    Tracking,
}

/// A set of senses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Senses(u128);

/// The set of the senses named, as a constant.
macro_rules! senses {
    ($($sense:ident)|+) => {
        const { $crate::words::Senses::of(&[$($crate::words::Sense::$sense),+]) }
    };
}
pub(crate) use senses;

impl Senses {
    pub const NONE: Self = Self(0);

    pub const fn of(mut senses: &[Sense]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = senses {
            bits |= 1 << *first as u32;
            senses = rest;
        }
        Self(bits)
    }

    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether it has this sense, or any of these.
    pub fn has(self, any: impl Into<Self>) -> bool {
        self.0 & any.into().0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl From<Sense> for Senses {
    fn from(sense: Sense) -> Self {
        Self::of(&[sense])
    }
}

impl<S: Into<Self>> BitOr<S> for Senses {
    type Output = Self;

    fn bitor(self, other: S) -> Self {
        self.with(other.into())
    }
}

impl<S: Into<Self>> BitOrAssign<S> for Senses {
    fn bitor_assign(&mut self, other: S) {
        *self = *self | other;
    }
}

impl BitAnd for Senses {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl FromIterator<Self> for Senses {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, Self::with)
    }
}
