//! The owner signs an agent in to an app, in their own browser, and out again.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tapfirst_apps::{AppError, AppName, oauth::SignIn};
use tapfirst_gate::{AgentName, Digest, Owner};
use tapfirst_store::AppSecret;
use url::Url;

use super::connected::{Connected, SignInState};
use crate::{Engine, EngineError, error::Result};

const SIGN_IN_TIME: Duration = Duration::from_secs(15 * 60);

/// Where the owner began a sign-in, and so where they go when it is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Afterwards {
    WebApp,
    Terminal,
}

pub(super) struct Pending {
    sign_in: SignIn,
    connected: Arc<Connected>,
    began: Instant,
    afterwards: Afterwards,
}

impl Engine {
    /// The page where the owner signs in. It sends them on to `redirect`, whose query goes to
    /// [`Engine::finish_sign_in`].
    pub async fn begin_sign_in(
        &self,
        _: &Owner,
        agent: &AgentName,
        name: &AppName,
        redirect: &Url,
        afterwards: Afterwards,
    ) -> Result<Url> {
        let connected = self.apps.get(agent, name)?;
        let begun = async { SignIn::begin(connected.app()?.provider(redirect).await?, redirect) };
        let sign_in = begun.await.map_err(|error| self.failed(&connected, &error))?;
        connected.set_sign_in(self, SignInState::Needed)?;
        let (url, mut pending) = (sign_in.url.clone(), self.apps.sign_ins.lock());
        pending.retain(|other| {
            other.began.elapsed() < SIGN_IN_TIME && !Arc::ptr_eq(&other.connected, &connected)
        });
        pending.push(Pending { sign_in, connected, began: Instant::now(), afterwards });
        Ok(url)
    }

    /// Anybody may call this: it counts only with the `state` of a sign-in that the owner began, and once.
    pub async fn finish_sign_in(&self, query: &HashMap<String, String>) -> Option<(Afterwards, Result<()>)> {
        let state = Digest::of([query.get("state")?]);
        let is_it = |pending: &mut Pending| Digest::of([&pending.sign_in.state]) == state;
        let pending = self.apps.sign_ins.lock().extract_if(.., is_it).next()?;
        let Pending { sign_in, connected, began, afterwards } = pending;
        let app = connected.app().ok().filter(|_| began.elapsed() < SIGN_IN_TIME)?;
        let finished = async {
            sign_in.finish(query, &*connected.host).await?;
            app.doubt_tools();
            connected.refresh(self).await.map_err(|error| match error {
                AppError::NeedsSignIn => AppError::Rejected("the app does not accept this sign-in".into()),
                error => error,
            })
        };
        let result = match finished.await {
            Ok(()) => connected.set_sign_in(self, SignInState::SignedIn),
            Err(error) => {
                connected.note(self, &error);
                Err(self.failed(&connected, &error))
            }
        };
        Some((afterwards, result))
    }

    /// Deletes the tokens of one of the agent's apps, or of all. Returns the apps that had any.
    pub async fn sign_out_of_apps(&self, agent: &AgentName, name: Option<&AppName>) -> Result<Vec<AppName>> {
        let mut apps = name.map_or_else(
            || Ok(self.apps.of(agent)),
            |name| self.apps.get(agent, name).map(|one| vec![one]),
        )?;
        apps.retain(|connected| connected.read(|record| record.sign_in != SignInState::NotNeeded));
        for connected in &apps {
            connected.host.keep(AppSecret::SignIn, &[])?;
            connected.set_sign_in(self, SignInState::Needed)?;
            if let Ok(app) = connected.app() {
                app.close().await;
            }
        }
        Ok(apps.iter().map(|connected| connected.name.clone()).collect())
    }

    fn failed(&self, connected: &Connected, error: &AppError) -> EngineError {
        EngineError::App { name: connected.name.clone(), why: self.told(error) }
    }
}
