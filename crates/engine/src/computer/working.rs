//! A task's working folders, and the card for a protected file in one.

use std::{
    io::{self, ErrorKind},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline, group_diff_ops};
use tapfirst_classify::{DiffLine, Field, reveal};
use tapfirst_computer::{Content, Custodian, FileChange, Programs};
use tapfirst_gate::{Action, Digest, Kind, Origin};
use tapfirst_snapshot::{Held, SnapshotError, Touch};
use tapfirst_store::{ActionSummary, Outcome, Part, Source, Void};
use tokio::runtime::Handle;

use super::{
    Computer,
    saving::{Saving, intent_to_give_up},
};
use crate::{
    EngineError,
    door::{CardContent, Door, Intent},
    error::Result,
};

/// How often a held call is checked for whether its process is still there.
const GIVING_UP_PAUSE: Duration = Duration::from_millis(200);
/// Past this a difference is still true, but coarser.
const COMPARING_TIME: Duration = Duration::from_millis(100);
const CONTEXT: usize = 3;
/// A card shows all that would be written, so more than this is refused.
const LONGEST_CARD: usize = 1 << 20;

/// What a guarded agent's task has, and no other task of that agent.
#[derive(Clone)]
pub(super) struct Workplace {
    pub folder: PathBuf,
    pub programs: Programs,
}

impl Computer {
    /// Gives this task alone a further working folder, which its commands then start in. It comes before the first.
    pub fn work_in(&self, folder: &Path, programs: Programs) -> Result<()> {
        let (engine, agent) = (&self.task.engine, &self.task.agent);
        let mut folders = engine.folders(agent)?;
        folders.written = vec![folder.into()];
        let real =
            engine.checked_folders(agent, &folders)?.written.pop().filter(|_| self.sandbox().is_none());
        let chosen = real.and_then(|folder| self.workplace.set(Workplace { folder, programs }).ok());
        chosen.ok_or_else(|| EngineError::Invalid("this task has begun in another folder".into()))
    }

    /// An agent cannot tell which folders it may change by looking at them.
    pub(super) fn tell_of(&self, working: &[PathBuf]) {
        if !working.is_empty() && self.workplace.get().is_none() && self.task.source != Source::Exec {
            let listed: Vec<_> = working.iter().map(|folder| folder.to_string_lossy()).collect();
            self.task.tell(format!("Your working folders, which you may change: {}", listed.join(", ")));
        }
    }

    pub(crate) fn starting_folder(&self) -> PathBuf {
        self.workplace
            .get()
            .map(|it| it.folder.clone())
            .unwrap_or_else(|| self.task.engine.folder_of(&self.task.agent))
    }
}

/// What a sandbox asks about its working folders.
pub(super) struct Custody {
    door: Arc<Door>,
    saving: Arc<Saving>,
    runtime: Handle,
}

impl Custody {
    pub fn of(computer: &Computer) -> Arc<Self> {
        Arc::new(Self {
            door: computer.door.clone(),
            saving: computer.saving.clone(),
            runtime: Handle::current(),
        })
    }

    /// Calls `write` if the owner says yes. `done` is what the journal then says.
    fn ask(
        &self,
        intent: Intent<'static>,
        done: &str,
        is_wanted: &(dyn Fn() -> bool + Sync),
        write: &mut dyn FnMut() -> io::Result<()>,
    ) -> io::Result<()> {
        let gives_up = async {
            while is_wanted() {
                tokio::time::sleep(GIVING_UP_PAUSE).await;
            }
            Void::CommandGaveUp
        };
        let withheld = |why: String| io::Error::new(ErrorKind::PermissionDenied, why);
        let (digest, summary) = (intent.action.digest, intent.summary.clone());
        self.runtime.block_on(async {
            let admitted = match intent.content.part.exact.len() {
                ..=LONGEST_CARD => self.door.admit(intent.until(gives_up)).await,
                _ => Err(self.door.refuse(&summary, "it is too long to show on a card")),
            };
            let admitted = admitted.map_err(|why| withheld(why.explain(&summary)))?;
            let mut written = Err(withheld("it was not written".into()));
            let perform = self.door.perform(admitted, async |attempt| {
                if attempt.is_for(&digest) {
                    written = write();
                }
                match &written {
                    Ok(()) => (Outcome::Accepted, done.into()),
                    Err(error) => (Outcome::NotSent, error.to_string()),
                }
            });
            perform.await;
            written
        })
    }
}

