//! Finding, starting and ending the Chromium process.

use std::{
    env,
    ffi::OsString,
    fs::{self, File, TryLockError},
    io,
    net::SocketAddr,
    os::{
        fd::OwnedFd,
        unix::{
            fs::{DirBuilderExt, PermissionsExt},
            net,
        },
    },
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use rustix::process::{Pid, Signal, geteuid, kill_process, kill_process_group};
use serde_json::Value;
use tapfirst_secrets::Mask;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixStream,
    process::{Child, ChildStderr, ChildStdin, Command},
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};

use crate::{
    downloads::DownloadLimits,
    error::{BrowserError, Result},
    language::{accept_languages, locale},
};

const PROGRAMS: [&str; 4] = ["chromium", "google-chrome", "google-chrome-stable", "chromium-browser"];
const FLAGS: &str = include_str!("../chromium-flags.txt");
/// Restoring the last session is what makes session cookies last. The tabs themselves are never saved.
const PREFERENCES: &str = include_str!("../chromium-preferences.json");
const LEFTOVERS: [&str; 3] = ["SingletonLock", "SingletonSocket", "SingletonCookie"];
/// Folders where Chromium would keep what tabs showed and sent, a password included. An empty file stands
/// in the place of each, and Chromium keeps these things in memory.
const NEVER_WRITTEN: [&str; 2] = ["Sessions", "Sessions_Encrypted"];
/// Databases of every address that had an icon, and of `sessionStorage`. A folder stands in the place of a file
/// that each needs. With a file in the place of its folder, the second would freeze pages while it tries again.
const BLOCKED_DATABASES: [(&str, &str); 2] = [("Favicons", ""), ("Session Storage", "CURRENT/blocked")];
/// No keys, and no way to the owner's display or desktop bus.
const INHERITED: [&str; 9] =
    ["PATH", "HOME", "TZ", "LANG", "LC_", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH", "CHROME_"];
/// Moves standard input to the descriptors that Chromium speaks on, and standard output to its input.
const WITH_PIPE: &str = r#"exec "$@" 3<&0 4<&0 <&1 >/dev/null"#;
pub(crate) const EXIT_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Launch {
    pub executable: PathBuf,
    pub profile: PathBuf,
    pub downloads: PathBuf,
    pub download_limits: DownloadLimits,
    pub proxy: SocketAddr,
    /// The Base64 SHA-256 of the public key that signs the proxy's certificates, if it speaks TLS.
    pub spki: Option<String>,
    /// The owner's, best first, as in `nl-BE`. With none, Chromium asks for its own.
    pub languages: Vec<String>,
    /// What no observation or picture may show. It also learns what the owner types into password fields.
    pub mask: Mask,
}

/// The program named by `TAPFIRST_CHROMIUM`, or else the first Chromium in these folders, given as in `PATH`.
pub fn find_chromium(folders: &std::ffi::OsStr) -> Result<PathBuf> {
    let runs =
        |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    let on_path = |name: &Path| env::split_paths(folders).map(|folder| folder.join(name)).find(runs);
    match env::var_os("TAPFIRST_CHROMIUM").filter(|given| !given.is_empty()).map(PathBuf::from) {
        Some(given) => {
            let here = std::path::absolute(&given).ok().filter(runs);
            here.or_else(|| on_path(&given)).ok_or(BrowserError::NotAProgram(given))
        }
        None => {
            let found = PROGRAMS.iter().filter_map(|name| on_path(Path::new(name)));
            // A snap may not write to a hidden folder, which is where profiles are by default.
            found.min_by_key(|path| path.starts_with("/snap")).ok_or(BrowserError::NotInstalled)
        }
    }
}

pub(crate) struct Process {
    child: Child,
    group: Option<Pid>,
    /// Ends when the last of Chromium's processes has closed its standard error.
    last_words: JoinHandle<String>,
}

impl Process {
    /// Chromium exits when the pipe closes, so it cannot outlive this process.
    pub async fn start(launch: &Launch) -> Result<(Self, UnixStream)> {
        make_folder(&launch.profile.join("Default"))?;
        make_folder(&launch.downloads)?;
        let lock = lock_profile(&launch.profile).await?;
        prepare_profile(&launch.profile).map_err(BrowserError::file(&launch.profile))?;
        Self::with_pipe(launch, lock)
            .map_err(|error| BrowserError::Launch(format!("{}: {error}", launch.executable.display())))
    }

    fn with_pipe(launch: &Launch, lock: File) -> io::Result<(Self, UnixStream)> {
        let (ours, theirs) = pipe()?;
        let mut command = shell(WITH_PIPE, Path::new("sh"), &launch.executable);
        // Chromium carries the lock, so it lasts exactly as long as the profile is in use.
        command.args(arguments(launch)).stdout(lock).stdin(OwnedFd::from(theirs));
        Ok((Self::spawn(command)?.0, ours))
    }

    /// Also returns its standard input, if that is piped.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Option<ChildStdin>)> {
        let mut child = command.stderr(Stdio::piped()).process_group(0).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (input, last_words) = (child.stdin.take(), tokio::spawn(last_words(child.stderr.take())));
        Ok((Self { child, group, last_words }, input))
    }

    pub async fn exited(&mut self) {
        self.child.wait().await.ok();
    }

    /// Only while it has not been waited for is its id its own.
    pub fn signal(&self, signal: Signal) {
        self.child.id().and(self.group).map(|main| kill_process(main, signal));
    }

    /// Gives Chromium this long to exit by itself, kills what is left, and returns its last complaint.
    pub async fn end(mut self, grace: Duration) -> String {
        // The process that writes the cookies can outlast the main one.
        let words = timeout(grace, &mut self.last_words).await;
        if let Some(group) = self.group {
            kill_process_group(group, Signal::KILL).ok();
        }
        self.child.wait().await.ok();
        let words = if words.is_ok() { words } else { timeout(EXIT_LIMIT, self.last_words).await };
        words.ok().and_then(Result::ok).unwrap_or_default()
    }
}

