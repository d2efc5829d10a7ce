//! A task while it is going: its standing with the gate, its visible state, and how it ends.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tapfirst_apps::AppName;
use tapfirst_gate::{AgentName, CardId, Digest, Standing, TaskId};
use tapfirst_store::{self as store, Entry, Event, PictureId, Source, TaskState, Void};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    Engine, EngineError, Update,
    cards::Gathering,
    computer::Computer,
    engine::log_failure,
    ledger::Ledger,
    limits::Tally,
    tasks::STOPPED,
    tools::Calls,
    web::{Browsing, Screen},
    words::Words,
};

/// A conversation's pages stay open this long after its reply, for a follow-up to carry on from.
const LINGER: Duration = Duration::from_secs(15 * 60);
const MOST_NOTICES: usize = 20;

pub(crate) struct Task {
    pub engine: Engine,
    pub id: TaskId,
    pub agent: AgentName,
    pub source: Source,
    pub standing: Mutex<Standing>,
    pub words: Mutex<Words>,
    pub progress: watch::Sender<Progress>,
    /// After this, nothing that the agent set off is sent.
    pub ended: CancellationToken,
    pub gathering: Mutex<Gathering>,
    /// What each denied card was about, in case the owner lifts the denial.
    pub denials: Mutex<HashMap<CardId, Vec<Digest>>>,
    pub calls: Calls,
    pub ledger: Mutex<Ledger>,
    pub apps_used: Mutex<HashSet<AppName>>,
    pub tally: Mutex<Tally>,
    pub screen: Mutex<Option<Screen>>,
    pub browsing: Mutex<Browsing>,
    pub computer: Computer,
    /// The reply that the model is writing.
    pub draft: Mutex<String>,
    record: Mutex<store::Task>,
    notices: Mutex<Vec<String>>,
}

/// What the task is in the middle of. Its visible state follows from this.
#[derive(Debug)]
pub(crate) struct Progress {
    /// Observing, Preparing or Verifying.
    pub doing: TaskState,
    pub cards_waiting: usize,
    /// Held actions that have not reached their end yet, on a card or not.
    pub held: usize,
    pub sending: usize,
    pub changes_sent: usize,
    /// By the owner, who may resume it.
    pub stopped: bool,
    pub needs_owner: bool,
    pub wants_take_over: bool,
    pub taken_over: bool,
    /// What the owner wrote and the agent has not read yet.
    pub unread: Vec<String>,
}

