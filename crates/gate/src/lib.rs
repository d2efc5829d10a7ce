//! The decision: allow, ask or refuse.
//!
//! No I/O and no clock of its own. [`Gate::judge`] is the whole policy, and this crate alone can make a
//! [`Permit`], whose [`Attempt`] is what every executor takes.

mod action;
mod command;
mod file_type;
mod flaw;
mod foresight;
mod ids;
mod judge;
mod lease;
mod money;
mod operation;
mod permit;
mod precedent;
mod provenance;
mod question;
mod recipient;
mod rule;
mod rulebook;
mod settings;
mod site;
mod standing;

pub use action::{Action, AppCall, Class, Denial, Digest, Kind, Origin, Repeat};
pub use command::CommandLine;
pub use file_type::FileType;
pub use flaw::{Fact, KnownTool, UselessRule};
pub use foresight::{Foreseen, Hindrance, Outlook, SavedRule, Trial, Withdrawal};
pub use ids::{AgentName, BadAgentName, CardId, RuleId, TaskId};
pub use judge::{Gate, Refusal, Verdict};
pub use lease::{Leases, SignInStep, SignInTerms, Step};
pub use money::{Currency, Money, MoneyError};
pub use operation::Operation;
pub use permit::{Attempt, Expired, Grounds, Permit};
pub use precedent::Precedent;
pub use provenance::{Marks, Observed, Provenance, Traced, sites_named_in};
pub use question::{Answer, Answered, NotOffered, Owner, Question, Why};
pub use recipient::Recipient;
pub use rule::{Effect, Rule, Scope};
pub use settings::{Area, Caution, Permissions, ToolSetting};
pub use site::{Site, SiteError, is_private_name};
pub use standing::{Confinement, Standing};
