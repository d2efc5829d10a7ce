//! The caller's own streams. The command never gets them, only copies of what passes through them.

use std::{
    env,
    future::pending,
    io::{self, IsTerminal, Read, Write},
    thread,
};

use rustix::termios::{
    OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr,
};
use tapfirst_engine::{Control, Terminal};
use tapfirst_server::exec::{Frame, FromCommand};
use tokio::sync::mpsc;

const CHUNK: usize = 64 << 10;
/// Ends any half-sent escape sequence, then resets colours, character sets and modes without clearing the screen.
const CALM: &str = "\x18\x1b\\\x1b[!p\x1b[?7h\x1b[0m\x0f";

/// Dropping it gives the terminal its settings back.
pub struct Console {
    /// The terminal's own settings, if the command gets a terminal too.
    usual: Option<Termios>,
    input: mpsc::Receiver<Vec<u8>>,
}

impl Console {
    pub fn open() -> Self {
        let (sender, input) = mpsc::channel(1);
        if is_in_background() {
            sender.try_send(Vec::new()).ok();
            return Self { usual: None, input };
        }
        let console =
            Self { usual: tcgetattr(io::stdin()).ok().filter(|_| io::stdout().is_terminal()), input };
        console.give_to_command();
        thread::spawn(move || {
            let mut chunk = vec![0; CHUNK];
            loop {
                let length = match io::stdin().read(&mut chunk) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    read => read.unwrap_or(0),
                };
                let bytes = chunk.get(..length).unwrap_or_default();
                if sender.blocking_send(bytes.to_vec()).is_err() || length == 0 && !is_live_terminal() {
                    return;
                }
            }
        });
        console
    }

    pub fn terminal(&self) -> Option<Terminal> {
        let (rows, columns) = size();
        let name = env::var("TERM").unwrap_or("xterm".into());
        self.usual.as_ref().map(|_| Terminal {
            name,
            rows,
            columns,
            errors_apart: !io::stderr().is_terminal(),
        })
    }

    pub fn size(&self) -> Control {
        let (rows, columns) = size();
        Control::Resize { rows, columns }
    }

    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal() && !self.input.is_closed()
    }

    /// Empty at the end of the input.
    pub async fn read(&mut self) -> Vec<u8> {
        match self.input.recv().await {
            Some(bytes) => bytes,
            None => pending().await,
        }
    }

    /// Keys go to the command's terminal as they are typed.
    pub fn give_to_command(&self) {
        if let Some(mut raw) = self.usual.clone() {
            raw.make_raw();
            tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok();
        }
    }

    /// Undoes what the command may have done to the screen, and forgets what has been typed.
    pub fn take_back(&mut self) {
        self.restore();
        io::stderr().write_all(CALM.as_bytes()).ok();
        tcflush(io::stdin(), QueueSelector::IFlush).ok();
        while self.input.try_recv().is_ok() {}
    }

    pub fn restore(&self) {
        self.usual.as_ref().map(|usual| tcsetattr(io::stdin(), OptionalActions::Now, usual));
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.restore();
    }
}

/// Returns false if nobody reads that stream any more.
pub fn write(frame: Frame<FromCommand>) -> bool {
    match frame {
        Frame::Data(bytes) => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()).is_ok(),
        Frame::Errors(bytes) => io::stderr().write_all(&bytes).is_ok(),
        Frame::Message(_) => true,
    }
}

/// A job in the background is stopped if it touches its terminal's input.
fn is_in_background() -> bool {
    tcgetpgrp(io::stdin()).is_ok_and(|foreground| foreground != rustix::process::getpgrp())
}

/// After Ctrl-D a terminal can still be typed on, which a card may need.
fn is_live_terminal() -> bool {
    tcgetattr(io::stdin()).is_ok()
}

fn size() -> (u16, u16) {
    tcgetwinsize(io::stdout()).map_or((0, 0), |size| (size.ws_row, size.ws_col))
}
