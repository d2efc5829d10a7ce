//! What the owner does with apps: connect them, set their tools, and remove them.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    sync::Arc,
};

use secrecy::SecretString;
use tapfirst_apps::{AppError, AppName, AppSource, Host, Tool, oauth::LastTokens};
use tapfirst_classify::Nature;
use tapfirst_gate::{AgentName, Effect, Owner, ToolSetting};
use tapfirst_store::{AppSecret, Store};

use super::{
    SEPARATOR,
    connected::{Connected, ConnectedApp, Record, Sealer, SignInState},
};
use crate::{Engine, EngineError, computer::outside_work, engine::log_failure, error::Result};

const MOST_APPS: usize = 200;
const LONGEST_ERROR: usize = 2_000;

/// For an app that is only being tried: it has no sign-in yet, and keeps nothing.
struct OnTrial(Store);

impl Host for OnTrial {
    fn unseal(&self) -> std::result::Result<Option<SecretString>, AppError> {
        Ok(None)
    }

    fn seal(&self, _: &SecretString, _: &[&str]) -> std::result::Result<(), AppError> {
        Err(AppError::NeedsSignIn)
    }

    fn tools_changed(&self) {}

    fn search_path(&self, wanted: &OsStr) -> OsString {
        outside_work(&self.0, wanted)
    }
}

impl Engine {
    pub(crate) fn load_apps(&self) -> Result<()> {
        for record in self.store.apps::<Record>()? {
            self.apps
                .connected
                .write()
                .insert((record.agent.clone(), record.name.clone()), Connected::open(self, record));
        }
        Ok(())
    }

    /// By agent, then by name.
    pub fn apps(&self) -> Vec<ConnectedApp> {
        self.apps.all().iter().map(|connected| connected.shown()).collect()
    }

    pub fn app(&self, agent: &AgentName, name: &AppName) -> Result<ConnectedApp> {
        Ok(self.apps.get(agent, name)?.shown())
    }

    /// Tries the app and, if it answers or wants a sign-in, connects it with the proposed settings. It
    /// replaces the app of that name, whose unchanged tools keep their settings.
    pub async fn connect_app(
        &self,
        owner: &Owner,
        agent: &AgentName,
        name: &AppName,
        source: AppSource,
    ) -> Result<ConnectedApp> {
        self.agent(agent)?;
        if self.apps.connected.read().len() >= MOST_APPS {
            return Err(EngineError::Invalid(format!(
                "at most {MOST_APPS} apps can be connected; remove one"
            )));
        }
        let tools = self.try_app(name, &source).await?;
        let earlier = self.apps.get(agent, name).ok();
        let mut record = Record {
            agent: agent.clone(),
            name: name.clone(),
            summary: source.summary(),
            sign_in: if tools.is_some() { SignInState::NotNeeded } else { SignInState::Needed },
            is_new: true,
            tools: earlier.as_ref().map(|earlier| earlier.read(|old| old.tools.clone())).unwrap_or_default(),
        };
        if let Some(tools) = tools {
            record.follow(&tools);
        }
        if let Some(earlier) = earlier {
            earlier.close().await;
            let kept = |name: &str| {
                record.tools.iter().find(|listed| listed.name == name).map(|new| new.tool.clone())
            };
            let old = earlier.read(|old| old.tools.clone());
            let changed: Vec<_> =
                old.iter().filter(|old| kept(&old.name).as_ref() != Some(&old.tool)).collect();
            self.remove_allow_rules(owner, agent, |tool| changed.iter().any(|old| old.name == tool))?;
        }

        let json = serde_json::to_string(&source).map_err(|error| EngineError::Invalid(error.to_string()))?;
        let values: Vec<SecretString> = [json].into_iter().chain(source.keys()).map(Into::into).collect();
        let sealer = Sealer::new(&self.store, agent, name);
        let tokens = LastTokens::of(&sealer);
        sealer.keep(AppSecret::SignIn, &[])?;
        sealer.keep(AppSecret::Source, &values)?;
        self.store.save_app(agent, name.as_str(), &record)?;
        let connected = Connected::open(self, record);
        let raced = self.apps.connected.write().insert((agent.clone(), name.clone()), connected.clone());
        self.announce_apps();
        if let Some(raced) = raced {
            raced.close().await;
        }
        log_failure(tokens.revoke().await);
        Ok(connected.shown())
    }

