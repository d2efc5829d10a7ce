//! A secret that stays in the owner's password manager, and the command of theirs that prints it.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group};
use secrecy::{ExposeSecret, SecretString, zeroize::Zeroizing};
use tapfirst_classify::Field;
use tapfirst_store::{Holds, Secret, StoreError};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::Command,
    task::block_in_place,
    time::{sleep, timeout},
};

use super::check_password;
use crate::{
    Engine, EngineError,
    computer::{SYSTEM_PATH, is_program},
};

/// Enough for the owner to unlock the vault in a window of its own.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// A helper that the command leaves running, as GnuPG does, may keep its output open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);
const MOST_OUTPUT: usize = 64 << 10;
const LONGEST_COMMAND: usize = 1_000;
const MOST_LINKS: usize = 40;
const SHELL_WORDS: [&str; 7] = ["|", "||", "&&", ";", ">", "<", "2>/dev/null"];
const VAULT_WORDS: &str = include_str!("../../data/vault-words.txt");

/// Agents read these, so none quotes what the command printed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoValue {
    #[error("a command is one line of at most {LONGEST_COMMAND} bytes, with its quotation marks closed")]
    Unreadable,
    #[error(
        "the command runs without a shell, and only the first line that it prints is used; leave out {0}, or \
         put the pipeline in a script"
    )]
    NeedsShell(String),
    #[error(
        "{0} is not a program on the server's PATH, outside the folders that agents work in; give its full path"
    )]
    NoProgram(String),
    #[error(
        "the command would use {0:?}, where agents can write; keep it in a folder that no agent works in"
    )]
    Writable(PathBuf),
    #[error("the password manager could not be started ({0}); check that its command works in a terminal")]
    NotStarted(io::Error),
    #[error(
        "the password manager is locked or signed out; unlock it. If that sets a variable, such as BW_SESSION, \
         start tapfirst again from that terminal"
    )]
    Locked,
    #[error("the password manager has no such entry; correct the secret's command")]
    Missing,
    #[error("the password manager has several such entries; name one in the secret's command")]
    Several,
    #[error("the password manager gave no answer in {} seconds; it may be locked, so unlock it", .0.as_secs())]
    TimedOut(Duration),
    #[error("the password manager's command failed ({0}); run it in a terminal to see why")]
    Failed(ExitStatus),
    #[error("the first line that the password manager printed is of no use: {0}")]
    Unfit(String),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Engine {
    /// The password or key. Call it only after the owner's tap, since it may run their command.
    pub(crate) async fn password_of(&self, secret: &Secret) -> Result<SecretString, NoValue> {
        if secret.command.is_none() {
            return Ok(self.store.password(secret)?);
        }
        let value = self.ask_manager(secret, Holds::Command).await?;
        check_password(value.expose_secret(), secret.key.is_some()).map_err(NoValue::Unfit)?;
        block_in_place(|| self.store.keep_masked(secret, &value))?;
        Ok(value)
    }

    /// As [`Self::password_of`], for a secret whose codes come from a command.
    pub(crate) async fn code_of(&self, secret: &Secret) -> Result<SecretString, NoValue> {
        let code = self.ask_manager(secret, Holds::CodeCommand).await?.expose_secret().replace(' ', "");
        if !(4..=10).contains(&code.len()) || !code.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(NoValue::Unfit("a one-time code is 4 to 10 digits or letters".into()));
        }
        Ok(code.into())
    }

    async fn ask_manager(&self, secret: &Secret, which: Holds) -> Result<SecretString, NoValue> {
        let line = self.store.command(secret, which)?;
        first_line_of(block_in_place(|| self.owners_command(line.expose_secret()))?, TIME_LIMIT).await
    }

    /// Checked when it is saved and each time that it runs: an agent may have been given its folder since.
    pub(super) fn owners_command(&self, line: &str) -> Result<Command, NoValue> {
        let is_line = line.len() <= LONGEST_COMMAND && !line.contains(char::is_control);
        let words = shlex::split(line).filter(|_| is_line).ok_or(NoValue::Unreadable)?;
        if let Some(word) = words.iter().find(|word| SHELL_WORDS.contains(&word.as_str())) {
            return Err(NoValue::NeedsShell(word.clone()));
        }
        let home = env::home_dir().filter(|home| home.is_dir()).unwrap_or_else(|| "/".into());
        let expanded = |word: &String| word.strip_prefix("~/").map_or(word.into(), |rest| home.join(rest));
        let (name, arguments) = words.split_first().ok_or(NoValue::Unreadable)?;
        let arguments: Vec<PathBuf> = arguments.iter().map(expanded).collect();

        let writable = self.ever_writable()?;
        let is_writable = |path: &PathBuf| leads_into(path, &writable, MOST_LINKS);
        let folders: Vec<_> =
            env::split_paths(&self.own_search_path()).filter(|it| !is_writable(it)).collect();
        let places = match name.contains('/') {
            true => vec![home.join(expanded(name))],
            false => folders.iter().map(|folder| folder.join(name)).collect(),
        };
        let program = places.into_iter().find(|path| is_program(path));
        let program = program.ok_or_else(|| NoValue::NoProgram(name.clone()))?;
        // A script is as good as a program, and `node` also takes its folder. An entry's name may look like a
        // relative path, but then no such file exists.
        let files = arguments.iter().filter(|word| word.is_absolute() || home.join(word).is_file());
        let files = files.map(|word| home.join(word));
        if let Some(path) =
            [program.clone()].into_iter().chain(interpreter_of(&program)).chain(files).find(is_writable)
        {
            return Err(NoValue::Writable(path));
        }

        let is_harmless = |(name, value): &(OsString, OsString)| {
            // With GPG_TTY, the passphrase would be asked for in a terminal that is in use for something else.
            name != "GPG_TTY" && !env::split_paths(value).any(|path| path.is_absolute() && is_writable(&path))
        };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(home).env_clear();
        command.envs(self.owners_environment().into_iter().filter(is_harmless));
        let search_path = env::join_paths(folders).ok().filter(|all| !all.is_empty());
        command
            .env("PATH", search_path.unwrap_or_else(|| SYSTEM_PATH.into()))
            .env("BW_NOINTERACTION", "true");
        Ok(command)
    }
}