/// Has the script, named `name`, run Chromium with little of this environment.
pub(crate) fn shell(script: &str, name: &Path, executable: &Path) -> Command {
    let inherited = |name: &OsString| INHERITED.iter().any(|kept| name.to_string_lossy().starts_with(kept));
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", script])
        .args([name, executable])
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| inherited(name)))
        // Chromium makes a socket there, and gives up if its path is too long.
        .envs(env::var_os("TMPDIR").filter(|folder| folder.len() < 50).map(|folder| ("TMPDIR", folder)))
        .envs(locale())
        .env("DBUS_SESSION_BUS_ADDRESS", "disabled:")
        .env("GSETTINGS_BACKEND", "memory");
    command
}

pub(crate) fn make_folder(folder: &Path) -> Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(BrowserError::file(folder))
}

fn pipe() -> io::Result<(UnixStream, net::UnixStream)> {
    let (ours, theirs) = net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs))
}

/// The first fatal line, or else the last line. Never logged, since it can quote a page.
async fn last_words(stderr: Option<ChildStderr>) -> String {
    let mut words = String::new();
    let Some(mut lines) = stderr.map(|stderr| BufReader::new(stderr).split(b'\n')) else { return words };
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        // It is given no bus, and says so whatever else is wrong.
        if !words.contains("FATAL") && !line.trim().is_empty() && !line.contains(":dbus/") {
            words = line.chars().take(500).collect();
        }
    }
    words
}

/// Those in a file of them, and those that every Chromium gets.
pub(crate) fn switches(file: &str, profile: &Path, languages: &[String]) -> Vec<OsString> {
    let (features, flags): (Vec<_>, Vec<_>) = file
        .lines()
        .filter(|line| line.starts_with("--"))
        .partition(|flag| flag.starts_with("--disable-features="));
    let features: Vec<_> = features.iter().filter_map(|flag| Some(flag.split_once('=')?.1)).collect();
    let mut folder = OsString::from("--user-data-dir=");
    folder.push(profile);
    let mut switches: Vec<OsString> = flags.into_iter().map(OsString::from).collect();
    switches.extend([folder, format!("--disable-features={}", features.join(",")).into()]);
    // Chromium's own sandbox refuses to run as root.
    switches.extend(geteuid().is_root().then(|| "--no-sandbox".into()));
    switches.extend(accept_languages(languages).map(|list| format!("--accept-lang={list}").into()));
    switches
}

fn arguments(launch: &Launch) -> Vec<OsString> {
    let mut arguments = switches(FLAGS, &launch.profile, &launch.languages);
    arguments.push(format!("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {}", launch.proxy.ip()).into());
    let proxy = launch.proxy;
    match &launch.spki {
        // By HTTP/1.1, six held requests would take every connection that a plain site gets. HTTP/2 needs TLS.
        Some(spki) => arguments.extend([
            format!("--proxy-server=http=https://{proxy};https=http://{proxy};socks=http://{proxy}").into(),
            format!("--ignore-certificate-errors-spki-list={spki}").into(),
        ]),
        None => arguments.push(format!("--proxy-server=http://{proxy}").into()),
    }
    arguments
}

/// Waits for a Chromium that is still saving the profile after its server ended.
pub(crate) async fn lock_profile(profile: &Path) -> Result<File> {
    let path = profile.join("tapfirst.lock");
    let file = File::create(&path).map_err(BrowserError::file(&path))?;
    let deadline = Instant::now() + EXIT_LIMIT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(BrowserError::file(path)(error)),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                sleep(Duration::from_millis(20)).await
            }
            Err(TryLockError::WouldBlock) => return Err(BrowserError::ProfileInUse(profile.into())),
        }
    }
}

fn prepare_profile(profile: &Path) -> io::Result<()> {
    let absent_is_fine =
        |error: io::Error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) };
    for name in LEFTOVERS {
        fs::remove_file(profile.join(name)).or_else(absent_is_fine)?;
    }
    // A Chromium that was killed leaves its unfinished downloads.
    fs::remove_dir_all(profile.join("Incoming")).or_else(absent_is_fine)?;
    fs::create_dir(profile.join("Incoming"))?;
    for name in NEVER_WRITTEN {
        let path = profile.join("Default").join(name);
        if path.is_dir() {
            fs::remove_dir_all(&path)?;
        }
        File::create(path)?;
    }
    for (name, inside) in BLOCKED_DATABASES {
        let path = profile.join("Default").join(name);
        if path.is_file() {
            fs::remove_file(&path)?;
        } else if path.is_dir() && !path.join(inside).is_dir() {
            fs::remove_dir_all(&path)?;
        }
        fs::create_dir_all(path.join(inside))?;
    }
    let path = profile.join("Default/Preferences");
    let saved = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut preferences = saved.unwrap_or_default();
    overlay(&mut preferences, serde_json::from_str(PREFERENCES)?);
    fs::write(path, preferences.to_string())
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            top.into_iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
        }
        (base, top) => *base = top,
    }
}
