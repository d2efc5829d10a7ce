//! One task's life: its visible state, its journal, and what its agent is still to be told.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tapfirst_gate::{AgentName, TaskId};
use tapfirst_model::Picture;
use tapfirst_store::{self as store, Entry, Event, PictureId, Source, TaskState};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    Draft, Engine, EngineError, Update,
    engine::log_failure,
    notices::{Gravity, Notices},
    tasks::STOPPED,
};

const UNREAD: &str = "It has not read your last message.";

pub(crate) struct Task {
    pub engine: Engine,
    pub id: TaskId,
    pub agent: AgentName,
    pub source: Source,
    pub progress: watch::Sender<TaskProgress>,
    /// After this, nothing that the agent set off is sent.
    pub ended: CancellationToken,
    pub draft: Mutex<Draft>,
    pub record: Mutex<store::Task>,
    notices: Mutex<Notices>,
}

/// What the task is in the middle of. Its visible state follows from this.
#[derive(Debug, Default)]
pub(crate) struct TaskProgress {
    /// Observing, Preparing or Verifying.
    pub doing: TaskState,
    pub cards_waiting: usize,
    /// Held actions that have not reached their end yet, on a card or not.
    pub held: usize,
    pub sending: usize,
    pub changes_sent: usize,
    /// By the owner, who may resume it.
    pub stopped: bool,
    pub has_screen: bool,
    pub servers: Vec<store::Server>,
    pub needs_owner: bool,
    pub wants_take_over: bool,
    /// Until the owner has replied or handed back. Unlike a question, it stops no clock.
    pub barrier: Option<store::Barrier>,
    pub taken_over: bool,
    pub has_unread: bool,
    /// Of the owner's, read or not.
    pub messages: usize,
    /// The entry id of the receipt whose change it takes back.
    pub taking_back: Option<i64>,
    /// Its end is on record.
    pub is_finished: bool,
}

impl Task {
    /// Puts the task on disk.
    pub fn begin(engine: &Engine, mut record: store::Task) -> Result<Arc<Self>, EngineError> {
        (record.state, record.note, record.updated) = (TaskState::Observing, None, Timestamp::now());
        (record.in_inbox, record.question) = (false, None);
        engine.store.save_task(&record)?;
        let progress = TaskProgress { has_unread: !record.unread.is_empty(), ..TaskProgress::default() };
        Ok(Arc::new(Self {
            engine: engine.clone(),
            id: record.id.clone(),
            agent: record.agent.clone(),
            source: record.source,
            progress: watch::Sender::new(progress),
            ended: CancellationToken::new(),
            draft: Mutex::default(),
            record: Mutex::new(record),
            notices: Mutex::default(),
        }))
    }

    pub fn record(&self) -> store::Task {
        let mut record = self.record.lock();
        // A secret may have been saved since the goal was written.
        self.engine.store.mask().record(&mut *record);
        record.clone()
    }

    pub fn payer(&self) -> store::Payer {
        store::Payer {
            agent: self.agent.clone(),
            task: self.id.clone(),
            routine: self.record.lock().routine.clone(),
        }
    }

    pub fn journal(&self, event: Event) -> i64 {
        self.publish(self.engine.store.append(&self.id, &self.agent, event))
    }

    /// For what no crash and no full disk may lose.
    pub fn journal_at_once(&self, event: Event) {
        self.publish(self.engine.store.keep_entry(&self.id, &self.agent, event));
    }

    pub fn publish(&self, entry: Entry) -> i64 {
        let id = entry.id;
        self.engine.publish(Update::Entry(entry.into()));
        id
    }

    pub fn keep_picture(&self, picture: &Picture) -> Option<PictureId> {
        log_failure(self.engine.store.save_picture(&self.id, &picture.mime, &picture.bytes))
    }

    /// Tells the agent, at the head of its next tool result. Returns false if that result already says so.
    pub fn tell(&self, notice: String) -> bool {
        self.tell_as(Gravity::Plain, notice)
    }

    pub fn tell_as(&self, gravity: Gravity, notice: String) -> bool {
        self.notices.lock().add(gravity, notice)
    }

