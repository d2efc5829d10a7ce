//! The owner's settings and agents.

use std::{fs, path::PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use tapfirst_browser::{language_tag, system_languages};
use tapfirst_gate::{AgentName, Owner, Permissions, Site};
use tapfirst_model::ModelChoice;
use tapfirst_store::Cost;
use url::Url;
use utoipa::ToSchema;

use crate::{Engine, EngineError, Limits, SnapshotSettings, Update, error::Result};

const SETTINGS: &str = "settings";
const QUERY: &str = "{query}";
const LONGEST_INSTRUCTIONS: usize = 50_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Settings {
    pub permissions: Permissions,
    /// Loopback ports that open in an empty profile, and where all that is sent passes.
    pub development_ports: Vec<u16>,
    /// The search engine's results page, with `{query}` for the words.
    pub search_url: String,
    /// For agents that have no model of their own.
    pub model: Option<ModelChoice>,
    /// Settles whether an unsure change is a purchase.
    pub quick_check: Option<ModelChoice>,
    /// For how long ended tasks stay in the journal. Absent: for ever.
    pub retention_days: Option<u32>,
    /// How many megabytes of the newest steps' page text and pictures the journal keeps whole.
    pub steps_mb: u32,
    /// What the commands of one task may use.
    pub sandbox: tapfirst_computer::Limits,
    pub limits: Limits,
    /// The owner's, such as `Europe/Brussels`. Absent: the system's.
    pub time_zone: Option<String>,
    /// The owner's, best first, such as `nl-BE`. Pages are asked for in these. Empty: the system's.
    pub languages: Vec<String>,
    /// What is saved before a command runs outside the sandbox.
    pub snapshots: SnapshotSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            permissions: Permissions::default(),
            development_ports: Vec::new(),
            search_url: "https://html.duckduckgo.com/html/?q={query}".into(),
            model: None,
            quick_check: None,
            retention_days: None,
            steps_mb: 500,
            sandbox: tapfirst_computer::Limits::default(),
            limits: Limits::default(),
            time_zone: None,
            languages: Vec::new(),
            snapshots: SnapshotSettings::default(),
        }
    }
}

impl Settings {
    /// Whether moving from `old` to these lets agents do more, sends data somewhere new or erases history.
    pub fn widens(&self, old: &Self) -> bool {
        self.permissions.web < old.permissions.web
            || self.permissions.computer < old.permissions.computer
            || self.development_ports.iter().any(|port| !old.development_ports.contains(port))
            || self.sandbox.widens(&old.sandbox)
            || self.snapshots.protects_less_than(&old.snapshots)
            || self.search_url != old.search_url
            || self.model != old.model
            || self.quick_check.is_some() && self.quick_check != old.quick_check
            || self.retention_days.unwrap_or(u32::MAX) < old.retention_days.unwrap_or(u32::MAX)
            || self.steps_mb < old.steps_mb
            || self.limits.widen(old.limits)
            // It can turn the month early.
            || self.time_zone != old.time_zone
    }

    pub(crate) fn page_languages(&self) -> Vec<String> {
        let chosen: Vec<_> = self.languages.iter().filter_map(|text| language_tag(text)).collect();
        if chosen.is_empty() { system_languages() } else { chosen }
    }

    pub(crate) fn search_for(&self, words: &str) -> Option<Url> {
        let encoded = utf8_percent_encode(words, NON_ALPHANUMERIC).to_string();
        Url::parse(self.search_url.replace(QUERY, &encoded).trim()).ok()
    }

    pub(crate) fn is_results_page(&self, url: &Url) -> bool {
        self.search_for("").is_some_and(|page| page.origin() == url.origin() && page.path() == url.path())
    }

    fn check(&self) -> Result<()> {
        let searches =
            self.search_for("tea").is_some_and(|url| Site::of(&url).is_some() && self.is_results_page(&url));
        let problem = if !searches || !self.search_url.contains(QUERY) {
            "the search address must be a web address with {query} after its ?, like https://search.example/?q={query}"
        } else if self.development_ports.contains(&0) {
            "a development port is a number from 1 to 65535"
        } else if !self.sandbox.are_usable() {
            "each of the sandbox's limits must be at least 1"
        } else if let Some(problem) = self.snapshots.problem() {
            problem
        } else if self.retention_days == Some(0) {
            "keep the journal for at least 1 day, or for ever"
        } else if self.languages.len() > 10 || self.languages.iter().any(|text| language_tag(text).is_none())
        {
            "give at most 10 languages by their codes, like nl-BE,fr,en"
        } else if self.steps_mb == 0 {
            "keep at least 1 MB of steps"
        } else if self.limits.has_a_zero() {
            "a limit on steps, clicks or time is more than 0"
        } else {
            return Ok(());
        };
        Err(EngineError::Invalid(problem.into()))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub name: AgentName,
    #[serde(default)]
    pub instructions: String,
    #[serde(default)]
    pub model: Option<ModelChoice>,
    /// On its own model calls. The overall limit holds too.
    #[serde(default)]
    pub monthly_limit: Option<Cost>,
}

impl Engine {
    pub fn settings(&self) -> Settings {
        self.settings.read().clone()
    }

