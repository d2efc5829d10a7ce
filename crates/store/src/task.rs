//! Tasks, from their start until they are forgotten.

use std::fmt;

use jiff::Timestamp;
use rusqlite::{Transaction, params};
use serde::{Deserialize, Serialize};
use tapfirst_classify::obstacle::Obstacle;
use tapfirst_gate::{AgentName, Site, TaskId};
use utoipa::ToSchema;

use crate::{
    Card, CardState, Event, Store, Void,
    database::{Fact, Outlives, Result, records},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    #[default]
    Observing,
    /// Filling in, with nothing submitted.
    Preparing,
    #[strum(to_string = "To confirm")]
    ToConfirm,
    Executing,
    Verifying,
    Done,
    #[strum(to_string = "To resume")]
    ToResume,
}

impl TaskState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::ToResume)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A conversation in the web app.
    Chat,
    /// `tapfirst run`.
    Terminal,
    /// One firing of a routine.
    Routine,
    /// An outside agent's connection.
    Mcp,
    /// `tapfirst exec`.
    Exec,
    /// `tapfirst guard`: an outside agent that runs in the sandbox.
    Guard,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub id: TaskId,
    pub agent: AgentName,
    pub source: Source,
    /// The name of the routine that started it.
    pub routine: Option<String>,
    /// The owner's first message, or the name of the outside agent.
    pub goal: String,
    pub state: TaskState,
    /// Why it is To resume.
    pub note: Option<String>,
    /// The agent waits for a message from the owner, or for them to take over its screen.
    pub needs_owner: bool,
    /// What the owner is asked to get the agent past. The agent need not be waiting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub barrier: Option<Barrier>,
    /// What the agent asked, until the owner replies. It outlasts a restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The ids of the journal's entries with messages of the owner's that the agent has not read yet.
    #[serde(default)]
    pub unread: Vec<i64>,
    /// It is To resume, and the owner has yet to resume or dismiss it.
    #[serde(default)]
    pub in_inbox: bool,
    /// It has a browser screen to watch or take over.
    pub has_screen: bool,
    /// The owner has that screen, and the agent is paused until they hand it back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub taken_over: bool,
    /// The servers that its commands run now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<Server>,
    #[schema(value_type = String, format = DateTime)]
    pub started: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Barrier {
    pub obstacle: Obstacle,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = TaskServer)]
pub struct Server {
    /// Inside the sandbox.
    pub port: u16,
    /// Opens it in a browser on tapfirst's machine. What it shows is the agent's code.
    pub link: String,
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Port {} is at {} (that page is the agent's code)", self.port, self.link)
    }
}

impl Source {
    /// Whether the built-in agent runs it.
    pub fn has_model(self) -> bool {
        !matches!(self, Self::Mcp | Self::Exec | Self::Guard)
    }

    /// Whether it runs its own loop, and calls tools over MCP.
    pub fn is_outside_agent(self) -> bool {
        matches!(self, Self::Mcp | Self::Guard)
    }
}

impl Task {
    pub(crate) fn write(&self, transaction: &Transaction<'_>) -> Result<()> {
        self.fact()?.write(transaction)
    }

    fn fact(&self) -> Result<Fact> {
        let ended = self.state.has_ended().then(|| self.updated.as_millisecond());
        // Neither a screen nor a command's server outlives tapfirst.
        let json = serde_json::to_string(&Self {
            has_screen: false,
            taken_over: false,
            servers: Vec::new(),
            ..self.clone()
        })?;
        Ok(Fact::new(
            "INSERT INTO tasks (id, ended, json) VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET ended = ?2, json = ?3",
            [self.id.as_str().into(), ended.into(), json.into()],
        ))
    }
}

impl Store {
    pub fn save_task(&self, task: &Task) -> Result<()> {
        self.transact(|transaction| self.masked(task.clone()).write(transaction))
    }

    /// As [`Self::save_task`], for its end, which a full disk does not put off.
    pub fn keep_task(&self, task: &Task) -> Result<()> {
        self.keep_fact(Outlives::Crash, self.masked(task.clone()).fact()?)
    }

    pub fn task(&self, id: &TaskId) -> Result<Option<Task>> {
        Ok(self.records("SELECT json FROM tasks WHERE id = ?1", [id.as_str()])?.pop())
    }

    /// Newest first.
    pub fn tasks(&self, before: Option<&TaskId>, limit: u32) -> Result<Vec<Task>> {
        self.records(
            "SELECT json FROM tasks WHERE rowid < coalesce((SELECT rowid FROM tasks WHERE id = ?1), 1e18)
             ORDER BY rowid DESC LIMIT ?2",
            params![before.map(TaskId::as_str), limit],
        )
    }

    /// Those that wait to be resumed or dismissed, the latest to end first.
    pub fn tasks_in_inbox(&self, limit: u32) -> Result<Vec<Task>> {
        self.records("SELECT json FROM tasks WHERE json ->> 'in_inbox' ORDER BY ended DESC LIMIT ?1", [limit])
    }

    /// Deletes the tasks that ended before this time, with their cards, pictures and journal.
    pub fn forget_before(&self, time: Timestamp) -> Result<usize> {
        // One at a time, so that running tasks get their turns between.
        let one = "DELETE FROM tasks WHERE rowid = (SELECT rowid FROM tasks WHERE ended < ?1 LIMIT 1)";
        let mut forgotten = 0;
        while self.transact(|transaction| Ok(transaction.execute(one, [time.as_millisecond()])?))? > 0 {
            forgotten += 1;
        }
        Ok(forgotten)
    }

    /// No card, request or task outlives its server.
    pub(crate) fn recover(&self) -> Result<()> {
        let cards: Vec<Card> = self.records("SELECT json FROM cards WHERE waiting", [])?;
        for mut card in cards {
            card.state = CardState::Void { why: Void::Restarted };
            self.append(
                &card.task,
                &card.agent,
                Event::Voided { card: card.id.clone(), why: Void::Restarted },
            );
            self.save_card(&card, None)?;
            if let Some(site) = card.page.as_ref().or(card.site.as_ref()).filter(|_| card.verb.is_some()) {
                let mut memory = self.site_memory(&card.agent, site)?;
                memory.queued = true;
                self.save_site_memory(&card.agent, site, &memory)?;
            }
        }
        self.transact(|transaction| {
            for mut task in records::<Task>(transaction, "SELECT json FROM tasks WHERE ended IS NULL", [])? {
                let mut note = String::from("tapfirst restarted before the task was finished.");
                let is_unsure = self.close_attempts(transaction, &task)? > 0;
                if is_unsure {
                    note += " A change was under way and may have happened.";
                }
                task.in_inbox = is_unsure || task.source.has_model();
                task.barrier = None;
                (task.state, task.needs_owner, task.note) = (TaskState::ToResume, false, Some(note));
                task.updated = Timestamp::now();
                task.write(transaction)?;
                self.append(&task.id, &task.agent, Event::Ended { state: task.state, note: task.note });
            }
            Ok(())
        })
    }
}
