//! A command outside the sandbox: its card, a snapshot, the command, and a record of what it changed.

use std::{env, ffi::OsString, ops::ControlFlow, path::PathBuf, sync::Arc, time::Duration};

use tapfirst_classify::{Field, mask_card_numbers};
use tapfirst_computer::{Ending, Limit, OutsideCommand};
use tapfirst_gate::{Action, Digest, Kind, Observed};
use tapfirst_model::Provider;
use tapfirst_snapshot::{Coverage, Pulse, Recording, Snapshots};
use tapfirst_store::{ActionSummary, Outcome, Part};
use tokio::{
    sync::{MutexGuard, mpsc},
    task::block_in_place,
};

use super::Computer;
use crate::{
    Engine, Update,
    door::{Admitted, CardContent, Intent, Withheld},
};

const PULSE_EVERY: Duration = Duration::from_secs(1);
/// While a snapshot is saved, the owner hears of every so many files.
const NEWS_EVERY: usize = 2_000;
/// The first two would run something that the card did not show.
const WITHHELD: &[&str] = &["BASH_ENV", "ENV", "OLDPWD", "PWD", "TAPFIRST_ALLOW_SCRIPTS"];
const NOT_COVERED: &str = "Anything but files, such as what it sends or starts. Files elsewhere, on disks mounted \
                           inside, or that you cannot read.";

/// Exactly what the card shows.
struct OutsideRun {
    line: String,
    folder: PathBuf,
    coverage: Coverage,
}

/// What must be wound up, however the command ends.
#[derive(Default)]
struct Running<'a> {
    snapshot: Option<(MutexGuard<'a, Snapshots>, Recording)>,
    command: Option<OutsideCommand>,
    printed: String,
}

impl OutsideRun {
    fn digest(&self) -> Digest {
        Digest::of([b"outside", self.line.as_bytes(), self.folder.as_os_str().as_encoded_bytes()])
    }
}

impl Computer {
    /// Returns what the command printed. The agent has been told how it ended.
    pub(crate) async fn run_outside(self: &Arc<Self>, line: String) -> Result<String, Withheld> {
        // Not the agent's own folder, where it could leave settings that make an allowed command do anything.
        let (folder, coverage) = self.task.engine.coverage().map_err(|error| {
            self.task.tell(format!("The command did not run: {error}."));
            Withheld::because(error)
        })?;
        let run = OutsideRun { line, folder, coverage };
        self.door.observe(Observed::AgentKept(&run.line));
        let admitted = self.door.admit(self.intent_to(&run)).await?;
        // On its own, since Stop drops this call, and what the command has changed must still be recorded.
        tokio::spawn(self.clone().see_through(admitted, run)).await.map_err(Withheld::because)
    }

