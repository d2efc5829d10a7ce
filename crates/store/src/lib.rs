//! Rules, cards and the journal, in SQLite.
//!
//! What must survive a power cut (a spent permit, a rule, a setting) is synced before its call returns.
//! Other journal entries are written in batches, and always before anything that follows them.

mod access;
mod activity;
mod apps;
mod attempts;
mod card;
mod checkouts;
mod configuration;
mod copy;
mod cost;
mod database;
mod entry;
mod journal;
mod memory;
mod routines;
mod sealed;
mod secrets;
mod spending;
mod story;
mod summary;
mod task;

pub use access::{AgentToken, Device, PushKeys, PushSubscription};
pub use activity::Activity;
pub use apps::AppSecret;
pub use attempts::Outcome;
pub use card::{Card, CardState, Part, Void};
pub use checkouts::CheckoutStep;
pub use configuration::Mark;
pub use cost::{Cost, CostError};
pub use database::{DATABASE, Store, StoreError};
pub use entry::{Entry, Event, UndoingCall, WayBack};
pub use journal::{ActivityQuery, PictureId};
pub use secrets::{CommandKey, Holds, Saving, Secret};
pub use spending::{Account, Budget, Payer, Reservation, Reserved, TaskSpending};
pub use summary::{ActionSummary, Detail};
pub use task::{Barrier, Server, Source, Task, TaskState};
