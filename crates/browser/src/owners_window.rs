//! A normal Chromium window in which the owner signs in, with no automation attached.
//!
//! INVARIANT: no gate stands before it, so it never runs on the agent's profile. It gets a new one with a copy of
//! the cookies alone: no tab, worker, cached page or queue in a site's storage that the agent left is there.

mod jar;
mod local_data;
mod remains;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

pub use remains::{Remains, Trace};
use rustix::process::Signal;
use serde::{Deserialize, Serialize};
use tokio::{
    process::ChildStdin,
    time::{sleep, timeout},
};
use url::Url;
use utoipa::ToSchema;

use crate::{
    error::{BrowserError, Result},
    launch::{self, EXIT_LIMIT, Process},
};

const FLAGS: &str = include_str!("../window-flags.txt");
/// Restoring the last session is what makes session cookies last.
const PREFERENCES: &str = include_str!("../window-preferences.json");
const PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
/// Standard input closes when the server dies. Then this ends Chromium, and removes the profile that is `$0`.
const WITH_WATCHER: &str = r#"exec 3<&0 </dev/null >/dev/null
(read -r _ <&3; kill $$; sleep 1; rm -rf "$0"; kill -KILL 0) 2>/dev/null &
exec "$@" 3<&-"#;
/// Chromium makes it once it has reached the display.
const HISTORY: &str = "Default/History";
const START_LIMIT: Duration = Duration::from_secs(60);
/// A page can ask "Leave this site?". By this time Chromium has saved everything anyway.
const CLOSE_LIMIT: Duration = Duration::from_secs(35);

/// Where windows open: the environment variables of these names.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Display {
    display: Option<String>,
    xauthority: Option<String>,
    wayland_display: Option<String>,
    xdg_runtime_dir: Option<String>,
}

impl Display {
    pub fn of_this_process() -> Self {
        let value = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Self {
            display: value("DISPLAY"),
            xauthority: value("XAUTHORITY"),
            wayland_display: value("WAYLAND_DISPLAY"),
            xdg_runtime_dir: value("XDG_RUNTIME_DIR"),
        }
    }

    pub fn exists(&self) -> bool {
        self.display.is_some() || self.wayland_display.is_some()
    }

    fn variables(&self) -> impl Iterator<Item = (&str, &String)> {
        let all = [
            ("DISPLAY", &self.display),
            ("XAUTHORITY", &self.xauthority),
            ("WAYLAND_DISPLAY", &self.wayland_display),
            ("XDG_RUNTIME_DIR", &self.xdg_runtime_dir),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }
}

pub struct Opening {
    pub executable: PathBuf,
    /// Its browser must stay closed until the sign-in has been handed over.
    pub agents_profile: PathBuf,
    /// An empty folder, which the caller removes afterwards.
    pub profile: PathBuf,
    pub url: Url,
    pub display: Display,
    pub languages: Vec<String>,
}

pub struct OwnersWindow {
    opening: Opening,
    process: Process,
    _watched: Option<ChildStdin>,
}

impl OwnersWindow {
    pub async fn open(opening: Opening) -> Result<Self> {
        let Opening { executable, agents_profile, profile, url, display, languages } = &opening;
        for folder in [agents_profile, profile] {
            launch::make_folder(&folder.join("Default"))?;
        }
        let lock = launch::lock_profile(agents_profile).await?;
        jar::copy(agents_profile, profile)?;
        drop(lock);
        fs::write(profile.join("Default/Preferences"), PREFERENCES).map_err(BrowserError::file(profile))?;

        let is_proxy = |name: &std::ffi::OsStr| PROXIES.iter().any(|proxy| name.eq_ignore_ascii_case(proxy));
        let platform = if display.display.is_some() { "x11" } else { "wayland" };
        let mut command = launch::shell(WITH_WATCHER, profile, executable);
        command
            .args(launch::switches(FLAGS, profile, languages))
            .args([&format!("--ozone-platform={platform}"), url.as_str()])
            .envs(display.variables())
            // It takes the network's proxy from where tapfirst does. On a desktop that it knows, it would not.
            .envs(env::vars_os().filter(|(name, _)| is_proxy(name)))
            .env_remove("XDG_CURRENT_DESKTOP")
            .stdin(Stdio::piped());
        let (mut process, _watched) = Process::spawn(command)
            .map_err(|error| BrowserError::Launch(format!("{}: {error}", executable.display())))?;
        let history = profile.join(HISTORY);
        let has_started = tokio::select! {
            biased;
            made = timeout(START_LIMIT, until_exists(&history)) => made.is_ok(),
            () = process.exited() => false,
        };
        if !has_started {
            return Err(BrowserError::NoWindow(process.end(Duration::ZERO).await));
        }
        Ok(Self { opening, process, _watched })
    }

    /// Resolves when the owner has closed it.
    pub async fn closed(&mut self) {
        self.process.exited().await;
    }

    /// Closes it as the owner would.
    pub async fn close(&mut self) {
        // On any other signal it would not save its history.
        self.process.signal(Signal::INT);
        timeout(CLOSE_LIMIT, self.closed()).await.ok();
    }

    pub async fn discard(self) {
        self.process.signal(Signal::TERM);
        self.process.end(Duration::from_secs(1)).await;
    }

    /// Reads what was left in it. An address that `is_barred` counts as never opened.
    pub async fn remains(self, is_barred: impl Fn(&Url) -> bool) -> Result<Remains> {
        self.process.end(EXIT_LIMIT).await;
        Remains::read(self.opening, is_barred).await
    }
}

async fn until_exists(path: &Path) {
    while !path.exists() {
        sleep(Duration::from_millis(20)).await;
    }
}
