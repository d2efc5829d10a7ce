//! A task that is going, put together from its parts, and how it ends.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tapfirst_gate::Standing;
use tapfirst_store::{self as store, Source, Void};

use crate::{
    Engine, EngineError, apps::AppsInUse, computer::Computer, door::Door, limits::Tally, task::Task,
    tools::Calls, web::Browsing,
};

/// A conversation's pages stay open this long after its reply, for a follow-up to carry on from.
const LINGER: Duration = Duration::from_secs(15 * 60);

/// Each part owns its state, and knows only those listed before it.
pub(crate) struct LiveTask {
    pub task: Arc<Task>,
    pub door: Arc<Door>,
    pub computer: Arc<Computer>,
    pub browsing: Arc<Browsing>,
    pub apps: AppsInUse,
    pub calls: Calls,
    pub tally: Mutex<Tally>,
}

impl LiveTask {
    /// Puts the task on disk and among the live ones. A follow-up takes over its earlier self's pages.
    pub fn begin(engine: &Engine, record: store::Task, standing: Standing) -> Result<Arc<Self>, EngineError> {
        engine.check_fit()?;
        let mut all = engine.live.lock();
        if all.get(&record.id).is_some_and(|earlier| !earlier.task.record().state.has_ended()) {
            return Err(EngineError::StillGoing(record.id));
        }
        let task = Task::begin(engine, record)?;
        let door = Door::new(task.clone(), standing);
        let computer = Computer::new(door.clone());
        let (browsing, apps) = (Browsing::new(computer.clone()), AppsInUse::new(computer.clone()));
        let live = Arc::new(Self {
            task,
            door,
            computer,
            browsing,
            apps,
            calls: Calls::default(),
            tally: Mutex::default(),
        });
        if let Some(earlier) = all.insert(live.task.id.clone(), live.clone()) {
            let taken_over = earlier.task.progress.borrow().taken_over;
            earlier.task.progress.send_modify(|progress| progress.taken_over = false);
            live.task.progress.send_modify(|progress| progress.taken_over = taken_over);
            live.browsing.take_over_from(&earlier.browsing);
            live.computer.uploads.take_over(&earlier.computer.uploads);
            let provenance = std::mem::take(&mut earlier.door.standing.lock().provenance);
            live.door.standing.lock().provenance.carry_on_from(provenance);
        }
        engine.publish(crate::Update::Task(live.task.record().into()));
        Ok(live)
    }

    /// Ends the task, Done unless there is a `problem`. Once this returns, nothing more is released.
    pub async fn end(self: &Arc<Self>, problem: Option<String>) {
        let task = &self.task;
        task.ended.cancel();
        task.keep_draft();
        task.engine.void_cards_of(&task.id, Void::TaskEnded);
        self.computer.close().await;
        task.until(|progress| progress.sending == 0).await;
        self.browsing.finish_receipt().await;
        let unsure = self.door.ledger.lock().note();
        if task.finish(problem, unsure) {
            let lingers = task.source == Source::Chat && task.progress.borrow().has_screen;
            let live = self.clone();
            tokio::spawn(async move {
                if lingers {
                    tokio::time::sleep(LINGER).await;
                }
                live.task.until(|progress| !progress.taken_over).await;
                live.leave().await;
            });
        }
    }

    /// Ends the task and closes its pages at once.
    pub async fn stop(self: &Arc<Self>, why: &str) {
        self.door.standing.lock().stopped = true;
        self.task.engine.end_take_over(&self.task.id, |_| true);
        self.end(Some(why.into())).await;
        self.leave().await;
    }

    async fn leave(self: &Arc<Self>) {
        self.door.standing.lock().stopped = true;
        // After this no follow-up can take its place, or its screen.
        self.task.engine.live.lock().retain(|_, live| !Arc::ptr_eq(live, self));
        self.calls.forget();
        self.computer.uploads.clear();
        self.browsing.close_screen().await;
    }
}
