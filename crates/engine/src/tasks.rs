//! Starting, following up, listing and stopping tasks.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;
use jiff::Timestamp;
use secrecy::SecretString;
use tapfirst_gate::{AgentName, Confinement, Owner, Site, TaskId};
use tapfirst_model::ModelChoice;
use tapfirst_store::{self as store, Source, TaskState};

use crate::{
    Draft, Engine, EngineError, Update, agent_loop, door::SentChange, engine::log_failure, error::Result,
    live::LiveTask, memory::Memory, messages::checked, notices::Gravity, revert::news_of,
};

pub(crate) const STOPPED: &str = "You stopped it.";
const CARRY_ON: &str = "Carry on where you left off.";
const MOST_IN_INBOX: u32 = 1_000;

/// What the owner asks of the built-in agent.
#[derive(Debug)]
pub struct Goal {
    pub text: String,
    pub agent: AgentName,
    pub source: Source,
    /// Instead of the agent's own.
    pub model: Option<ModelChoice>,
    /// Instead of the saved one. It is used for this task only and never stored.
    pub key: Option<SecretString>,
    pub confinement: Confinement,
    /// Known as if the text named them.
    pub known_sites: Vec<Site>,
}

impl Engine {
    pub fn start(&self, goal: Goal) -> Result<store::Task> {
        let text = checked(&goal.text)?;
        let record = self.new_record(&goal.agent, goal.source, text)?;
        let memory = Memory::new(goal.model, goal.confinement, goal.known_sites);
        self.carry_on(record, memory, goal.key, text)
    }

    /// Writes to a task: a running one reads it before its next action, and an ended one carries on from there.
    pub async fn say(&self, _: &Owner, id: &TaskId, text: &str) -> Result<store::Task> {
        let text = checked(text)?;
        loop {
            let record = self.task(id)?;
            match self.live_task(id).filter(|_| !record.state.has_ended()) {
                _ if record.source == Source::Exec => {
                    let problem = format!("task {id} is one command, with no agent to write to");
                    return Err(EngineError::Invalid(problem));
                }
                Some(live) if !record.source.is_outside_agent() || record.needs_owner => {
                    if live.hear(text)? {
                        return self.task(id);
                    }
                    live.task.until(|progress| progress.is_finished).await;
                }
                None if !record.source.is_outside_agent() => {
                    let memory = self.store.recall(id)?.unwrap_or_default();
                    match self.carry_on(store::Task { source: Source::Chat, ..record }, memory, None, text) {
                        // Another message came first.
                        Err(EngineError::StillGoing(_)) => {}
                        carried_on => return carried_on,
                    }
                }
                _ => return Err(EngineError::OutsideAgent(id.clone())),
            }
        }
    }

    /// Carries a task on from where it was. For an outside agent's task, lets that agent work again.
    /// A key given for one task was not stored, so `keys` gives them again, by the name of their variable.
    pub fn resume(
        &self,
        owner: &Owner,
        id: &TaskId,
        mut keys: HashMap<String, SecretString>,
        words: Option<&str>,
    ) -> Result<store::Task> {
        let task = self.task(id)?;
        if !task.state.has_ended() && task.source.has_model() {
            // It was resumed a moment ago, perhaps from another window.
            return Ok(task);
        } else if task.state != TaskState::ToResume {
            return Err(EngineError::Invalid(format!(
                "task {id} is {}, so there is nothing to resume",
                task.state
            )));
        } else if matches!(task.source, Source::Exec | Source::Guard) {
            return Err(EngineError::Invalid(format!("task {id} is one command; run it again instead")));
        } else if task.source == Source::Mcp {
            return self.resume_clients(owner, &task.agent, Some(&task.goal)).map(|()| task);
        }
        let memory: Memory = self.store.recall(id)?.unwrap_or_default();
        let key = memory.model.as_ref().and_then(|choice| keys.remove(choice.provider.key_variable()?));
        let words = checked(words.unwrap_or(CARRY_ON))?;
        match self.carry_on(store::Task { source: Source::Chat, ..task }, memory, key, words) {
            Err(EngineError::StillGoing(_)) => self.task(id),
            carried_on => carried_on,
        }
    }

    /// Takes a task that is To resume out of the Inbox, and leaves what it left open as it is.
    pub fn dismiss(&self, _: &Owner, id: &TaskId) -> Result<store::Task> {
        // Held throughout, so that no follow-up begins meanwhile.
        let all = self.live.lock();
        let mut lingering = all.get(id).map(|live| live.task.record.lock());
        let mut stored = self.store.task(id)?.ok_or_else(|| EngineError::NoSuchTask(id.clone()))?;
        let record = lingering.as_deref_mut().unwrap_or(&mut stored);
        if record.in_inbox {
            self.publish(Update::Entry(self.store.dismiss(record)?.into()));
            self.publish(Update::Task(record.clone().into()));
        }
        Ok(record.clone())
    }

    /// The tasks that wait to be resumed or dismissed, the latest to end first.
    pub fn tasks_to_resume(&self) -> Result<Vec<store::Task>> {
        Ok(self.as_they_are_now(self.store.tasks_in_inbox(MOST_IN_INBOX)?))
    }