    /// Starts or reaches the app, and lists its tools again. What went wrong is in the result's `problem`.
    pub async fn check_app(&self, agent: &AgentName, name: &AppName) -> Result<ConnectedApp> {
        let connected = self.apps.get(agent, name)?;
        connected.check(self).await.ok();
        Ok(connected.shown())
    }

    /// Tools go by their full names. Setting one also says that the owner has seen it as it is now, and Ask takes
    /// back the rules and grants that allow it by name.
    pub fn set_tools(
        &self,
        owner: &Owner,
        agent: &AgentName,
        name: &AppName,
        settings: &BTreeMap<String, ToolSetting>,
    ) -> Result<ConnectedApp> {
        let connected = self.apps.get(agent, name)?;
        connected.edit(self, |record| {
            for (tool, &setting) in settings {
                let listed = record.tools.iter_mut().find(|listed| listed.name == *tool);
                let listed = listed.ok_or_else(|| EngineError::NoSuchTool(name.clone(), tool.clone()))?;
                if setting == ToolSetting::Allow
                    && matches!(listed.tool.nature, Nature::Purchase | Nature::MaybePurchase)
                {
                    return Err(EngineError::Invalid(format!(
                        "{tool} pays or buys, which always asks; set it to ask or off"
                    )));
                }
                // Nobody need read a tool to switch it off.
                listed.unreviewed &= setting == ToolSetting::Off;
                listed.setting = setting;
            }
            Ok(())
        })?;
        for (tool, _) in settings.iter().filter(|(_, setting)| **setting == ToolSetting::Ask) {
            self.withdraw_tool(owner, agent, tool)?;
        }
        Ok(connected.shown())
    }

    /// Ends it, and deletes its keys, its sign-in and the agent's Allow rules for its tools.
    pub async fn remove_app(&self, owner: &Owner, agent: &AgentName, name: &AppName) -> Result<()> {
        let connected = self.apps.get(agent, name)?;
        self.apps.connected.write().remove(&(agent.clone(), name.clone()));
        connected.close().await;
        self.announce_apps();
        let tokens = LastTokens::of(&*connected.host);
        self.store.remove_app(agent, name.as_str())?;
        self.remove_allow_rules(owner, agent, |tool| tool.starts_with(&format!("{name}{SEPARATOR}")))?;
        log_failure(tokens.revoke().await);
        Ok(())
    }

    pub(crate) async fn remove_apps_of(&self, owner: &Owner, agent: &AgentName) -> Result<()> {
        for connected in self.apps.of(agent) {
            self.remove_app(owner, agent, &connected.name).await?;
        }
        Ok(())
    }

    /// An app's error, with keys masked and at a length fit to show.
    pub(super) fn told(&self, error: &AppError) -> String {
        self.store.mask().text(error.to_string()).chars().take(LONGEST_ERROR).collect()
    }

    /// Its tools, or none if it wants a sign-in first.
    async fn try_app(&self, name: &AppName, source: &AppSource) -> Result<Option<Arc<[Tool]>>> {
        let app = source.clone().open(Arc::new(OnTrial(self.store.clone())));
        let trying = async {
            let tools = app.tools().await?;
            app.check().await.map(|()| tools)
        };
        let listing = self.apps.closing.run_until_cancelled(trying).await;
        app.close().await;
        match listing.unwrap_or_else(|| Err(AppError::Unavailable("tapfirst is shutting down".into()))) {
            Ok(tools) => Ok(Some(tools)),
            Err(AppError::NeedsSignIn) => Ok(None),
            Err(error) => {
                let why = AppError::Invalid(source.without_keys(&error.to_string()));
                Err(EngineError::App { name: name.clone(), why: self.told(&why) })
            }
        }
    }

    fn remove_allow_rules(
        &self,
        owner: &Owner,
        agent: &AgentName,
        is_gone: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut rules = self.rules().into_iter().filter(|rule| {
            rule.effect == Effect::Allow
                && rule.agent.as_ref() == Some(agent)
                && rule.scope.tool.as_deref().is_some_and(&is_gone)
        });
        rules.try_for_each(|rule| self.remove_rule(owner, &rule.id))
    }
}