    fn intent_to(&self, run @ OutsideRun { line, folder, coverage }: &OutsideRun) -> Intent<'static> {
        let shown = mask_card_numbers(line);
        let action = Action {
            command: Some(line.into()),
            card_number: shown != *line,
            ..Action::new(Kind::Outside, None, run.digest())
        };
        let listed =
            |paths: &[PathBuf]| paths.iter().map(|it| it.to_string_lossy()).collect::<Vec<_>>().join("\n");
        let fields = vec![
            Field::new("command", "Command", shown.as_ref()),
            Field::new("folder", "In the folder", folder.to_string_lossy()),
            Field::new("covered", "Undo covers", listed(&coverage.folders)),
            Field::new("left_out", "But not", listed(&coverage.left_out)),
            Field::new("largest_file", "Nor files over", format!("{} MB", coverage.largest_file >> 20)),
            Field::new("not_covered", "Nor", NOT_COVERED),
        ];
        let subject = self.task.engine.subject_of(line);
        let title = format!("Run outside the sandbox: {subject}");
        let summary =
            ActionSummary { subject: Some(subject), can_undo: true, ..ActionSummary::of(&action, title) };
        Intent::new(action, summary, CardContent::of(Part { fields, exact: shown.into(), ..Part::default() }))
    }

    async fn see_through(self: Arc<Self>, admitted: Admitted, run: OutsideRun) -> String {
        // Stop waits for this, and so until the processes are gone.
        let alive = self.task.count(|progress| &mut progress.sending);
        let mut running = Running::default();
        self.door
            .perform(admitted, async |attempt| {
                if !attempt.is_for(&run.digest()) {
                    return (Outcome::NotSent, "the permit is for another command".into());
                }
                match self.snapshot_and_run(&run, &mut running).await {
                    Ok(status) => (Outcome::Accepted, status),
                    Err(why) => (Outcome::NotSent, format!("it did not run, because {why}")),
                }
            })
            .await;
        if let Some(command) = &mut running.command {
            command.end().await;
        }
        drop(alive);
        if let Some((mut snapshots, recording)) = running.snapshot
            && let Err(error) = block_in_place(|| snapshots.finish(recording))
        {
            self.task.tell(format!(
                "What the command changed is not recorded yet, so it cannot be undone: {error}."
            ));
        }
        running.printed
    }

    #[expect(clippy::disallowed_methods, reason = "the executor of outside commands")]
    async fn snapshot_and_run<'a>(
        &'a self,
        run: &OutsideRun,
        running: &mut Running<'a>,
    ) -> Result<String, String> {
        // One at a time over all tasks, or nobody could tell whose change was whose.
        let mut snapshots = self.task.engine.undoing.snapshots.lock().await;
        let mut progress = |done: usize, total| {
            if total > NEWS_EVERY && done.is_multiple_of(NEWS_EVERY) {
                let text = format!("Saving a snapshot first: {done} of {total} files");
                self.task.engine.publish(Update::Output { task: self.task.id.clone(), text });
            }
            if self.task.ended.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let recording =
            block_in_place(|| snapshots.begin(self.task.id.as_str(), run.coverage.clone(), &mut progress));
        let recording = recording.map_err(|error| format!("the snapshot failed: {error}"))?;
        let (pulse, trail_file) = (recording.pulse(), recording.trail_file());
        running.snapshot = Some((snapshots, recording));
        if self.task.ended.is_cancelled() {
            return Err("the task has ended".into());
        }

        let limits = self.task.engine.settings.read().sandbox;
        let started = OutsideCommand::start(
            &run.line,
            &run.folder,
            self.task.engine.owners_environment(),
            limits,
            trail_file,
        )
        .await;
        let (command, mut output) = started.map_err(|error| format!("it could not be started: {error}"))?;
        let command = running.command.insert(command);
        let (to, printed) = mpsc::channel(1);
        let follow = async {
            let (to, ended) = (to, async {
                tokio::select! {
                    report = command.ended() => report.ending,
                    () = self.task.works_for(Duration::from_secs(limits.seconds.into())) => Ending::Over(Limit::Time),
                    never = beat(pulse) => never,
                }
            });
            output.follow(ended, &to).await
        };
        let (ending, printed) = tokio::join!(follow, self.gather_output(printed));
        running.printed = printed;
        let mut status = match ending {
            Ending::Exited(status) => format!("exit status {status}"),
            Ending::Signalled(signal) => format!("ended by signal {signal}"),
            Ending::Over(limit) => format!("killed, because it {}", limits.explain(limit)),
        };
        let report = command.end().await;
        if report.left_processes && !matches!(ending, Ending::Over(_)) {
            status += "; what it left running in the background was ended";
        }
        if let Some(program) = report.held_back {
            status += &format!(
                "; {program} ran without its raised rights, because the command was tracked for undo. If that made \
                 it fail, run the line again with `# needs {program}` at its end"
            );
        }
        Ok(status)
    }
}

impl Engine {
    /// The server's own, without the keys that tapfirst uses. A card for `git status` must not run an agent's `git`.
    pub(crate) fn owners_environment(&self) -> Vec<(OsString, OsString)> {
        let keys = Provider::ALL.into_iter().filter_map(Provider::key_variable);
        let withheld: Vec<&str> = keys.chain(WITHHELD.iter().copied()).collect();
        let is_passed_on = |(name, value): &(OsString, OsString)| {
            !withheld.iter().any(|withheld| name == withheld)
                && !self.store.mask().shows_in(&value.to_string_lossy())
        };
        let search_path = ("PATH".into(), self.own_search_path());
        env::vars_os().filter(|(name, _)| name != "PATH").filter(is_passed_on).chain([search_path]).collect()
    }
}

async fn beat(pulse: Pulse) -> Ending {
    loop {
        tokio::time::sleep(PULSE_EVERY).await;
        pulse.beat();
    }
}
