//! An installation of its own for each test, and the ways in which an owner reaches it.

use std::{
    fs::File,
    io::{Read, Write},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use futures_util::StreamExt;
use reqwest::{Method, RequestBuilder, Response};
use rustix::{
    process::{Pid, Signal, kill_process},
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
};
use serde_json::{Value, json};
use sse_stream::SseStream;
use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_secs(120);

/// Its server is ended when it is dropped.
pub struct Installation {
    pub folder: TempDir,
    pub home: PathBuf,
    pub variables: Vec<(&'static str, String)>,
}

pub struct Finished {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

/// A command that is still going. In a terminal, `out` has all that it prints.
pub struct Running {
    child: Child,
    input: Option<Box<dyn Write + Send>>,
    out: Transcript,
    err: Transcript,
}

struct Transcript {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: thread::JoinHandle<()>,
}

/// A signed-in browser, or anything else with a token.
pub struct Device {
    pub url: String,
    pub token: String,
}

impl Installation {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { home: folder.path().join("data"), folder, variables: Vec::new() }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// With nothing of the test's environment but the way to find programs.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tapfirst"));
        let inherited = std::env::vars().filter(|(name, _)| name == "PATH" || name == "TAPFIRST_CHROMIUM");
        command.env_clear().envs(inherited).envs(self.variables.clone());
        command.env("TAPFIRST_HOME", &self.home).env("HOME", self.folder.path()).args(arguments);
        command
    }

    /// As a script would.
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running::piped(self.command(arguments))
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.spawn(arguments).finish()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat()).ok()).unwrap()
    }

    pub fn list(&self, arguments: &[&str]) -> Vec<Value> {
        self.json(arguments).as_array().unwrap().clone()
    }

    /// As the owner would, at a keyboard.
    pub fn in_terminal(&self, arguments: &[&str]) -> Running {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let outer = File::from(openpt(flags).unwrap());
        unlockpt(&outer).unwrap();
        let inner = || ioctl_tiocgptpeer(&outer, flags).unwrap();
        let mut command = self.command(arguments);
        let child =
            command.env("NO_COLOR", "1").stdin(inner()).stdout(inner()).stderr(inner()).spawn().unwrap();
        let (out, err) = (Transcript::of(outer.try_clone().unwrap()), Transcript::of(std::io::empty()));
        Running { child, input: Some(Box::new(outer)), out, err }
    }

    /// What a command that must succeed prints in a terminal.
    pub fn as_owner(&self, arguments: &[&str]) -> String {
        self.in_terminal(arguments).finish().ok()
    }

    pub fn wait_for_card(&self) -> Value {
        eventually("a card", || self.list(&["cards"]).pop())
    }

    pub fn wait_for_state(&self, state: &str) -> Value {
        eventually(state, || self.list(&["tasks"]).into_iter().next().filter(|task| task["state"] == state))
    }

    /// The web app's address, and a sign-in code for it.
    pub fn link(&self) -> (String, String) {
        let link: Value = serde_json::from_str(&self.as_owner(&["device", "pair", "--json"])).unwrap();
        let (url, code) = text(&link["url"]).split_once("/#sign-in=").unwrap();
        (url.into(), code.into())
    }

    pub async fn sign_in(&self) -> Device {
        let (url, code) = self.link();
        let request =
            client().post(format!("{url}/api/sign-in")).json(&json!({"code": code, "name": "Test browser"}));
        let reply: Value = request.send().await.unwrap().error_for_status().unwrap().json().await.unwrap();
        Device { url, token: text(&reply["token"]).into() }
    }

    /// The default agent's token for `/mcp`.
    pub fn agent_token(&self) -> Device {
        let made: Value = serde_json::from_str(&self.as_owner(&["token", "add", "--json"])).unwrap();
        Device {
            url: text(&made["url"]).strip_suffix("/mcp").unwrap().into(),
            token: text(&made["token"]).into(),
        }
    }

    /// Whether the database or the log holds these bytes.
    pub fn has_on_disk(&self, secret: &str) -> bool {
        let files =
            std::fs::read_dir(&self.home).unwrap().filter_map(|file| std::fs::read(file.ok()?.path()).ok());
        files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(secret))
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        self.command(&["quit"]).output().ok();
    }
}