    pub fn task(&self, id: &TaskId) -> Result<store::Task> {
        match self.live_task(id) {
            Some(live) => Ok(live.task.record()),
            None => self.store.task(id)?.ok_or_else(|| EngineError::NoSuchTask(id.clone())),
        }
    }

    /// Newest first.
    pub fn tasks(&self, before: Option<&TaskId>, limit: u32) -> Result<Vec<store::Task>> {
        Ok(self.as_they_are_now(self.store.tasks(before, limit)?))
    }

    fn as_they_are_now(&self, stored: Vec<store::Task>) -> Vec<store::Task> {
        let now = |record: store::Task| self.live_task(&record.id).map_or(record, |live| live.task.record());
        stored.into_iter().map(now).collect()
    }

    /// The reply that the model is writing, so far.
    pub fn draft(&self, id: &TaskId) -> Draft {
        self.live_task(id).map(|live| live.task.draft.lock().clone()).unwrap_or_default()
    }

    /// Stops one task, or all. Returns those that were still going.
    pub async fn stop(&self, id: Option<&TaskId>) -> Result<Vec<TaskId>> {
        id.map(|id| self.task(id)).transpose()?;
        let mut tasks = self.live_tasks();
        tasks.retain(|live| id.is_none_or(|id| live.task.id == *id));
        let going: Vec<_> =
            tasks.iter().map(|live| live.task.clone()).filter(|task| !task.ended.is_cancelled()).collect();
        // The tasks stop even if that cannot be written down.
        log_failure(self.keep_stopped(&going));
        join_all(tasks.iter().map(|live| live.stop(STOPPED))).await;
        if id.is_none() {
            self.discard_sign_in_windows(None).await;
        }
        Ok(going.iter().map(|task| task.id.clone()).collect())
    }

    pub(crate) async fn end_all(&self, why: &str) {
        join_all(self.live_tasks().iter().map(|live| live.stop(why))).await;
    }

    pub(crate) fn live_task(&self, id: &TaskId) -> Option<Arc<LiveTask>> {
        self.live.lock().get(id).cloned()
    }

    pub(crate) fn live_tasks(&self) -> Vec<Arc<LiveTask>> {
        self.live.lock().values().cloned().collect()
    }

    pub(crate) fn new_record(&self, agent: &AgentName, source: Source, goal: &str) -> Result<store::Task> {
        Ok(store::Task {
            id: TaskId::random(),
            agent: self.agent(agent)?.name,
            source,
            routine: None,
            goal: goal.into(),
            state: TaskState::Observing,
            note: None,
            needs_owner: false,
            barrier: None,
            question: None,
            unread: Vec::new(),
            in_inbox: false,
            has_screen: false,
            taken_over: false,
            servers: Vec::new(),
            started: Timestamp::now(),
            updated: Timestamp::now(),
        })
    }

    pub(crate) fn carry_on(
        &self,
        mut record: store::Task,
        mut memory: Memory,
        key: Option<SecretString>,
        text: &str,
    ) -> Result<store::Task> {
        let agent = self.agent(&record.agent)?;
        let choice = memory.model.clone().or(self.model_of(&agent.name)?);
        let choice = choice.ok_or_else(|| EngineError::NoModel(agent.name.clone()))?;
        let payer = store::Payer {
            agent: agent.name.clone(),
            task: record.id.clone(),
            routine: record.routine.clone(),
        };
        let model = self.model(choice, key, Some(payer))?;

        self.take_logins_from(text, &agent.name);
        // Only now is the task's own key known.
        self.store.mask().record(&mut record);
        let earlier = self.store.outcomes_since_failure(&record.id)?;
        let undoings = self.store.undoings(&record.id, memory.read_through)?;
        let standing = memory.standing(&record);
        let live = LiveTask::begin(self, record, standing)?;

        let mut ledger = live.door.ledger.lock();
        for (entry, likeness, outcome) in earlier {
            ledger.enter(SentChange { entry, likeness, outcome, seen_before: Vec::new() });
        }
        let news: Vec<_> =
            ledger.reminders().chain(undoings.iter().filter_map(|it| news_of(&it.event))).collect();
        // Said again with the first result, when the agent is about to act on what it sees.
        if let Some(note) = ledger.unknown(None).and(ledger.note()) {
            live.task.tell_as(
                Gravity::Unknown,
                format!("Outcome unknown, from before: {note} Do not send it again."),
            );
        }
        drop(ledger);
        if !news.is_empty() {
            memory.conversation.report(&news.join("\n"));
        }
        // The task's bounds are on disk before its message is.
        if let Err(error) = memory.save(&live).and_then(|()| live.hear(text)) {
            let problem = format!("It could not start: {error}.");
            tokio::spawn(async move { live.end(Some(problem)).await });
            return Err(error);
        }
        tokio::spawn(agent_loop::run(live.clone(), model, agent.instructions, memory));
        Ok(live.task.record())
    }
}
