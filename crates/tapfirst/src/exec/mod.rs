//! The client's half of `tapfirst exec`: relays streams and signals, and shows the task's cards.

mod asking;
mod console;

use std::{collections::VecDeque, ffi::OsString, future::pending};

use anstream::eprintln;
use anyhow::{Context, Result};
use futures_util::{SinkExt, StreamExt, future::select_all};
use rustix::process::Signal;
use tapfirst_engine::Control;
use tapfirst_gate::AgentName;
use tapfirst_server::exec::{self, Frame, FromCommand, ToCommand};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::{JoinHandle, spawn_blocking},
};

use self::{asking::Asking, console::Console};
use crate::{
    client::{Client, SERVER_ENDED, escaped},
    terminal::{DIM, HEED, line},
};

/// As `env` and `timeout` do when the fault is not the command's.
const NO_STATUS: i32 = 125;
const PASSED_ON: [Signal; 7] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2, Signal::WINCH];

/// Returns the exit status.
pub async fn run(client: &Client, agent: &AgentName, arguments: Vec<OsString>) -> Result<i32> {
    let mut server =
        exec::framed(client.upgrade(&format!("/exec/{}", escaped(agent)), exec::PROTOCOL).await?);
    let signals =
        PASSED_ON.map(|kind| signal(SignalKind::from_raw(kind.as_raw())).map(|stream| (kind, stream)));
    let mut signals = signals.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut console = Console::open();
    server
        .send(Frame::Message(ToCommand::Start { arguments, terminal: console.terminal() }).encode()?)
        .await?;

    let (mut asking, mut notes) = (Asking::new(client), Vec::new());
    let (mut unwritten, mut writing) = (VecDeque::new(), None::<JoinHandle<bool>>);
    let (mut wants_input, mut was_signalled, mut ended) = (false, false, None);
    let ended = loop {
        if writing.is_none() && !asking.prompt_next(&mut console) {
            writing = unwritten.pop_front().map(|frame| spawn_blocking(move || console::write(frame)));
        }
        if let Some(ended) = ended.take_if(|_| writing.is_none()) {
            break ended;
        }
        let written = async {
            match &mut writing {
                Some(writing) => writing.await.unwrap_or(false),
                None => pending().await,
            }
        };
        let signalled = select_all(
            signals.iter_mut().map(|(kind, stream)| Box::pin(async { stream.recv().await.map(|()| *kind) })),
        );
        let reply = tokio::select! {
                   // While the owner is asked, output waits here, so that an answer from elsewhere is still heard.
                   frame = server.next(), if ended.is_none() && (unwritten.is_empty() || asking.is_open()) => {
                       match Frame::decode(frame).context(SERVER_ENDED)? {
                           Frame::Message(FromCommand::WantsInput) => wants_input = true,
                           Frame::Message(FromCommand::Card(card)) => asking.take(card, &mut console),
                           Frame::Message(FromCommand::Note(note)) => notes.push(note),
                           Frame::Message(FromCommand::Ended(ending)) => {
        asking.close(&mut console);
        ended = Some(ending);
        }
                           output => unwritten.push_back(output),
                       }
                       continue;
                   }
                   is_written = written => {
                       writing = None;
                       if is_written {
                           continue;
                       }
                       Frame::Message(ToCommand::Control(Control::Signal(Signal::PIPE.as_raw())))
                   }
                   typed = console.read(), if wants_input || asking.is_open() => {
                       if asking.is_open() {
                           asking.read(&typed, &mut console).await;
                           continue;
                       }
                       wants_input = false;
                       Frame::Data(typed)
                   }
                   (Some(kind), ..) = signalled => Frame::Message(ToCommand::Control(match kind {
                       Signal::WINCH => console.size(),
                       // Nobody is reading the output, so the command's end would never get through.
                       kind if std::mem::replace(&mut was_signalled, true) && !unwritten.is_empty() && !asking.is_open() => {
                           return Ok(128 + kind.as_raw());
                       }
                       kind => Control::Signal(kind.as_raw()),
                   })),
               };
        server.send(reply.encode()?).await.context(SERVER_ENDED)?;
    };
    drop(console);
    notes.iter().for_each(|note| eprintln!("{DIM}tapfirst: {}{DIM:#}", line(note)));
    Ok(ended.unwrap_or_else(|why| {
        eprintln!("{HEED}tapfirst: {}{HEED:#}", line(&why));
        NO_STATUS
    }))
}
