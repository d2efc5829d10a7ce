//! A local server's process: its own environment, bounded output, and an end that takes its children too.

use std::{
    ffi::{OsStr, OsString},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::ready};
use parking_lot::Mutex;
use rmcp::{RoleClient, transport::async_rw::AsyncRwTransport};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::AsyncRead,
    process::{Child, ChildStderr, ChildStdin, Command},
    time::timeout,
};
use tokio_util::{
    io::{ReaderStream, StreamReader},
    sync::CancellationToken,
};

use super::session::LARGEST_MESSAGE;
use crate::{AppError, Host, Local, error::Result, with_home};

/// What it may write after one request, or in any one period without one.
const MOST_BYTES: usize = 2 * LARGEST_MESSAGE;
const MOST_LINES: usize = 20_000;
const PERIOD: Duration = Duration::from_secs(60);
const KEPT_OF_ERRORS: usize = 8 << 10;
const SHOWN_LINES: usize = 6;
/// How long it gets to leave by itself, and then after being told to.
const GRACE: Duration = Duration::from_secs(1);

type Transport = AsyncRwTransport<RoleClient, Box<dyn AsyncRead + Send + Unpin>, ChildStdin>;

/// Dropping it kills the process and its children.
pub(super) struct Process {
    shared: Arc<Shared>,
    group: Group,
}

#[derive(Default)]
struct Shared {
    ending: CancellationToken,
    gone: CancellationToken,
    output: Mutex<Output>,
}

#[derive(Default)]
struct Output {
    since: Option<Instant>,
    bytes: usize,
    lines: usize,
    flooded: bool,
    errors: Vec<u8>,
    status: Option<std::process::ExitStatus>,
}

#[derive(Clone, Copy)]
struct Group(Option<Pid>);

impl Process {
    pub fn start(local: &Local, host: &dyn Host) -> Result<(Self, Transport)> {
        let mut child = command(local, host).spawn().map_err(|error| not_started(local, &error))?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let ((input, output), errors) =
            (child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take()))
                .ok_or_else(|| not_started(local, &ErrorKind::BrokenPipe.into()))?;
        let shared = Arc::new(Shared::default());
        tokio::spawn(shared.clone().keep(child, group, errors));

        let meter = shared.clone();
        let output = ReaderStream::with_capacity(output, 64 << 10)
            .take_while(move |read| ready(read.as_ref().is_ok_and(|bytes| meter.admits(bytes))));
        let output: Box<dyn AsyncRead + Send + Unpin> = Box::new(StreamReader::new(output));
        let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(LARGEST_MESSAGE);
        Ok((Self { shared, group }, transport))
    }

    pub fn is_running(&self) -> bool {
        !self.shared.ending.is_cancelled()
    }

    pub fn expect_output(&self) {
        self.shared.output.lock().since = None;
    }

    pub async fn end(&self) {
        self.shared.ending.cancel();
        self.shared.gone.cancelled().await;
    }

    /// Ends a process that has failed, and says how it did.
    pub async fn last_words(&self) -> String {
        self.end().await;
        let output = self.shared.output.lock();
        if output.flooded {
            return format!(
                "the app flooded its output (over {} MB or {MOST_LINES} lines) and was stopped",
                MOST_BYTES >> 20
            );
        }
        let status = output.status.map(|status| format!(" ({status})")).unwrap_or_default();
        let errors = String::from_utf8_lossy(&output.errors);
        // A line that was cut could hold the end of a key, which masking would not know.
        let whole = errors.lines().skip(usize::from(output.errors.len() == KEPT_OF_ERRORS));
        let lines: Vec<&str> = whole.map(str::trim).filter(|line| !line.is_empty()).collect();
        let shown = lines.iter().find(|line| line.to_lowercase().contains("error")).map_or_else(
            || lines.split_at(lines.len().saturating_sub(SHOWN_LINES)).1.join(" / "),
            |first| {
                lines
                    .last()
                    .filter(|last| *last != first)
                    .map_or((*first).into(), |last| format!("{first} … {last}"))
            },
        );
        let said = if shown.is_empty() { shown } else { format!(", saying: {shown}") };
        format!("the app's program ended without an answer{status}{said}")
    }
}

