//! A process's streams: passed on as they come, and only up to a limit. Nothing here needs a sandbox.

use std::{collections::VecDeque, io, os::fd::OwnedFd, pin::pin, process::ExitStatus};

use rustix::termios::{Winsize, tcsetwinsize};
use serde::{Deserialize, Serialize};
use tokio::{io::AsyncReadExt, net::unix::pipe, sync::mpsc};

use crate::Limit;

const CHUNK: usize = 64 << 10;
/// The most that a pipe can hold, in chunks.
const FULLEST_PIPE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Errors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    Over(Limit),
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        use std::os::unix::process::ExitStatusExt;
        status.code().map_or_else(|| Self::Signalled(status.signal().unwrap_or_default()), Self::Exited)
    }
}

/// Our end of a process's input: a pipe, which dropping closes, or a terminal.
pub struct Input(pipe::Sender);

impl Input {
    pub(crate) fn new(end: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&end, true)?;
        pipe::Sender::from_owned_fd_unchecked(end).map(Self)
    }

    pub async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            self.0.writable().await?;
            match self.0.try_write(bytes) {
                Ok(written) => bytes = bytes.get(written..).unwrap_or_default(),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Does nothing unless it is a terminal.
    pub fn resize(&self, rows: u16, columns: u16) {
        tcsetwinsize(&self.0, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).ok();
    }
}

struct Pipe(pipe::Receiver);

impl Pipe {
    fn new(end: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&end, true)?;
        pipe::Receiver::from_owned_fd_unchecked(end).map(Self)
    }

    /// Asks the kernel itself, which may have data that the runtime has not yet heard of.
    fn read_now(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(CHUNK);
        rustix::io::read(&self.0, rustix::buffer::spare_capacity(&mut bytes))?;
        Ok(bytes)
    }

    /// Empty at the end, which a terminal reports as an error.
    async fn read(pipe: &mut Option<Self>) -> Vec<u8> {
        let Some(pipe) = pipe else { return std::future::pending().await };
        let mut bytes = Vec::with_capacity(CHUNK);
        pipe.0.read_buf(&mut bytes).await.ok();
        bytes
    }
}

pub struct Output {
    output: Option<Pipe>,
    errors: Option<Pipe>,
    bytes_left: u64,
}

impl Output {
    /// Takes the reading ends of a process's output and, if they are apart, its errors.
    pub fn new(output: OwnedFd, errors: Option<OwnedFd>, most_bytes: u64) -> io::Result<Self> {
        let errors = errors.map(Pipe::new).transpose()?;
        Ok(Self { output: Some(Pipe::new(output)?), errors, bytes_left: most_bytes })
    }

    /// Passes on all that the process prints before it has `ended`, or until it has printed too much. It kills
    /// nothing. If nobody receives any more, the streams are closed, as when a pipeline's reader leaves.
    pub async fn follow(
        &mut self,
        ended: impl Future<Output = Ending>,
        to: &mpsc::Sender<(Stream, Vec<u8>)>,
    ) -> Ending {
        let mut ended = pin!(ended);
        let ending = loop {
            // Room comes first, so that no chunk is in hand when the end comes.
            let pass_on = async {
                let Ok(room) = to.reserve().await else {
                    (self.output, self.errors) = (None, None);
                    return std::future::pending().await;
                };
                match self.next().await {
                    Some(chunk) => room.send(chunk),
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                ending = &mut ended => break ending,
                () = pass_on => {}
            }
            if self.bytes_left == 0 {
                return Ending::Over(Limit::Output);
            }
        };
        if !matches!(ending, Ending::Over(_)) {
            self.pass_on_the_rest(to).await;
        }
        ending
    }

    /// Reads and drops what background processes still print, so that they neither block nor die of a broken
    /// pipe. Returns whether they kept within the limit.
    pub async fn discard(mut self) -> bool {
        while self.bytes_left > 0 && self.next().await.is_some() {}
        self.bytes_left > 0
    }

    /// What is in the pipes now. A background process may keep them open, and keep filling them.
    async fn pass_on_the_rest(&self, to: &mpsc::Sender<(Stream, Vec<u8>)>) {
        for (stream, pipe) in [(Stream::Output, &self.output), (Stream::Errors, &self.errors)] {
            let mut room = FULLEST_PIPE * CHUNK;
            while let Some(chunk) = pipe.as_ref().and_then(|pipe| pipe.read_now().ok()) {
                room = room.saturating_sub(chunk.len());
                if chunk.is_empty() || to.send((stream, chunk)).await.is_err() || room == 0 {
                    break;
                }
            }
        }
    }

    async fn next(&mut self) -> Option<(Stream, Vec<u8>)> {
        while self.output.is_some() || self.errors.is_some() {
            let (stream, chunk) = tokio::select! {
                chunk = Pipe::read(&mut self.output) => (Stream::Output, chunk),
                chunk = Pipe::read(&mut self.errors) => (Stream::Errors, chunk),
            };
            match stream {
                _ if !chunk.is_empty() => {
                    self.bytes_left = self.bytes_left.saturating_sub(chunk.len() as u64);
                    return Some((stream, chunk));
                }
                Stream::Output => self.output = None,
                Stream::Errors => self.errors = None,
            }
        }
        None
    }
}

/// The start and the end of some output: as much as is worth giving to a model.
#[derive(Default)]
pub struct Excerpt {
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: u64,
}

impl Excerpt {
    const START: usize = 8_000;
    const END: usize = 16_000;
    const LINE: usize = 2_000;

    pub fn add(&mut self, bytes: &[u8]) {
        let (start, rest) = bytes.split_at(bytes.len().min(Self::START - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(Self::END);
        self.end.drain(..excess);
        self.left_out += excess as u64;
    }

    /// About this many of the last bytes.
    pub fn latest(&self, bytes: usize) -> String {
        let kept = self.start.len() + self.end.len();
        let latest: Vec<u8> =
            self.start.iter().chain(&self.end).skip(kept.saturating_sub(bytes)).copied().collect();
        String::from_utf8_lossy(&latest).into()
    }

    /// Cut between lines where it can be: half of a secret would not be masked.
    pub fn text(mut self) -> String {
        let mut bytes = self.start;
        if self.left_out > 0 {
            let ends_line = |byte: &u8| *byte == b'\n';
            let before = bytes.iter().rev().take(Self::LINE).position(ends_line).unwrap_or_default();
            let after = self.end.iter().take(Self::LINE).position(ends_line).unwrap_or_default();
            bytes.truncate(bytes.len() - before);
            self.end.drain(..after);
            self.left_out += (before + after) as u64;
            let gap =
                format!("\n[{} bytes left out. Send output to a file to read it all.]\n", self.left_out);
            bytes.extend(gap.bytes());
        }
        bytes.extend(self.end);
        String::from_utf8_lossy(&bytes).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_output_is_cut_between_lines() {
        let mut excerpt = Excerpt::default();
        excerpt.add("correct horse battery staple\n".repeat(5_000).as_bytes());
        let text = excerpt.text();
        let others: Vec<_> = text.lines().filter(|line| !line.is_empty() && line.len() != 28).collect();
        assert!(matches!(others[..], [gap] if gap.contains("left out")), "{others:?}");
    }
}
