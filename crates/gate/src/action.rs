//! One thing that an agent would do.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Area, CommandLine, Money, SignInTerms, Site, ToolSetting};

/// What an action is. Later kinds are graver, and a card for several actions takes the gravest.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Kind {
    OpenSite,
    TypeOnSite,
    Command,
    Network,
    App,
    Send,
    Delete,
    Outside,
    Desktop,
    Secret,
    MaybePurchase,
    Purchase,
}

impl Kind {
    pub fn area(self) -> Area {
        match self {
            Self::Command | Self::Network | Self::Outside | Self::Desktop => Area::Computer,
            _ => Area::Web,
        }
    }

    /// The floor: no setting, rule or grant lets these through.
    pub fn always_asks(self) -> bool {
        self.buys() || matches!(self, Self::Secret | Self::Desktop)
    }

    pub fn buys(self) -> bool {
        matches!(self, Self::Purchase | Self::MaybePurchase)
    }
}

/// A collision-resistant name for some bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(blake3::Hash);

impl Digest {
    /// Each part is length-prefixed, so that moving bytes between parts changes the digest.
    pub fn of<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
        }
        Self(hasher.finalize())
    }

    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_hex())
    }
}

/// How the same change ended when it was last made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    JustSucceeded,
    OutcomeUnknown,
}

impl Repeat {
    /// Running a command or pressing a key once more is no double submission, unless the last try was cut short.
    fn counts_for(self, kind: Kind) -> bool {
        self == Self::OutcomeUnknown || !matches!(kind, Kind::Outside | Kind::Desktop)
    }
}

/// What is known of a call of an app's tool, beyond what any action has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AppCall {
    pub setting: ToolSetting,
    /// The tool is new or its definition has changed, and the owner has not set it since.
    pub unreviewed: bool,
    pub deletes: bool,
}

/// The facts that the gate decides on. They come from the held request or call, never from the model.
#[derive(Clone, Debug)]
pub struct Action {
    pub kind: Kind,
    pub site: Option<Site>,
    /// The exact bytes or arguments. An executor performs nothing else.
    pub digest: Digest,
    /// The same for every try at the same thing, whatever its tokens, encoding or route.
    pub likeness: Digest,
    /// A read by its nature: following a link, typing the owner's words, an app's read tool.
    pub is_read: bool,
    /// Whether tapfirst could read all that is sent.
    pub legible: bool,
    /// Whether the agent supplied a payment card number.
    pub card_number: bool,
    /// Whether it submits a saved password or its one-time code.
    pub carries_secret: bool,
    /// For the use of a secret, what its card names.
    pub sign_in: Option<Box<SignInTerms>>,
    pub tool: Option<String>,
    /// For a call of an app's tool.
    pub app: Option<AppCall>,
    pub command: Option<CommandLine>,
    pub recipients: Vec<String>,
    /// Extensions of the files sent, without the dot.
    pub file_types: Vec<String>,
    pub amount: Option<Money>,
    pub repeat: Option<Repeat>,
}

impl Action {
    /// A legible change with no further facts, alike only to the same bytes.
    pub fn new(kind: Kind, site: Option<Site>, digest: Digest) -> Self {
        Self {
            kind,
            site,
            digest,
            likeness: digest,
            is_read: false,
            legible: true,
            card_number: false,
            carries_secret: false,
            sign_in: None,
            tool: None,
            app: None,
            command: None,
            recipients: Vec::new(),
            file_types: Vec::new(),
            amount: None,
            repeat: None,
        }
    }

    /// Whether it is a call of an app's tool that deletes something.
    pub(crate) fn deletes_in_app(&self) -> bool {
        self.app.is_some_and(|call| call.deletes)
    }

    /// The kinds of Ask and Deny rule that concern it.
    pub(crate) fn touched_kinds(&self) -> impl Iterator<Item = Kind> {
        let unsure = self.kind == Kind::MaybePurchase;
        let others = [
            (Kind::Purchase, unsure),
            (Kind::Send, unsure),
            (Kind::App, self.app.is_some()),
            (Kind::Delete, self.deletes_in_app()),
        ];
        let others = others.into_iter().filter(|(kind, concerns)| *concerns && *kind != self.kind);
        others.map(|(kind, _)| kind).chain([self.kind])
    }

    /// Whether it has become a possible duplicate since it was judged, given how the same change stands `now`.
    /// The owner's yes was then given without that warning.
    pub fn has_become_duplicate(&self, now: Option<Repeat>) -> bool {
        self.duplicate().is_none() && now.is_some_and(|repeat| repeat.counts_for(self.kind))
    }

    pub(crate) fn duplicate(&self) -> Option<Repeat> {
        self.repeat.filter(|repeat| repeat.counts_for(self.kind))
    }

    /// Whether anyone would notice the effect afterwards.
    pub fn is_change(&self) -> bool {
        !self.is_read
            && !matches!(self.kind, Kind::OpenSite | Kind::TypeOnSite | Kind::Command | Kind::Network)
    }
}