    /// The text as the agent is about to get it.
    pub fn with_notices(&self, text: &str) -> String {
        format!("{}\n\n{text}", self.notices.lock().lines().join("\n")).trim().into()
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut *self.notices.lock()).lines()
    }

    pub fn advance(&self, change: impl FnOnce(&mut TaskProgress)) {
        self.progress.send_modify(change);
        self.refresh();
    }

    /// Counts one more of something for as long as the returned value lives.
    pub fn count(self: &Arc<Self>, counter: fn(&mut TaskProgress) -> &mut usize) -> Counted {
        self.advance(|progress| *counter(progress) += 1);
        Counted(self.clone(), counter)
    }

    pub async fn until(&self, holds: impl FnMut(&TaskProgress) -> bool) {
        // The sender lives as long as `self`, so this cannot fail.
        self.progress.subscribe().wait_for(holds).await.ok();
    }

    /// Shows the owner the state that follows from the progress, if it is a new one.
    fn refresh(&self) {
        let mut record = self.record.lock();
        let progress = self.progress.borrow();
        let state = match *progress {
            _ if record.state.has_ended() => record.state,
            TaskProgress { cards_waiting: 1.., .. } => TaskState::ToConfirm,
            TaskProgress { sending: 1.., .. } => TaskState::Executing,
            TaskProgress { doing, .. } => doing,
        };
        let barrier = progress.barrier.as_ref().filter(|_| !state.has_ended());
        let needs_owner = progress.needs_owner && !state.has_ended() || barrier.is_some();
        let shown = (state, needs_owner, progress.has_screen, progress.taken_over);
        let servers = if state.has_ended() { &[] } else { progress.servers.as_slice() };
        if shown != (record.state, record.needs_owner, record.has_screen, record.taken_over)
            || servers != record.servers
            || barrier != record.barrier.as_ref()
        {
            (record.servers, record.barrier) = (servers.to_vec(), barrier.cloned());
            (record.state, record.needs_owner, record.has_screen, record.taken_over) = shown;
            record.updated = Timestamp::now();
            self.engine.publish(Update::Task(record.clone().into()));
        }
    }

    /// Resolves after this much time in which the task was not waiting for its owner.
    pub async fn works_for(&self, mut left: Duration) {
        let waits = |progress: &TaskProgress| {
            progress.cards_waiting > 0 || progress.needs_owner || progress.taken_over
        };
        loop {
            self.until(|progress| !waits(progress)).await;
            let began = Instant::now();
            if tokio::time::timeout(left, self.until(waits)).await.is_err() {
                return;
            }
            left = left.saturating_sub(began.elapsed());
        }
    }

    /// Records the end: Done, unless there is a `problem` or something `unsure`. Returns false if it had ended.
    pub fn finish(&self, problem: Option<String>, unsure: Option<String>) -> bool {
        let TaskProgress { stopped: is_stopped, has_unread, .. } = *self.progress.borrow();
        let problem = is_stopped.then(|| STOPPED.into()).or(problem).or(has_unread.then(|| UNREAD.into()));
        // The owner knows of their own Stop, and an outside agent or a command starts again by itself.
        let in_inbox = unsure.is_some() || problem.is_some() && !is_stopped && self.source.has_model();
        let note = problem.into_iter().chain(unsure).reduce(|first, second| format!("{first} {second}"));
        let note = note.map(|note| self.engine.store.mask().text(note).into());

        let mut record = self.record.lock();
        if record.state.has_ended() {
            return false;
        }
        record.state = if note.is_some() { TaskState::ToResume } else { TaskState::Done };
        (record.note, record.needs_owner, record.updated) = (note, false, Timestamp::now());
        (record.in_inbox, record.servers, record.barrier) = (in_inbox, Vec::new(), None);
        self.journal_at_once(Event::Ended { state: record.state, note: record.note.clone() });
        log_failure(self.engine.store.keep_task(&record));
        self.engine.publish(Update::Task(record.clone().into()));
        self.progress.send_modify(|progress| progress.is_finished = true);
        true
    }
}

pub(crate) struct Counted(Arc<Task>, fn(&mut TaskProgress) -> &mut usize);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.advance(|progress| *self.1(progress) -= 1);
    }
}