impl Custodian for Custody {
    fn before_change(
        &self,
        folder: &Path,
        path: &Path,
        touch: Touch,
    ) -> std::result::Result<Held, SnapshotError> {
        self.saving.before_change(folder, path, touch)
    }

    fn give_up(&self, path: &Path, why: &str, is_wanted: &(dyn Fn() -> bool + Sync)) -> io::Result<()> {
        self.ask(intent_to_give_up(path, why), "changed without a saved copy", is_wanted, &mut || {
            self.saving.give_up(path);
            Ok(())
        })
    }

    fn allow(
        &self,
        changes: &[FileChange],
        is_wanted: &(dyn Fn() -> bool + Sync),
        write: &mut dyn FnMut() -> io::Result<()>,
    ) -> io::Result<()> {
        self.ask(intent_to(changes), "written", is_wanted, write)
    }

    fn tell(&self, notice: String) {
        self.door.task.tell(reveal(&notice).into());
    }
}

fn intent_to(changes: &[FileChange]) -> Intent<'static> {
    let fields: Vec<_> = changes.iter().flat_map(fields_of).collect();
    let exact = fields.iter().map(|field| format!("{}:\n{}\n", field.label, field.value)).collect();
    let parts = |change: &FileChange| {
        let (deed, target) = match &change.after {
            Content::Absent => ("remove".into(), Path::new("")),
            Content::File { mode, .. } => (format!("file {}", mode & 0o100), Path::new("")),
            Content::Link(target) => ("link".into(), target.as_path()),
        };
        let (path, target) = (change.path.as_os_str().as_bytes(), target.as_os_str().as_bytes());
        *Digest::of([path, deed.as_bytes(), target, change.after.bytes()]).as_bytes()
    };
    let action = Action {
        origin: Origin::OwnCode,
        legible: changes.iter().all(|change| text_of(&change.after).is_some()),
        ..Action::new(Kind::File, None, Digest::of(changes.iter().map(parts)))
    };
    // What is written matters more than what goes.
    let first = changes.iter().find(|change| change.after != Content::Absent).or(changes.first());
    let subject =
        reveal(&first.map(|change| change.path.to_string_lossy()).unwrap_or_default()).replace('\n', " ");
    let title = format!("Change the protected file {subject}");
    let summary =
        ActionSummary { subject: Some(subject), can_undo: true, ..ActionSummary::of(&action, title) };
    Intent::new(action, summary, CardContent::of(Part { fields, exact, ..Part::default() }))
}

fn fields_of(FileChange { path, before, after }: &FileChange) -> Vec<Field> {
    let (name, label) = match (before, after) {
        (Content::Absent, _) => ("made", "Makes"),
        (_, Content::Absent) => ("removed", "Removes"),
        _ => ("changed", "Changes"),
    };
    let mut fields = vec![Field::new(name, label, path.to_string_lossy())];
    match (before, after) {
        (_, Content::Link(target)) => {
            fields.push(Field::new("link", "As a link to", target.to_string_lossy()))
        }
        (Content::File { mode: old, .. }, Content::File { mode, .. }) if old != mode => {
            fields.push(Field::new("mode", "Mode", format!("{old:o} → {mode:o}")));
        }
        (Content::Absent | Content::Link(_), Content::File { mode, .. }) => {
            fields.push(Field::new("mode", "Mode", format!("{mode:o}")));
        }
        _ => {}
    }
    match text_of(after) {
        None => {
            fields.push(Field::new("bytes", "Bytes, which are not text", after.bytes().len().to_string()))
        }
        Some(new) if before.bytes() != after.bytes() => {
            fields.push(difference(&String::from_utf8_lossy(before.bytes()), new));
        }
        Some(_) => {}
    }
    fields
}

fn text_of(content: &Content) -> Option<&str> {
    str::from_utf8(content.bytes()).ok()
}

/// Unlike that of a page's edit, it leaves out no changed line and no white space.
fn difference(old: &str, new: &str) -> Field {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let steps =
        capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + COMPARING_TIME));
    let mut field = Field::new("difference", "Difference", "");
    for (position, group) in group_diff_ops(steps, CONTEXT).iter().enumerate() {
        if position > 0 {
            field.diff.push(DiffLine::Gap);
            field.value += "⋮\n";
        }
        for change in group.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let text = change.value().trim_end_matches('\n');
            field.value += &format!("{} {text}\n", change.tag());
            field.diff.push(match change.tag() {
                ChangeTag::Equal => DiffLine::Same(text.into()),
                ChangeTag::Delete => DiffLine::Removed(text.into()),
                ChangeTag::Insert => DiffLine::Added(text.into()),
            });
        }
    }
    field
}
