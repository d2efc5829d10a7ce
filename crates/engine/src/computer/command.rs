//! One command in the sandbox: its leave to run, its limits, and its output.

use std::{ffi::OsString, sync::Arc, time::Duration};

use tapfirst_classify::{Field, mask_card_numbers, reveal};
use tapfirst_computer::{Command, Ending, Excerpt, Input, Limit, Output, Process, Sandbox, Stdio, Stream};
use tapfirst_gate::{Action, Digest, Gate, Kind};
use tapfirst_store::{Act, Part};
use tokio::{sync::mpsc, time::interval};

use crate::{
    Update,
    error::Result,
    proposal::{Display, No, Proposal},
    task::Task,
};

const CLOCK_STEP: Duration = Duration::from_millis(250);
/// The owner's screens get this much of the latest output, this often.
const GLIMPSE_BYTES: usize = 2_000;
const GLIMPSE_EVERY: Duration = Duration::from_millis(300);

/// Something to do in the sandbox, as the gate and a card see it.
pub(crate) struct Deed<'a> {
    pub title: &'a str,
    pub tool: &'a str,
    /// What rules are matched against.
    pub command: &'a str,
    /// The rest of what is done, by label.
    pub details: Vec<(&'a str, &'a str)>,
}

pub(crate) struct Started {
    pub sandbox: Arc<Sandbox>,
    pub process: Process,
}

impl Task {
    pub(crate) async fn may_use_sandbox(self: &Arc<Self>, deed: Deed<'_>) -> std::result::Result<(), No> {
        let fields = [("Command", deed.command)].into_iter().chain(deed.details);
        let fields: Vec<(&str, &str)> = fields.collect();
        let action = Action {
            command: Some(deed.command.into()),
            ..Action::new(Kind::Command, None, Digest::of(fields.iter().map(|(_, value)| value)))
        };
        let shown = self.engine.store.mask().text(mask_card_numbers(deed.command));
        let subject = self.engine.subject_of(deed.command);
        let act = Act {
            tool: Some(deed.tool.into()),
            subject: Some(subject),
            ..Act::of(&action, deed.title.into())
        };
        let field = |(label, value): &(&str, &str)| {
            Field::new(&label.to_lowercase(), label, mask_card_numbers(value))
        };
        let part = Part {
            destination: self.engine.folder_of(&self.agent).display().to_string(),
            fields: fields.iter().map(field).collect(),
            files: Vec::new(),
            exact: shown.into(),
        };
        let display = Display::new(act, part);
        self.may(Proposal { action, display }, Gate::judge, std::future::pending()).await?;
        self.standing.lock().private = true;
        Ok(())
    }

    /// Starts a command that [`Self::may_use_sandbox`] has let through.
    pub(super) async fn start_command(
        self: &Arc<Self>,
        arguments: Vec<OsString>,
        more_environment: Vec<(String, OsString)>,
        stdio: Stdio,
    ) -> Result<(Started, Input, Output)> {
        let (environment, sandbox) =
            tokio::join!(self.engine.environment_of(&self.agent), self.open_sandbox());
        let (sandbox, environment) = (sandbox?, [environment, more_environment].concat());
        if let Some(limit) = sandbox.take_breach().await? {
            self.tell(format!("Ended: the background processes {}.", sandbox.limits().explain(limit)));
        }
        let (process, input, output) = sandbox.run(Command { arguments, environment, stdio }).await?;
        Ok((Started { sandbox, process }, input, output))
    }

    /// Passes the output on until the command ends. Past a limit, every process in the sandbox is killed.
    pub(super) async fn follow_command(
        self: &Arc<Self>,
        Started { sandbox, process }: &Started,
        mut output: Output,
        to: mpsc::Sender<(Stream, Vec<u8>)>,
        is_timed: bool,
    ) -> Ending {
        let ended = async {
            tokio::select! {
                ending = process.ended() => ending,
                () = self.works_for(sandbox.limits().seconds), if is_timed => Ending::Over(Limit::Time),
            }
        };
        let ending = output.follow(ended, &to).await;
        if matches!(ending, Ending::Over(_)) {
            sandbox.end_all().await.ok();
            return ending;
        }
        let (task, sandbox) = (self.clone(), sandbox.clone());
        tokio::spawn(async move {
            if !output.discard().await && sandbox.end_all().await.is_ok() {
                task.tell(format!(
                    "Ended: the background processes {}.",
                    sandbox.limits().explain(Limit::Output)
                ));
            }
        });
        ending
    }

    /// Runs a line of shell, and returns what the agent is told of it.
    pub(crate) async fn run_in_sandbox(self: &Arc<Self>, line: &str) -> Result<String> {
        let arguments = ["bash", "-c", line].map(OsString::from).into();
        let (started, _, output) = self.start_command(arguments, Vec::new(), Stdio::Merged).await?;
        let (to, printed) = mpsc::channel(1);
        let (ending, text) =
            tokio::join!(self.follow_command(&started, output, to, true), self.gather_output(printed));
        let status = match ending {
            Ending::Exited(status) => format!("Exit status {status}."),
            Ending::Signalled(signal) => format!("Ended by signal {signal}."),
            Ending::Over(limit) => format!(
                "Ended: the command {}. Every process in the sandbox was killed.",
                started.sandbox.limits().explain(limit)
            ),
        };
        Ok(format!("{}\n{status}", text.trim_end_matches('\n')).trim_start_matches('\n').into())
    }

    /// Keeps as much of the output as a model should read, and shows the owner the latest of it meanwhile.
    pub(crate) async fn gather_output(&self, mut printed: mpsc::Receiver<(Stream, Vec<u8>)>) -> String {
        let (mut excerpt, mut is_news) = (Excerpt::default(), false);
        let mut glimpses = interval(GLIMPSE_EVERY);
        loop {
            tokio::select! {
                chunk = printed.recv() => {
                    let Some((_, bytes)) = chunk else { return excerpt.text() };
                    excerpt.add(&bytes);
                    is_news = true;
                }
                _ = glimpses.tick(), if is_news => {
                    is_news = false;
                    glimpses.reset();
                    let text = reveal(&self.engine.store.mask().text(excerpt.latest(GLIMPSE_BYTES))).into();
                    self.engine.publish(Update::Output { task: self.id.clone(), text });
                }
            }
        }
    }

    /// Resolves after this much time in which no card was waiting.
    pub(crate) async fn works_for(&self, seconds: u32) {
        let mut left = Duration::from_secs(seconds.into());
        while !left.is_zero() {
            tokio::time::sleep(CLOCK_STEP).await;
            self.until(|progress| progress.cards_waiting == 0).await;
            left = left.saturating_sub(CLOCK_STEP);
        }
    }
}