impl Task {
    /// Puts the task on disk and among the live ones.
    pub fn begin(
        engine: &Engine,
        mut record: store::Task,
        standing: Standing,
        words: Words,
    ) -> Result<Arc<Self>, EngineError> {
        let mut live = engine.live.lock();
        if live.get(&record.id).is_some_and(|earlier| !earlier.record.lock().state.has_ended()) {
            return Err(EngineError::StillGoing(record.id));
        }
        (record.state, record.note, record.updated) = (TaskState::Observing, None, Timestamp::now());
        engine.store.save_task(&record)?;
        let progress = Progress {
            doing: TaskState::Observing,
            cards_waiting: 0,
            held: 0,
            sending: 0,
            changes_sent: 0,
            stopped: false,
            needs_owner: false,
            wants_take_over: false,
            taken_over: false,
            unread: Vec::new(),
        };
        let task = Arc::new(Self {
            engine: engine.clone(),
            id: record.id.clone(),
            agent: record.agent.clone(),
            source: record.source,
            standing: Mutex::new(standing),
            words: Mutex::new(words),
            progress: watch::Sender::new(progress),
            ended: CancellationToken::new(),
            gathering: Mutex::default(),
            denials: Mutex::default(),
            calls: Calls::default(),
            ledger: Mutex::default(),
            apps_used: Mutex::default(),
            tally: Mutex::default(),
            screen: Mutex::default(),
            browsing: Mutex::default(),
            computer: Computer::default(),
            draft: Mutex::default(),
            record: Mutex::new(record.clone()),
            notices: Mutex::default(),
        });
        if let Some(earlier) = live.insert(task.id.clone(), task.clone()) {
            task.progress.send_modify(|progress| progress.taken_over = earlier.progress.borrow().taken_over);
            *task.screen.lock() = earlier.screen.lock().take();
            *task.browsing.lock() = std::mem::take(&mut earlier.browsing.lock());
            task.computer.uploads.take_over(&earlier.computer.uploads);
            task.words.lock().carry_on_from(std::mem::take(&mut earlier.words.lock()));
            let private = earlier.standing.lock().private;
            task.standing.lock().private |= private;
        }
        engine.publish(Update::Task(record.into()));
        Ok(task)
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

    pub fn publish(&self, entry: Entry) -> i64 {
        let id = entry.id;
        self.engine.publish(Update::Entry(entry.into()));
        id
    }

    pub fn keep_picture(&self, mime: &str, bytes: &[u8]) -> Option<PictureId> {
        log_failure(self.engine.store.save_picture(&self.id, mime, bytes))
    }

    /// Tells the agent, at the head of its next tool result. Returns false if that result already says so.
    pub fn tell(&self, notice: String) -> bool {
        let mut notices = self.notices.lock();
        let is_news = !notices.contains(&notice);
        if is_news {
            notices.truncate(MOST_NOTICES);
            notices.push(notice);
        }
        is_news
    }

    /// The text as the agent is about to get it.
    pub fn with_notices(&self, text: &str) -> String {
        format!("{}\n\n{text}", self.notices.lock().join("\n")).trim().into()
    }

    pub fn take_unread(&self) -> Vec<String> {
        let mut unread = Vec::new();
        self.progress.send_modify(|progress| std::mem::swap(&mut progress.unread, &mut unread));
        unread
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    pub fn advance(&self, change: impl FnOnce(&mut Progress)) {
        self.progress.send_modify(change);
        self.refresh();
    }

    /// Counts one more of something for as long as the returned value lives.
    pub fn count(self: &Arc<Self>, counter: fn(&mut Progress) -> &mut usize) -> Counted {
        self.advance(|progress| *counter(progress) += 1);
        Counted(self.clone(), counter)
    }

    pub async fn until(&self, holds: impl FnMut(&Progress) -> bool) {
        // The sender lives as long as `self`, so this cannot fail.
        self.progress.subscribe().wait_for(holds).await.ok();
    }

    /// Shows the owner the state that follows from the progress, if it is a new one.
    pub fn refresh(&self) {
        let has_screen = self.screen.lock().is_some();
        let mut record = self.record.lock();
        let progress = self.progress.borrow();
        let state = match *progress {
            _ if record.state.has_ended() => record.state,
            Progress { cards_waiting: 1.., .. } => TaskState::ToConfirm,
            Progress { sending: 1.., .. } => TaskState::Executing,
            Progress { doing, .. } => doing,
        };
        let shown = (state, progress.needs_owner && !state.has_ended(), has_screen);
        if shown != (record.state, record.needs_owner, record.has_screen) {
            (record.state, record.needs_owner, record.has_screen) = shown;
            record.updated = Timestamp::now();
            self.engine.publish(Update::Task(record.clone().into()));
        }
    }

    /// Ends the task, Done unless there is a `problem`. Once this returns, nothing more is released.
    pub async fn end(self: &Arc<Self>, problem: Option<String>) {
        self.ended.cancel();
        self.engine.void_cards_of(&self.id, Void::TaskEnded);
        self.computer.close().await;
        self.until(|progress| progress.sending == 0).await;
        drop(self.calls.pose().await);
        let unsure = self.ledger.lock().note();
        let problem = self.progress.borrow().stopped.then(|| STOPPED.into()).or(problem);
        let note = problem.into_iter().chain(unsure).reduce(|first, second| format!("{first} {second}"));
        let note = note.map(|note| self.engine.store.mask().text(note).into());

        let mut record = self.record.lock();
        if record.state.has_ended() {
            return;
        }
        record.state = if note.is_some() { TaskState::ToResume } else { TaskState::Done };
        (record.note, record.needs_owner, record.updated) = (note, false, Timestamp::now());
        self.journal(Event::Ended { state: record.state, note: record.note.clone() });
        log_failure(self.engine.store.save_task(&record));
        self.engine.publish(Update::Task(record.clone().into()));

        let task = self.clone();
        let lingers = self.source == Source::Chat && record.has_screen;
        tokio::spawn(async move {
            if lingers {
                tokio::time::sleep(LINGER).await;
            }
            task.until(|progress| !progress.taken_over).await;
            task.leave().await;
        });
    }

    /// Ends the task and closes its pages at once.
    pub async fn stop(self: &Arc<Self>, why: &str) {
        self.standing.lock().stopped = true;
        self.advance(|progress| progress.taken_over = false);
        self.end(Some(why.into())).await;
        self.leave().await;
    }

    async fn leave(self: &Arc<Self>) {
        self.standing.lock().stopped = true;
        let screen = {
            let mut live = self.engine.live.lock();
            // A follow-up may have taken this task's place, and its screen.
            live.retain(|_, task| !Arc::ptr_eq(task, self));
            self.screen.lock().take()
        };
        self.calls.forget();
        self.computer.uploads.clear();
        if let Some(screen) = screen {
            self.refresh();
            screen.close(&self.engine).await;
        }
    }
}

pub(crate) struct Counted(Arc<Task>, fn(&mut Progress) -> &mut usize);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.advance(|progress| *self.1(progress) -= 1);
    }
}