impl Finished {
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.status.success(), "{}\n{}\n{}", self.status, self.out, self.err);
        self.out
    }

    /// It failed in an orderly way, and said this.
    #[track_caller]
    pub fn refused(self, words: &str) {
        let said = self.out + &self.err;
        assert!(matches!(self.status.code(), Some(1 | 2)) && said.contains(words), "{}\n{said}", self.status);
    }
}

impl Running {
    pub fn piped(mut command: Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (out, err) =
            (Transcript::of(child.stdout.take().unwrap()), Transcript::of(child.stderr.take().unwrap()));
        Self { input: Some(Box::new(child.stdin.take().unwrap())), child, out, err }
    }

    pub fn write(&mut self, text: &str) {
        self.input.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn printed(&self) -> String {
        self.out.text() + &self.err.text()
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) -> String {
        self.wait_for_nth(1, words)
    }

    #[track_caller]
    pub fn wait_for_nth(&self, times: usize, words: &str) -> String {
        let has_come = || self.printed().matches(words).count() >= times;
        within_patience(|| (has_come() || self.is_silent()).then_some(()));
        assert!(has_come(), "{words:?} never came in:\n{}", self.printed());
        self.printed()
    }

    fn is_silent(&self) -> bool {
        self.out.reader.is_finished() && self.err.reader.is_finished()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Closes its input, and waits for it to end and for its output to close.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        self.input = None;
        self.wait()
    }

    #[track_caller]
    pub fn wait(mut self) -> Finished {
        let ended = || self.child.try_wait().unwrap().filter(|_| self.is_silent());
        let status = within_patience(ended).unwrap_or_else(|| panic!("it never ended:\n{}", self.printed()));
        Finished { status, out: self.out.text(), err: self.err.text() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Transcript {
    fn of(mut source: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let kept = bytes.clone();
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = source.read(&mut buffer) {
                kept.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).replace("\r\n", "\n")
    }
}

impl Device {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        client().request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    pub async fn send(&self, method: Method, path: &str, body: Value) -> Response {
        self.request(method, path).json(&body).send().await.unwrap()
    }

    pub async fn status(&self, path: &str) -> u16 {
        self.request(Method::GET, path).send().await.unwrap().status().as_u16()
    }

    pub async fn get(&self, path: &str) -> Value {
        let response = self.request(Method::GET, path).send().await.unwrap();
        response.error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn events(&self) -> Events {
        Events::of(self.request(Method::GET, "/api/events").send().await.unwrap())
    }
}

/// The JSON in a response's server-sent events.
pub struct Events(SseStream<reqwest::Body>);

impl Events {
    pub fn of(response: Response) -> Self {
        Self(SseStream::new(response.error_for_status().unwrap().into()))
    }

    /// `None` when the stream has ended.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let event = tokio::time::timeout(PATIENCE, self.0.next()).await.expect("no event came")?.ok()?;
            if let Some(data) = event.data.filter(|data| !data.is_empty()) {
                return Some(serde_json::from_str(&data).unwrap());
            }
        }
    }

    pub async fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            let event = self.next().await.expect("the stream ended");
            if fits(&event) {
                return event;
            }
        }
    }
}

/// For plain HTTP on loopback.
pub fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().no_gzip().tls_certs_only([]).build().unwrap()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub fn eventually<T>(what: &str, attempt: impl FnMut() -> Option<T>) -> T {
    within_patience(attempt).unwrap_or_else(|| panic!("waited in vain for {what}"))
}

fn within_patience<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(2));
    while start.elapsed() < PATIENCE {
        if let Some(found) = attempt() {
            return Some(found);
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(100));
    }
    None
}
