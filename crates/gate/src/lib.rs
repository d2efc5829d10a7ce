//! The decision: allow, ask or refuse.
//!
//! No I/O and no clock of its own. [`Gate::judge`] is the whole policy, and this crate alone can make a
//! [`Permit`], an [`Attempt`] or a [`Pass`], which are what executors take.

mod action;
mod command;
mod ids;
mod judge;
mod money;
mod permit;
mod question;
mod rule;
mod rulebook;
mod settings;
mod sign_in;
mod site;
mod standing;

pub use action::{Action, AppCall, Digest, Kind, Repeat};
pub use command::CommandLine;
pub use ids::{AgentName, BadAgentName, CardId, RuleId, TaskId};
pub use judge::{Gate, Refusal, Verdict};
pub use money::{Currency, Money, MoneyError};
pub use permit::{Attempt, Checkout, Expired, Grounds, Pass, Permit};
pub use question::{Answer, Answered, NotOffered, Owner, Question, Why};
pub use rule::{Effect, Rule, Scope, UselessRule};
pub use settings::{Area, Caution, Permissions, ToolSetting};
pub use sign_in::{SignIn, SignInStep, SignInTerms};
pub use site::{Site, SiteError};
pub use standing::{Confinement, Standing};
