//! Answers the calls that one command's filter reports.
//!
//! One thread takes call after call, since waking another costs more than most calls do. A second one stands by,
//! and takes its place when a call keeps it waiting.

use std::{
    collections::BTreeMap,
    io,
    mem::{replace, take},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    sync::{Arc, OnceLock},
    thread,
    time::Duration,
};

use parking_lot::{Condvar, Mutex};
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    thread::set_no_new_privs,
};

use crate::{
    calls::{self, Caller},
    files::take_commands_rights,
    raw,
};

/// A call holds up the others for at most twice this long.
const PATIENCE: Duration = Duration::from_millis(2);

/// A call that waits for its answer.
pub(crate) struct Paused<'a> {
    pub caller: Caller,
    listener: BorrowedFd<'a>,
}

impl Paused<'_> {
    /// False once its process has been killed.
    pub fn is_waiting(&self) -> bool {
        raw::is_waiting(self.listener, &self.caller.0)
    }

    /// The kernel carries it out after all, and reads its arguments anew.
    pub fn go_on(self) {
        raw::let_call_go_on(self.listener, &self.caller.0).ok();
    }

    pub fn answer(self, result: io::Result<i32>) {
        let number = |error: io::Error| error.raw_os_error().unwrap_or(libc::EACCES);
        raw::answer_call(self.listener, &self.caller.0, result.map_err(number)).ok();
    }

    /// Makes this file the call's result. Linux runs no program that is open for writing, so for one that
    /// `may_be_run` the caller goes on only once ours is closed, which costs a little.
    pub fn hand_over(self, file: OwnedFd, closes_on_exec: bool, may_be_run: bool) {
        let added =
            raw::add_descriptor(self.listener, &self.caller.0, file.as_fd(), closes_on_exec, !may_be_run);
        drop(file);
        if may_be_run || added.is_err() {
            self.answer(added);
        }
    }
}

struct Listener<Serve> {
    reports: OwnedFd,
    serve: Serve,
    turn: Mutex<Turn>,
    news: Condvar,
}

#[derive(Default)]
struct Turn {
    /// How many calls have been taken.
    calls: u64,
    /// A thread is waiting for the next one.
    is_taken: bool,
    /// The thread that stands by has stopped looking, until there is a call.
    is_dozing: bool,
    is_over: bool,
}

/// False where another program has this process's reports already, or forbids them.
pub(crate) fn can_listen() -> bool {
    static FOUND: OnceLock<bool> = OnceLock::new();
    let report = || {
        set_no_new_privs(true)?;
        raw::report_calls(&calls::filter(BTreeMap::new()).map_err(io::Error::other)?).map(drop)
    };
    // A filter stays on its thread.
    *FOUND.get_or_init(|| matches!(thread::spawn(report).join(), Ok(Ok(()))))
}

/// `serve` runs with a command's rights, and may wait. The threads end with the command's last process.
pub(crate) fn listen(reports: OwnedFd, serve: impl Fn(Paused<'_>) + Send + Sync + 'static) -> io::Result<()> {
    // Before Linux 6.6 this fails, and each call takes a little longer.
    raw::wake_on_same_processor(reports.as_fd()).ok();
    Arc::new(Listener { reports, serve, turn: Mutex::default(), news: Condvar::new() }).add_thread()
}

impl<Serve: Fn(Paused<'_>) + Send + Sync + 'static> Listener<Serve> {
    fn add_thread(self: &Arc<Self>) -> io::Result<()> {
        let listener = self.clone();
        thread::Builder::new().name("broker".into()).spawn(move || listener.run()).map(drop)
    }

    fn run(self: Arc<Self>) -> io::Result<()> {
        take_commands_rights()?;
        if !self.stand_by() {
            return Ok(());
        }
        let mut has_relief = false;
        while let Some(caller) = self.next() {
            let mut turn = self.turn.lock();
            (turn.calls, turn.is_taken) = (turn.calls + 1, false);
            if take(&mut turn.is_dozing) {
                self.news.notify_one();
            }
            drop(turn);
            // Without one, the next call waits for this one.
            has_relief = has_relief || self.add_thread().is_ok();
            (self.serve)(Paused { caller, listener: self.reports.as_fd() });
            if replace(&mut self.turn.lock().is_taken, true) {
                return Ok(());
            }
        }
        self.turn.lock().is_over = true;
        self.news.notify_all();
        Ok(())
    }

    /// Returns true once it is this thread's turn, and false if no more calls can come.
    fn stand_by(&self) -> bool {
        let (mut turn, mut seen) = (self.turn.lock(), 0);
        while !turn.is_over {
            if replace(&mut seen, turn.calls) != turn.calls {
                self.news.wait_for(&mut turn, PATIENCE);
            } else if replace(&mut turn.is_taken, true) {
                turn.is_dozing = true;
                self.news.wait(&mut turn);
            } else {
                return true;
            }
        }
        false
    }

    /// Before Linux 6.11, a thread that asks for a call when there is none may wait for ever.
    fn next(&self) -> Option<Caller> {
        loop {
            let mut awaited = [PollFd::new(&self.reports, PollFlags::IN)];
            if poll(&mut awaited, None).is_err_and(|error| error != Errno::INTR) {
                return None;
            }
            let [events] = awaited.map(|awaited| awaited.revents());
            if events.contains(PollFlags::HUP) {
                return None;
            }
            // This fails for a call that a signal has cut short.
            if let Some(Ok(call)) =
                events.contains(PollFlags::IN).then(|| raw::next_call(self.reports.as_fd()))
            {
                return Some(Caller(call));
            }
        }
    }
}
