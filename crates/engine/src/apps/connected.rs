//! One agent's app: its tools as last listed, and the owner's setting for each.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tapfirst_apps::{App, AppError, AppName, AppSource, Host, Tool};
use tapfirst_classify::{Nature, reveal};
use tapfirst_gate::{AgentName, ToolSetting};
use tapfirst_store::{AppSecret, Store};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use super::offer::offered_name;
use crate::{Engine, computer::outside_work, engine::log_failure, error::Result};

/// However often an app says that its tools changed, they are listed no more often than this.
const BETWEEN_LISTINGS: Duration = Duration::from_millis(500);
const SHOWN_OF_DESCRIPTION: usize = 2_000;

/// An app as its owner sees it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ConnectedApp {
    pub agent: AgentName,
    pub name: AppName,
    /// Its command line or address, without keys.
    pub summary: String,
    pub sign_in: SignInState,
    /// A sign-in was begun, and is not over.
    pub signing_in: bool,
    /// Why it could not be used, the last time that was tried.
    pub problem: Option<String>,
    pub tools: Vec<AppTool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SignInState {
    #[default]
    NotNeeded,
    Needed,
    SignedIn,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AppTool {
    /// As agents and rules know it: `APP__TOOL`.
    pub name: String,
    pub description: String,
    pub nature: Nature,
    pub setting: ToolSetting,
    /// Allow for a read, and Ask for all else.
    pub proposed: ToolSetting,
    /// It is new, or its definition has changed. Every call asks until the owner sets it again.
    pub unreviewed: bool,
}

/// What is stored.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub agent: AgentName,
    pub name: AppName,
    pub summary: String,
    pub sign_in: SignInState,
    /// Its tools have never been listed, so the first list gets the proposed settings.
    pub is_new: bool,
    pub tools: Vec<Listed>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Listed {
    pub name: String,
    pub tool: Arc<Tool>,
    pub setting: ToolSetting,
    pub unreviewed: bool,
}

pub(super) struct Connected {
    pub agent: AgentName,
    pub name: AppName,
    pub host: Arc<Sealer>,
    app: std::result::Result<Arc<dyn App>, AppError>,
    state: Mutex<State>,
    closed: CancellationToken,
}

struct State {
    record: Record,
    /// The app's own list that the record follows.
    seen: Option<Arc<[Tool]>>,
    problem: Option<String>,
    signing_in_until: Option<Instant>,
}

/// Gives an app its own sign-in, and no other sealed thing.
pub(super) struct Sealer {
    store: Store,
    agent: AgentName,
    name: AppName,
    tools_changed: Notify,
}

impl Listed {
    pub fn proposed(&self) -> ToolSetting {
        if self.tool.nature == Nature::Read { ToolSetting::Allow } else { ToolSetting::Ask }
    }
}

impl Record {
    /// Takes over the app's list. Returns whether that changed anything.
    pub fn follow(&mut self, tools: &[Tool]) -> bool {
        let before: HashMap<&str, &Listed> =
            self.tools.iter().map(|old| (old.tool.name.as_str(), old)).collect();
        let mut taken: HashSet<String> = self.tools.iter().map(|old| old.name.clone()).collect();
        let list = |tool: &Tool| {
            let old = before.get(tool.name.as_str()).copied();
            if let Some(same) = old.filter(|old| *old.tool == *tool) {
                return same.clone();
            }
            let name =
                old.map_or_else(|| offered_name(&self.name, &tool.name, &mut taken), |old| old.name.clone());
            let tool = Arc::new(tool.clone());
            let listed = Listed { name, tool, setting: ToolSetting::Ask, unreviewed: !self.is_new };
            let setting = match old {
                Some(old) if old.setting == ToolSetting::Off => ToolSetting::Off,
                _ if self.is_new => listed.proposed(),
                _ => ToolSetting::Ask,
            };
            Listed { setting, ..listed }
        };
        let listed: Vec<Listed> = tools.iter().map(list).collect();
        let is_changed = std::mem::take(&mut self.is_new) || listed != self.tools;
        self.tools = listed;
        is_changed
    }
}

impl Sealer {
    pub fn new(store: &Store, agent: &AgentName, name: &AppName) -> Self {
        Self { store: store.clone(), agent: agent.clone(), name: name.clone(), tools_changed: Notify::new() }
    }

    pub fn keep(&self, secret: AppSecret, values: &[SecretString]) -> Result<()> {
        Ok(self.store.seal_for_app(&self.agent, self.name.as_str(), secret, values)?)
    }

    fn kept(&self, secret: AppSecret) -> std::result::Result<Option<SecretString>, AppError> {
        self.store.unseal_for_app(&self.agent, self.name.as_str(), secret).map_err(unavailable)
    }
}

impl Host for Sealer {
    fn unseal(&self) -> std::result::Result<Option<SecretString>, AppError> {
        self.kept(AppSecret::SignIn)
    }

    fn seal(&self, sign_in: &SecretString, keys: &[&str]) -> std::result::Result<(), AppError> {
        let values: Vec<_> =
            [sign_in.clone()].into_iter().chain(keys.iter().map(|&key| key.into())).collect();
        self.keep(AppSecret::SignIn, &values).map_err(unavailable)
    }

    fn tools_changed(&self) {
        self.tools_changed.notify_one();
    }

    fn search_path(&self, wanted: &OsStr) -> OsString {
        outside_work(&self.store, wanted)
    }
}

impl Connected {
    /// Starts no process and makes no connection.
    pub fn open(engine: &Engine, record: Record) -> Arc<Self> {
        let host = Arc::new(Sealer::new(&engine.store, &record.agent, &record.name));
        let source = host.kept(AppSecret::Source).and_then(|json| {
            let source = json.and_then(|json| serde_json::from_str::<AppSource>(json.expose_secret()).ok());
            source
                .ok_or_else(|| unavailable("the app's configuration is lost; the owner can connect it again"))
        });
        let connected = Arc::new(Self {
            agent: record.agent.clone(),
            name: record.name.clone(),
            app: source.map(|source| source.open(host.clone())),
            host: host.clone(),
            state: Mutex::new(State { record, seen: None, problem: None, signing_in_until: None }),
            closed: engine.apps.closing.child_token(),
        });
        let following = follow_changes(engine.clone(), Arc::downgrade(&connected), host);
        tokio::spawn(connected.closed.clone().run_until_cancelled_owned(following));
        connected
    }

    pub fn app(&self) -> std::result::Result<Arc<dyn App>, AppError> {
        if self.closed.is_cancelled() { Err(disconnected()) } else { self.app.clone() }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Record) -> T) -> T {
        read(&self.state.lock().record)
    }

    /// The tool of this full name, for as long as the app is connected.
    pub fn listed(&self, name: &str) -> Option<Listed> {
        let found = self.read(|record| record.tools.iter().find(|listed| listed.name == name).cloned());
        found.filter(|_| !self.closed.is_cancelled())
    }

    /// Changes the record, on disk first.
    pub fn edit(&self, engine: &Engine, edit: impl FnOnce(&mut Record) -> Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        let mut record = state.record.clone();
        edit(&mut record)?;
        self.save(engine, &record)?;
        state.record = record;
        engine.announce_apps();
        Ok(())
    }

    /// Brings the record up to date with the app, starting it if need be.
    pub async fn refresh(&self, engine: &Engine) -> std::result::Result<(), AppError> {
        let app = self.app()?;
        let listing = self.closed.run_until_cancelled(app.tools()).await;
        let tools =
            listing.unwrap_or_else(|| Err(disconnected())).inspect_err(|error| self.note(engine, error))?;
        let mut state = self.state.lock();
        let had_problem = state.problem.take().is_some();
        if !had_problem && state.seen.as_ref().is_some_and(|seen| Arc::ptr_eq(seen, &tools)) {
            return Ok(());
        }
        if state.record.follow(&tools) {
            log_failure(self.save(engine, &state.record));
        }
        state.seen = Some(tools);
        engine.announce_apps();
        Ok(())
    }

    /// Shows the owner why the app cannot be used.
    pub fn note(&self, engine: &Engine, error: &AppError) {
        if *error != AppError::NeedsSignIn {
            self.state.lock().problem = Some(reveal(&engine.told(error)).into());
            engine.announce_apps();
        } else if self.read(|record| record.sign_in != SignInState::Needed) {
            log_failure(self.set_sign_in(engine, SignInState::Needed));
        }
    }

    pub fn set_sign_in(&self, engine: &Engine, sign_in: SignInState) -> Result<()> {
        self.state.lock().problem = None;
        self.edit(engine, |record| {
            record.sign_in = sign_in;
            Ok(())
        })
    }

    pub fn set_signing_in(&self, engine: &Engine, until: Option<Instant>) {
        let mut state = self.state.lock();
        state.problem.take_if(|_| until.is_some());
        state.signing_in_until = until;
        engine.announce_apps();
    }

    /// Tries all that the app needs, and shows the owner what fails.
    pub async fn check(&self, engine: &Engine) -> std::result::Result<(), AppError> {
        let app = self.app().inspect_err(|error| self.note(engine, error))?;
        app.doubt_tools();
        self.refresh(engine).await?;
        app.check().await.inspect_err(|error| self.note(engine, error))
    }

    /// For good: nothing more is saved, started or called.
    pub async fn close(&self) {
        // Under the lock, so that no save is under way afterwards.
        {
            let _state = self.state.lock();
            self.closed.cancel();
        }
        if let Ok(app) = &self.app {
            app.close().await;
        }
    }

    pub fn shown(&self) -> ConnectedApp {
        let state = self.state.lock();
        let tool = |listed: &Listed| AppTool {
            name: listed.name.clone(),
            description: reveal(
                &listed.tool.description.chars().take(SHOWN_OF_DESCRIPTION).collect::<String>(),
            )
            .into(),
            nature: listed.tool.nature,
            setting: listed.setting,
            proposed: listed.proposed(),
            unreviewed: listed.unreviewed,
        };
        ConnectedApp {
            agent: self.agent.clone(),
            name: self.name.clone(),
            summary: reveal(&state.record.summary).into(),
            sign_in: state.record.sign_in,
            signing_in: state.signing_in_until.is_some_and(|end| Instant::now() < end),
            problem: state.problem.clone(),
            tools: state.record.tools.iter().map(tool).collect(),
        }
    }

    fn save(&self, engine: &Engine, record: &Record) -> Result<()> {
        if !self.closed.is_cancelled() {
            engine.store.save_app(&self.agent, self.name.as_str(), record)?;
        }
        Ok(())
    }
}

async fn follow_changes(engine: Engine, connected: Weak<Connected>, host: Arc<Sealer>) {
    loop {
        host.tools_changed.notified().await;
        let Some(connected) = connected.upgrade() else { return };
        // An app that says so as it starts, and then fails, would otherwise be started for ever.
        if connected.app().is_ok_and(|app| app.is_running()) {
            connected.refresh(&engine).await.ok();
        }
        tokio::time::sleep(BETWEEN_LISTINGS).await;
    }
}

fn unavailable(why: impl ToString) -> AppError {
    AppError::Unavailable(why.to_string())
}

fn disconnected() -> AppError {
    unavailable("the app was disconnected")
}
