//! Lines that the owner types in answer to a prompt, and never before it.

use std::{
    io::{self, BufRead, IsTerminal},
    thread,
};

use anstream::eprint;
use anyhow::{Context, Result};
use rustix::termios::{LocalModes, OptionalActions, QueueSelector, tcflush, tcgetattr, tcsetattr};
use tokio::sync::mpsc::{self, UnboundedReceiver};

/// It reads nothing until the first prompt, so that a task that asks nothing can run in the background.
pub struct Keyboard(Option<UnboundedReceiver<String>>);

impl Keyboard {
    /// `None` unless the input is a terminal.
    pub fn new() -> Option<Self> {
        io::stdin().is_terminal().then_some(Self(None))
    }

    /// Forgets all that has been typed so far, finished lines and an unfinished one.
    pub fn forget(&mut self) {
        // This fails only on a terminal that is gone, which has no input either.
        tcflush(io::stdin(), QueueSelector::IFlush).ok();
        let lines = self.0.get_or_insert_with(read_lines);
        while lines.try_recv().is_ok() {}
    }

    /// `None` once the input has ended.
    pub async fn line(&mut self) -> Option<String> {
        self.0.as_mut()?.recv().await
    }
}

/// Asks questions whose answers do not show. The echo is off before the first one appears, so that not even a
/// quick paste is seen.
pub fn hidden<T>(questions: impl FnOnce(fn(&str) -> Result<String>) -> Result<T>) -> Result<T> {
    let usual = tcgetattr(io::stdin())?;
    let mut hidden = usual.clone();
    hidden.local_modes = (usual.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(io::stdin(), OptionalActions::Now, &hidden)?;
    let entered = questions(|question| {
        eprint!("{question} (hidden): ");
        io::stdin().lines().next().and_then(Result::ok).context("no text was entered; nothing is saved")
    });
    // Flushing keeps the rest of a longer paste from the shell.
    tcsetattr(io::stdin(), OptionalActions::Flush, &usual)?;
    entered
}

fn read_lines() -> UnboundedReceiver<String> {
    let (sender, lines) = mpsc::unbounded_channel();
    thread::spawn(move || {
        let mut typed = io::stdin().lock().split(b'\n').map_while(Result::ok);
        typed.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into()))
    });
    lines
}