    pub fn set_settings(&self, owner: &Owner, mut settings: Settings) -> Result<Settings> {
        settings.check()?;
        if let Some(name) = &mut settings.time_zone {
            *name = Self::zone_named(name)?.iana_name().unwrap_or(name).into();
        }
        self.check_added_folders(&settings.snapshots)?;
        self.store.save_document(SETTINGS, &settings)?;
        self.load_settings(owner)?;
        self.tidy();
        self.schedule_changed.notify_one();
        Ok(settings)
    }

    pub(crate) fn load_settings(&self, owner: &Owner) -> Result<()> {
        let mut gate = self.gate.write();
        let settings: Settings = self.store.document(SETTINGS)?.unwrap_or_default();
        gate.configure(owner, settings.permissions, settings.development_ports.clone());
        *self.settings.write() = settings;
        self.publish(Update::Configuration);
        Ok(())
    }

    pub fn agents(&self) -> Result<Vec<Agent>> {
        Ok(self.store.agents()?)
    }

    pub fn agent(&self, name: &AgentName) -> Result<Agent> {
        let found = self.agents()?.into_iter().find(|agent| agent.name == *name);
        found.ok_or_else(|| EngineError::NoSuchAgent(name.clone()))
    }

    /// Adds the agent, or replaces the one of that name.
    pub fn save_agent(&self, _: &Owner, mut agent: Agent) -> Result<Agent> {
        if agent.instructions.len() > LONGEST_INSTRUCTIONS {
            return Err(EngineError::Invalid(format!(
                "shorten the instructions to {LONGEST_INSTRUCTIONS} bytes"
            )));
        }
        agent.instructions = self.store.mask().text(agent.instructions).into();
        self.store.save_agent(&agent.name, &agent)?;
        self.publish(Update::Configuration);
        Ok(agent)
    }

    /// Stops its tasks and deletes its routines, apps, rules, token and browser profile. Its files and journal stay.
    pub async fn remove_agent(&self, owner: &Owner, name: &AgentName) -> Result<()> {
        if self.agent(name)?.name == AgentName::default() {
            return Err(EngineError::DefaultAgent);
        }
        for status in self.routines()?.iter().filter(|status| status.routine.agent == *name) {
            self.remove_routine(&status.routine.name)?;
        }
        self.remove_apps_of(owner, name).await?;
        self.store.remove_agent(name)?;
        self.forget_folders(name)?;
        self.load_rules(owner)?;
        for live in self.live_tasks().iter().filter(|live| live.task.agent == *name) {
            live.stop("Its agent was removed.").await;
        }
        self.browsers.remove_profile(self, name).await.map(drop)
    }

    /// The agents that have been removed and have left files behind.
    pub fn removed_agents(&self) -> Result<Vec<AgentName>> {
        let (agents, folders) =
            (self.agents()?, fs::read_dir(self.home.join("agents")).into_iter().flatten());
        let mut names: Vec<AgentName> =
            folders.filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok()).collect();
        names.retain(|name| agents.iter().all(|agent| agent.name != *name) && self.has_files(name));
        names.sort_by(|one, other| one.as_str().cmp(other.as_str()));
        Ok(names)
    }

    pub fn has_files(&self, agent: &AgentName) -> bool {
        fs::read_dir(self.folder_of(agent)).is_ok_and(|mut inside| inside.next().is_some())
    }

    /// The agent's own folder, where its downloads land.
    pub fn folder_of(&self, agent: &AgentName) -> PathBuf {
        self.home.join("agents").join(agent.as_str()).join("files")
    }

    pub(crate) fn profile_of(&self, agent: &AgentName) -> PathBuf {
        self.folder_of(agent).with_file_name("profile")
    }
}
