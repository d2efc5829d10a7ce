//! Watching an agent's browser, and taking it over.
//!
//! A take-over belongs to the task and not to a connection. It lasts until the owner hands back or stops the task,
//! or the browser is gone.

use std::{collections::HashMap, io, path::PathBuf, pin::pin, sync::Arc};

use futures_util::Stream;
use parking_lot::Mutex;
use tapfirst_browser::{BrowserError, Input, ScreenFrame, Takeover, Window};
use tapfirst_gate::{Observed, Owner, TaskId};
use tapfirst_proxy::BODY_LIMIT;
use tapfirst_store::Event;
use tokio::{
    fs::File,
    io::{AsyncRead, AsyncReadExt},
    sync::watch,
};

use crate::{Engine, EngineError, error::Result, live::LiveTask};

const MOST_FILES: usize = 100;
const LONGEST_NAME: usize = 255;

pub(crate) type Takeovers = watch::Sender<HashMap<TaskId, Arc<TakenOver>>>;

pub(crate) struct TakenOver {
    takeover: Takeover,
    /// A file chooser, and the files that have come for it so far.
    chosen: Mutex<(u64, Vec<PathBuf>)>,
}

/// One of the files that the owner chose on their own device.
pub struct ChosenFile {
    /// The id of the page's question.
    pub chooser: u64,
    pub name: String,
    pub size: u64,
    /// Its place among them, from zero. They come in order, and the page gets them with the last.
    pub index: usize,
    pub count: usize,
}

impl Engine {
    pub fn watch(&self, id: &TaskId) -> Result<impl Stream<Item = ScreenFrame> + use<>> {
        Ok(self.screen_of(id)?.1.watch())
    }

    /// Pauses the agent. If the owner has the screen already, nothing changes.
    pub fn take_over(&self, _: &Owner, id: &TaskId) -> Result<()> {
        let (live, window) = self.screen_of(id)?;
        self.takeovers.send_if_modified(|all| {
            if all.contains_key(id) {
                return false;
            }
            self.pause(id, true);
            live.task.journal(Event::TookOver);
            let taken = Arc::new(TakenOver { takeover: window.take_over(), chosen: Mutex::default() });
            all.insert(id.clone(), taken.clone());
            let (engine, id) = (self.clone(), id.clone());
            tokio::spawn(async move {
                taken.takeover.over().await;
                engine.end_take_over(&id, |current| Arc::ptr_eq(current, &taken));
            });
            true
        });
        Ok(())
    }

    pub fn hand_back(&self, _: &Owner, id: &TaskId) {
        self.end_take_over(id, |_| true);
    }

    pub(crate) fn end_take_over(&self, id: &TaskId, is_it: impl FnOnce(&Arc<TakenOver>) -> bool) {
        self.takeovers.send_if_modified(|all| {
            let Some(taken) = all.get(id).filter(|taken| is_it(taken)) else { return false };
            // The browser must be free before the agent wakes.
            taken.takeover.end();
            if let Some(live) = self.live_task(id) {
                live.task.journal(Event::HandedBack);
                // Whatever the owner did there, such as signing in, the agent may now see.
                live.door.observe(Observed::SomethingPrivate);
            }
            self.pause(id, false);
            all.remove(id).is_some()
        });
    }

    /// Under the lock, so that no follow-up replaces the task meanwhile.
    fn pause(&self, id: &TaskId, taken_over: bool) {
        if let Some(live) = self.live.lock().get(id) {
            live.task.advance(|progress| {
                progress.taken_over = taken_over;
                progress.barrier.take_if(|_| !taken_over);
            });
        }
    }

    pub fn is_taken_over(&self, id: &TaskId) -> bool {
        self.takeovers.borrow().contains_key(id)
    }

    pub async fn until_taken_over_is(&self, id: &TaskId, wanted: bool) {
        // The sender lives as long as `self`, so this cannot fail.
        self.takeovers.subscribe().wait_for(|all| all.contains_key(id) == wanted).await.ok();
    }

    pub async fn drive(&self, _: &Owner, id: &TaskId, input: Input) -> Result<()> {
        Ok(self.taken_over(id)?.takeover.input(input).await?)
    }

    /// The copy is kept where no agent can read it, until the task's pages close.
    pub async fn give_file(
        &self,
        _: &Owner,
        id: &TaskId,
        file: ChosenFile,
        content: impl AsyncRead,
    ) -> Result<()> {
        file.check().map_err(EngineError::Invalid)?;
        let (taken, ChosenFile { chooser, name, size, index, count }) = (self.taken_over(id)?, file);
        let refused = |error: BrowserError| EngineError::Invalid(error.to_string());
        taken.takeover.check_chooser(chooser, count).map_err(refused)?;
        let copy = async {
            let folder = self.upload_folder()?;
            let path = folder.path().join(&name);
            let copied =
                tokio::io::copy(&mut pin!(content.take(size + 1)), &mut File::create(&path).await?).await?;
            let is_whole = copied == size;
            is_whole
                .then_some((folder, path))
                .ok_or_else(|| io::Error::other(format!("it is not of {size} bytes")))
        };
        let failed = |error: io::Error| {
            EngineError::Invalid(format!("{name:?} did not arrive ({error}); choose it again"))
        };
        let (folder, path) = copy.await.map_err(failed)?;
        let files = {
            let mut chosen = taken.chosen.lock();
            if index == 0 {
                *chosen = (chooser, Vec::new());
            }
            if (chosen.0, chosen.1.len()) != (chooser, index) {
                return Err(failed(io::Error::other("it came out of turn")));
            }
            chosen.1.push(path);
            chosen.1.clone()
        };
        self.screen_of(id)?.0.computer.uploads.keep(folder);
        if files.len() < count {
            return Ok(());
        }
        taken.takeover.give_files(chooser, &files).await.map_err(refused)
    }

    fn taken_over(&self, id: &TaskId) -> Result<Arc<TakenOver>> {
        self.takeovers.borrow().get(id).cloned().ok_or(EngineError::NotTakenOver)
    }

    fn screen_of(&self, id: &TaskId) -> Result<(Arc<LiveTask>, Window)> {
        self.task(id)?;
        let screen = self.live_task(id).and_then(|live| Some((live.browsing.window()?, live)));
        screen.map(|(window, live)| (live, window)).ok_or_else(|| EngineError::NoScreen(id.clone()))
    }
}

impl ChosenFile {
    fn check(&self) -> std::result::Result<(), String> {
        let Self { name, size, index, count, .. } = self;
        if matches!(&**name, "" | "." | "..") || name.contains(['/', '\0']) || name.len() > LONGEST_NAME {
            Err(format!("a file's name has 1 to {LONGEST_NAME} bytes and no slash; rename it"))
        } else if *size > BODY_LIMIT {
            Err(format!("{name:?} is over {} MB; choose a smaller file", BODY_LIMIT >> 20))
        } else if *count > MOST_FILES || index >= count {
            Err(format!("choose 1 to {MOST_FILES} files, and number them from zero"))
        } else {
            Ok(())
        }
    }
}
