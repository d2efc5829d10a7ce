//! The tools that work in the sandbox: commands, and files.

use std::{
    fmt::Write as _,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Deserialize;
use tapfirst_computer::{EntryKind, Files};
use tapfirst_gate::Digest;
use tapfirst_model::Picture;
use tokio_util::sync::CancellationToken;

use super::{
    ToolError, ToolOutput,
    pdf::{Excerpt, excerpt_of},
};
use crate::computer::{Computer, SandboxUse};

/// Linux takes no longer argument.
const LONGEST_COMMAND: usize = 128 * 1024 - 1;
const LONGEST_RESULT: usize = 24_000;
const LONGEST_LINE: usize = 4_000;
const LONGEST_MATCH: usize = 200;
/// For editing, searching and pictures, which need all of a file at once.
const LARGEST_FILE: u64 = 4 << 20;
const LONGEST_JOB: Duration = Duration::from_secs(20);
const NOT_SEARCHED: &[&str] = &[".cache", ".git", "__pycache__", "node_modules"];
const PICTURES: &[(&[u8], &str)] = &[(b"\x89PNG", "image/png"), (b"\xff\xd8\xff", "image/jpeg")];

#[derive(Debug, Deserialize)]
pub(super) struct RunCommand {
    pub command: String,
    #[serde(default)]
    outside: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct FileCall<Job> {
    #[serde(default = "own_folder")]
    pub path: String,
    #[serde(flatten)]
    job: Job,
}

fn own_folder() -> String {
    ".".into()
}

pub(super) trait FileJob: Send + Sync {
    const TOOL: &'static str;
    const TITLE: &'static str;

    /// What a card shows besides the path.
    fn details(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn run(&self, files: &Files, path: &Path, patience: &Patience) -> io::Result<ToolOutput>;
}

/// Ends a long job early, and any job at Stop.
pub(super) struct Patience(Instant, CancellationToken);

impl Patience {
    fn is_over(&self) -> bool {
        self.0.elapsed() > LONGEST_JOB || self.1.is_cancelled()
    }
}

pub(super) async fn run_command(computer: &Arc<Computer>, call: RunCommand) -> Result<ToolOutput, ToolError> {
    let RunCommand { command, outside } = call;
    if command.trim().is_empty() || command.contains('\0') || command.len() > LONGEST_COMMAND {
        return Err(ToolError::Mistake(
            "A command is text of up to 128 kB, with no NUL. Put a longer script in a file.".into(),
        ));
    }
    Ok(if outside { computer.run_outside(command).await? } else { computer.run_in_sandbox(&command).await? }
        .into())
}

pub(super) async fn use_file(
    computer: &Computer,
    call: FileCall<impl FileJob>,
) -> Result<ToolOutput, ToolError> {
    let ended = computer.task.ended.clone();
    call.perform(computer, |files, path| call.job.run(files, path, &Patience(Instant::now(), ended))).await
}

pub(super) async fn read_pdf(computer: &Computer, call: FileCall<ReadFile>) -> Result<ToolOutput, ToolError> {
    let file = call.perform(computer, Files::read).await?;
    Ok(excerpt_of(&computer.task, file, &call.path, Excerpt::FromLine(call.job.line.unwrap_or(1)))
        .await?
        .into())
}

/// Writes another tool's result just as `write_file` would, and returns where it is.
pub(super) async fn save_file(computer: &Computer, path: &str, bytes: Vec<u8>) -> Result<PathBuf, ToolError> {
    let call = FileCall { path: path.into(), job: SaveFile(bytes) };
    use_file(computer, call).await?;
    Ok(if path.starts_with("~/") { path.into() } else { computer.starting_folder().join(path) })
}

impl<Job: FileJob> FileCall<Job> {
    async fn perform<T: Send>(
        &self,
        computer: &Computer,
        run: impl FnOnce(&Files, &Path) -> io::Result<T> + Send,
    ) -> Result<T, ToolError> {
        let command = format!("{} {}", Job::TOOL, shlex::try_quote(&self.path).unwrap_or_default());
        let details = self.job.details();
        let digest = Digest::of(details.iter().map(|(_, value)| *value).chain([&*command]));
        let usage = SandboxUse { title: Job::TITLE, tool: Job::TOOL, command: &command, details, digest };
        let _attempt = computer.admit(usage).await?;
        computer.with_files(self.path.as_ref(), run).await.map_err(ToolError::Mistake)
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct ReadFile {
    line: Option<usize>,
}

impl FileJob for ReadFile {
    const TOOL: &'static str = "read_file";
    const TITLE: &'static str = "Read a file";

    fn run(&self, files: &Files, path: &Path, patience: &Patience) -> io::Result<ToolOutput> {
        let mut file = BufReader::new(files.read(path)?);
        let start = file.fill_buf()?;
        if let Some((_, mime)) = PICTURES.iter().find(|(mark, _)| start.starts_with(mark)) {
            let picture = Some(Picture { mime: (*mime).into(), bytes: whole(file)? });
            return Ok(ToolOutput { picture, ..String::from("The picture.").into() });
        } else if start.contains(&0) {
            return Err(io::Error::other("it is not text; use a command to look into it"));
        }
        let (mut text, first) = (String::new(), self.line.unwrap_or(1));
        for number in 1.. {
            let mut line = Vec::new();
            if file.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? == 0 {
                break;
            } else if text.len() + line.len() > LONGEST_RESULT || patience.is_over() {
                write!(text, "[There is more: read on with line {number}.]").ok();
                break;
            }
            if !line.ends_with(b"\n") && file.by_ref().take(LARGEST_FILE).skip_until(b'\n')? > 0 {
                line.extend(b"[The rest of this long line is left out.]\n");
            }
            if number >= first {
                text += &String::from_utf8_lossy(&line);
            }
        }
        Ok(or_else(text, if first > 1 { "The file is not that long." } else { "The file is empty." }))
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct WriteFile {
    content: String,
}

impl FileJob for WriteFile {
    const TOOL: &'static str = "write_file";
    const TITLE: &'static str = "Write a file";

    fn details(&self) -> Vec<(&str, &str)> {
        vec![("Content", &self.content)]
    }

    fn run(&self, files: &Files, path: &Path, _: &Patience) -> io::Result<ToolOutput> {
        files.create(path)?.write_all(self.content.as_bytes())?;
        Ok(format!("Wrote {} bytes.", self.content.len()).into())
    }
}

struct SaveFile(Vec<u8>);

impl FileJob for SaveFile {
    const TOOL: &'static str = WriteFile::TOOL;
    const TITLE: &'static str = WriteFile::TITLE;

    fn run(&self, files: &Files, path: &Path, _: &Patience) -> io::Result<ToolOutput> {
        files.create(path)?.write_all(&self.0).map(|()| ToolOutput::default())
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct EditFile {
    old: String,
    new: String,
}

impl FileJob for EditFile {
    const TOOL: &'static str = "edit_file";
    const TITLE: &'static str = "Edit a file";

    fn details(&self) -> Vec<(&str, &str)> {
        vec![("Replace", &self.old), ("With", &self.new)]
    }

    fn run(&self, files: &Files, path: &Path, _: &Patience) -> io::Result<ToolOutput> {
        let mut file = files.edit(path)?;
        let text = String::from_utf8(whole(&file)?).map_err(|_| io::Error::other("it is not UTF-8 text"))?;
        // A model writes plain line ends, whatever the file has.
        let is_from_windows =
            text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
        let [old, new] = [&self.old, &self.new].map(|part| {
            if is_from_windows { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.clone() }
        });
        let edited = match text.matches(&old).count() {
            1 => text.replacen(&old, &new, 1),
            0 => return Err(io::Error::other("the old text is not in it; read the file again")),
            times => {
                return Err(io::Error::other(format!(
                    "the old text is in it {times} times; give more of it"
                )));
            }
        };
        file.rewind()?;
        file.write_all(edited.as_bytes())?;
        file.set_len(edited.len() as u64)?;
        Ok(String::from("Edited.").into())
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct ListFiles {}

impl FileJob for ListFiles {
    const TOOL: &'static str = "list_files";
    const TITLE: &'static str = "List a folder";

    fn run(&self, files: &Files, path: &Path, _: &Patience) -> io::Result<ToolOutput> {
        let (entries, mut text) = (files.list(path)?, String::new());
        for (position, entry) in entries.iter().enumerate() {
            let name = entry.name.display();
            if text.len() > LONGEST_RESULT {
                write!(text, "[And {} more. Use search_files.]", entries.len() - position).ok();
                break;
            }
            text += &match entry.kind {
                EntryKind::Folder => format!("{name}/\n"),
                EntryKind::File => format!("{name} ({} bytes)\n", entry.size),
                EntryKind::Link => format!("{name} (link)\n"),
                EntryKind::Other => format!("{name}\n"),
            };
        }
        Ok(or_else(text, "The folder is empty."))
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct SearchFiles {
    #[serde(default)]
    text: String,
    #[serde(default)]
    name: String,
}

impl FileJob for SearchFiles {
    const TOOL: &'static str = "search_files";
    const TITLE: &'static str = "Search files";

    fn details(&self) -> Vec<(&str, &str)> {
        vec![("Text", &self.text), ("Name", &self.name)]
    }

    fn run(&self, files: &Files, path: &Path, patience: &Patience) -> io::Result<ToolOutput> {
        // Models write *.pdf for a name that holds .pdf.
        let (wanted, name) = (self.text.to_lowercase(), self.name.trim_matches('*').to_lowercase());
        let kind = if files.read(path).is_ok() {
            EntryKind::File
        } else {
            files.list(path).map(|_| EntryKind::Folder)?
        };
        let (mut pending, mut found) = (vec![(PathBuf::from(path), kind)], String::new());
        while let Some((path, kind)) = pending.pop() {
            if found.len() > LONGEST_RESULT || patience.is_over() {
                found += "[Stopped early. Search a smaller folder, or for more exact words.]";
                break;
            }
            let is_named =
                path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().contains(&name);
            match kind {
                EntryKind::Folder => {
                    let entries = files.list(&path).unwrap_or_default().into_iter().rev();
                    let entries =
                        entries.filter(|entry| !NOT_SEARCHED.iter().any(|name| entry.name == *name));
                    pending.extend(entries.map(|entry| (path.join(entry.name), entry.kind)));
                }
                EntryKind::File if is_named && wanted.is_empty() => found += &format!("{}\n", path.display()),
                EntryKind::File if is_named => add_matches(files, &path, &wanted, &mut found),
                _ => {}
            }
        }
        Ok(or_else(found, "Nothing was found."))
    }
}

fn add_matches(files: &Files, path: &Path, wanted: &str, found: &mut String) {
    let Some(bytes) = files.read(path).and_then(whole).ok().filter(|bytes| !bytes.contains(&0)) else {
        return;
    };
    for (number, line) in (1..).zip(String::from_utf8_lossy(&bytes).lines()) {
        if found.len() <= LONGEST_RESULT && line.to_lowercase().contains(wanted) {
            writeln!(found, "{}:{number}: {:.LONGEST_MATCH$}", path.display(), line.trim()).ok();
        }
    }
}

fn whole(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
        return Err(io::Error::other("it is over 4 MB; use a command"));
    }
    Ok(bytes)
}

fn or_else(text: String, if_empty: &str) -> ToolOutput {
    if text.is_empty() { String::from(if_empty).into() } else { text.into() }
}