/// For a card: what a yes would run.
pub(crate) fn commands_of(secret: &Secret) -> impl Iterator<Item = Field> {
    let password = secret.command.iter().map(|line| Field::new("password_command", "A yes runs", line));
    password
        .chain(secret.code_command.iter().map(|line| Field::new("code_command", "And for the code", line)))
}

fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(start.strip_prefix(b"#!")?).split_whitespace().next()?.into())
}

/// Whether the path is in one of the folders, or goes by a link that is.
fn leads_into(path: &Path, folders: &[PathBuf], links_left: usize) -> bool {
    path.ancestors().any(|step| {
        let real = step.canonicalize().unwrap_or_else(|_| step.into());
        let target = fs::read_link(step).ok().zip(step.parent()).map(|(target, parent)| {
            parent
                .join(target)
                .join(path.strip_prefix(step).unwrap_or(path))
                .components()
                .collect::<PathBuf>()
        });
        folders.iter().any(|folder| real.starts_with(folder))
            || target.is_some_and(|target| links_left == 0 || leads_into(&target, folders, links_left - 1))
    })
}

/// Ends the command and its children unless it has ended by itself, also when the task is stopped.
struct Running(Option<Pid>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.map(|group| kill_process_group(group, Signal::KILL));
    }
}

async fn first_line_of(mut command: Command, limit: Duration) -> Result<SecretString, NoValue> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().map_err(NoValue::NotStarted)?;
    let mut running = Running(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    let (mut printed, mut complaints) = (Zeroizing::new(Vec::new()), Zeroizing::new(Vec::new()));
    let (output, errors) = (child.stdout.take(), child.stderr.take());
    let ended = async {
        let reading = async { tokio::join!(read(output, &mut printed), read(errors, &mut complaints)) };
        tokio::select! {
            biased;
            _ = reading => {}
            _ = async { (child.wait().await, sleep(LAST_OUTPUT).await) } => {}
        }
        child.wait().await
    };
    let status =
        timeout(limit, ended).await.map_err(|_| NoValue::TimedOut(limit))?.map_err(NoValue::NotStarted)?;
    running.0 = None;
    let line = printed.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    if status.success() && !line.is_empty() {
        return str::from_utf8(line)
            .map(Into::into)
            .map_err(|_| NoValue::Unfit("it is not UTF-8 text".into()));
    }
    Err(match meaning_of(&String::from_utf8_lossy(&complaints).to_lowercase()) {
        Some("locked") => NoValue::Locked,
        Some("several") => NoValue::Several,
        Some(_) => NoValue::Missing,
        None if status.success() => NoValue::Unfit("it is empty".into()),
        None => NoValue::Failed(status),
    })
}

/// Keeps the start, and lets the rest run out.
async fn read(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> Option<()> {
    let (mut pipe, mut piece) = (pipe?, Zeroizing::new([0; 4096]));
    loop {
        let length = pipe.read(&mut *piece).await.ok().filter(|length| *length > 0)?;
        kept.extend(piece.iter().take(length.min(MOST_OUTPUT - kept.len())));
    }
}

fn meaning_of(complaint: &str) -> Option<&'static str> {
    let mut lines =
        VAULT_WORDS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "));
    // A shell's "command not found" is about no entry.
    let complaint = complaint.replace("command not found", "");
    lines
        .find(|(_, words)| words.split(", ").any(|word| complaint.contains(word)))
        .map(|(meaning, _)| meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Here, because from outside the limit would take a minute.
    #[tokio::test]
    async fn a_command_that_outlasts_its_limit_is_ended_with_its_children() {
        let folder = tempfile::tempdir().unwrap();
        let lock = File::create(folder.path().join("lock")).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "exec 3<lock; flock 3; echo early; sleep 600 & wait"]).current_dir(&folder);
        let problem = first_line_of(command, Duration::from_secs(1)).await.unwrap_err();
        assert!(matches!(problem, NoValue::TimedOut(_)), "{problem}");
        lock.lock().unwrap();
    }
}
