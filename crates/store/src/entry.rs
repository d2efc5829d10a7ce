//! What the journal records.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tapfirst_gate::{AgentName, Answer, CardId, Grounds, Site, TaskId};
use utoipa::ToSchema;

use crate::{ActionSummary, Barrier, Card, Cost, Outcome, PictureId, TaskState, Void};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    /// Rises with time, over all tasks.
    pub id: i64,
    pub task: TaskId,
    pub agent: AgentName,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    OwnerSaid {
        text: String,
    },
    /// Markdown from the model.
    AgentSaid {
        text: String,
    },
    /// The agent waits for a reply, or for the owner to take over its screen.
    AgentAsked {
        text: String,
        take_over: bool,
    },
    /// The agent met what only a person can get past, and the owner is asked.
    Barred {
        barrier: Barrier,
    },
    /// One request, be it one that failed. Cached tokens are part of the input, and reasoning of the output.
    ModelCalled {
        model: String,
        input_tokens: u64,
        cached_tokens: u64,
        output_tokens: u64,
        reasoning_tokens: u64,
        cost: Cost,
    },
    /// A request to the model failed, and is sent again after this wait.
    ModelAwaited {
        reason: String,
        seconds: u64,
    },
    /// A tool call. It has grounds if it is a click or the like, which needs no card by itself.
    Step {
        act: ActionSummary,
        arguments: serde_json::Value,
        grounds: Option<Grounds>,
    },
    /// A tool call that was not run, since the owner had written something that the agent had not read.
    Overtaken {
        act: ActionSummary,
    },
    /// What the tool call with the entry id `step` returned.
    Observed {
        step: i64,
        text: String,
        failed: bool,
        picture: Option<PictureId>,
    },
    /// Let through with no card and no change: a site opened, a search, a basket step.
    Passed {
        act: ActionSummary,
        grounds: Grounds,
    },
    /// Analytics and the like.
    Dropped {
        site: Site,
    },
    /// A write that a page made by itself, which waits unsent.
    Parked {
        act: ActionSummary,
    },
    Refused {
        act: ActionSummary,
        reason: String,
    },
    Asked {
        act: ActionSummary,
        card: CardId,
        /// All that the card showed. It is stored once, as the card, and put here when the journal is read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        shown: Option<Box<Card>>,
    },
    Answered {
        act: ActionSummary,
        card: CardId,
        answer: Answer,
        note: Option<String>,
    },
    /// With a Deny, the owner cleared this site's local data.
    Discarded {
        site: Site,
    },
    DenialLifted {
        card: CardId,
    },
    Voided {
        card: CardId,
        why: Void,
    },
    /// A permit was spent, and the change is about to leave.
    Sending {
        act: ActionSummary,
        grounds: Grounds,
    },
    /// How the change with the entry id `sending` ended.
    Sent {
        sending: i64,
        outcome: Outcome,
        detail: String,
    },
    /// What the page said after the change with the entry id `sending`. For an app, `address` is `app:NAME`.
    Receipt {
        sending: i64,
        address: String,
        /// The order, booking or transaction number.
        reference: Option<String>,
        undo: Option<WayBack>,
        picture: Option<PictureId>,
    },
    /// The change with the entry id `receipt` on its receipt was taken back, by the task `by`.
    TakenBack {
        receipt: i64,
        /// The title of that change.
        title: String,
        by: TaskId,
    },
    /// The task made its first change in this working folder.
    WorksIn {
        folder: String,
    },
    /// The owner undid the task's changes to their files or, with `redo`, took that back.
    Undone {
        redo: bool,
        restored: usize,
        kept: usize,
    },
    TookOver,
    HandedBack,
    Ended {
        state: TaskState,
        note: Option<String>,
    },
    /// The owner leaves what the task left open as it is.
    Dismissed,
}

/// A control on a receipt's page, or a call of its app, that takes the change back.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WayBack {
    pub words: String,
    /// The deadline, if the page gave one.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<UndoingCall>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UndoingCall {
    pub tool: String,
    pub arguments: serde_json::Value,
}