impl Shared {
    async fn keep(self: Arc<Self>, mut child: Child, group: Group, errors: ChildStderr) {
        let _gone = self.gone.clone().drop_guard();
        let listening = tokio::spawn(self.clone().keep_errors(errors));
        if self.ending.run_until_cancelled(child.wait()).await.is_none() {
            for signal in [Signal::TERM, Signal::KILL] {
                if timeout(GRACE, child.wait()).await.is_err() {
                    group.signal(signal);
                }
            }
        }
        self.ending.cancel();
        group.signal(Signal::KILL);
        let status = child.wait().await.ok();
        self.output.lock().status = status;
        timeout(GRACE, listening).await.ok();
    }

    async fn keep_errors(self: Arc<Self>, errors: ChildStderr) {
        let mut errors = ReaderStream::new(errors);
        while let Some(Ok(bytes)) = errors.next().await
            && self.admits(&bytes)
        {
            let kept = &mut self.output.lock().errors;
            kept.extend(bytes);
            kept.drain(..kept.len().saturating_sub(KEPT_OF_ERRORS));
        }
    }

    fn admits(&self, bytes: &[u8]) -> bool {
        let mut output = self.output.lock();
        if output.since.is_none_or(|since| since.elapsed() > PERIOD) {
            (output.since, output.bytes, output.lines) = (Some(Instant::now()), 0, 0);
        }
        output.bytes += bytes.len();
        output.lines += bytes.iter().filter(|byte| **byte == b'\n').count();
        if output.bytes > MOST_BYTES || output.lines > MOST_LINES {
            output.flooded = true;
            self.ending.cancel();
        }
        !output.flooded
    }
}

impl Group {
    fn signal(self, signal: Signal) {
        // It fails only if nothing is left to signal.
        self.0.map(|group| kill_process_group(group, signal));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once it is gone, its number may be another's.
        if !self.shared.gone.is_cancelled() {
            self.group.signal(Signal::KILL);
        }
    }
}

pub(super) fn folder(local: &Local) -> PathBuf {
    let home = std::env::home_dir().filter(|home| home.is_dir()).unwrap_or_else(|| "/".into());
    local.cwd.as_ref().map_or(home.clone(), |cwd| home.join(with_home(cwd)))
}

fn arguments(local: &Local) -> impl Iterator<Item = OsString> {
    // What ssh is given is read on the other machine, which has a home of its own.
    let is_for_elsewhere = Path::new(&local.command).ends_with("ssh");
    local
        .args
        .iter()
        .map(move |arg| if is_for_elsewhere { arg.into() } else { each_with_home(arg.splitn(2, '='), "=") })
}

fn variables(local: &Local) -> impl Iterator<Item = (&String, OsString)> {
    local.env.iter().map(|(name, value)| {
        (
            name,
            if name.ends_with("PATH") {
                each_with_home(value.split(':'), ":")
            } else {
                with_home(value).into()
            },
        )
    })
}

fn each_with_home<'a>(parts: impl Iterator<Item = &'a str>, separator: &str) -> OsString {
    parts.map(|part| with_home(part).into_os_string()).collect::<Vec<_>>().join(OsStr::new(separator))
}

fn command(local: &Local, host: &dyn Host) -> Command {
    let search_path = variables(local).find(|(name, _)| *name == "PATH").map(|(_, value)| value);
    let search_path = search_path.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let mut command = Command::new(with_home(&local.command));
    command
        .args(arguments(local))
        .env_clear()
        .envs(std::env::var_os("HOME").map(|home| ("HOME", home)))
        .envs(variables(local))
        .env("PATH", host.search_path(&search_path))
        .current_dir(folder(local));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    command
}

fn not_started(local: &Local, error: &io::Error) -> AppError {
    let (program, folder) = (&local.command, folder(local));
    AppError::Unavailable(match error.kind() {
        _ if !folder.is_dir() => format!("the app's folder, {}, does not exist", folder.display()),
        ErrorKind::NotFound => {
            format!("the program {program:?} was not found; install it, or give its full path")
        }
        _ => format!("the program {program:?} cannot be started ({error})"),
    })
}
