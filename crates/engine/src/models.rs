//! Which model an agent uses, and with which key.

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use tapfirst_gate::{AgentName, Owner};
use tapfirst_model::{Model, ModelChoice, Provider};
use tapfirst_secrets::{Bound, Source};
use tapfirst_store::Payer;
use utoipa::{IntoParams, ToSchema};

use crate::{Engine, EngineError, Update, error::Result};

const KEY_FOR: &str = "the key for ";

/// What a key is sealed for, so that naming another address never sends it there.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ModelService {
    pub provider: Provider,
    /// Absent for the provider's own service.
    pub base_url: Option<String>,
}

impl ModelService {
    fn of(choice: &ModelChoice) -> Self {
        Self { provider: choice.provider, base_url: choice.base_url.clone() }
    }

    fn key_name(&self) -> String {
        let address = self.base_url.as_deref().unwrap_or_default().trim().trim_end_matches('/');
        format!("{KEY_FOR}{} {}", self.provider, address.trim_end_matches("/v1")).trim().into()
    }

    fn named_in(key_name: &str) -> Option<Self> {
        let mut words = key_name.strip_prefix(KEY_FOR)?.splitn(2, ' ');
        Some(Self { provider: words.next()?.parse().ok()?, base_url: words.next().map(String::from) })
    }
}

impl Engine {
    pub fn model_of(&self, agent: &AgentName) -> Result<Option<ModelChoice>> {
        Ok(self.agent(agent)?.model.or_else(|| self.settings.read().model.clone()))
    }

    pub fn save_key(&self, _: &Owner, choice: &ModelChoice, key: SecretString) -> Result<()> {
        let key = key.expose_secret().trim();
        if key.is_empty() {
            return Err(EngineError::Invalid("the key is empty; paste it again".into()));
        }
        self.store.seal(&ModelService::of(choice).key_name(), &key.into())?;
        self.publish(Update::Configuration);
        Ok(())
    }

    /// The services that have a saved key.
    pub fn keys(&self) -> Result<Vec<ModelService>> {
        Ok(self.store.key_names()?.iter().filter_map(|name| ModelService::named_in(name)).collect())
    }

    pub fn remove_key(&self, _: &Owner, service: &ModelService) -> Result<()> {
        if !self.store.key_names()?.contains(&service.key_name()) {
            return Err(EngineError::Invalid(
                "no key is saved for that service; see `tapfirst key list`".into(),
            ));
        }
        self.store.remove_key(&service.key_name())?;
        self.publish(Update::Configuration);
        Ok(())
    }

    pub fn has_key(&self, choice: &ModelChoice) -> Result<bool> {
        Ok(self.key_for(choice)?.is_some())
    }

    /// Makes a small real call, with the given key or else the saved one.
    pub async fn check_model(&self, choice: &ModelChoice, key: Option<SecretString>) -> Result<()> {
        Ok(self.model(choice.clone(), key, None)?.check().await?)
    }

    /// The only way to a model, so that every call is metered.
    pub(crate) fn model(
        &self,
        choice: ModelChoice,
        key: Option<SecretString>,
        payer: Option<Payer>,
    ) -> Result<Model> {
        let key = if key.is_some() { key } else { self.key_for(&choice)? };
        if let Some(key) = &key {
            self.store.mask().learn(Source::Used, key.expose_secret().trim(), Bound::Nowhere);
        }
        let model = Model::new(choice, key)?;
        let meter = self.meter(model.choice(), payer)?;
        Ok(model.metered(meter))
    }

    /// The saved key. Failing that, a provider's own service gets the key in the server's environment.
    fn key_for(&self, choice: &ModelChoice) -> Result<Option<SecretString>> {
        let variable = choice.provider.key_variable().filter(|_| choice.base_url.is_none());
        let inherited = || std::env::var(variable?).ok().filter(|key| !key.trim().is_empty()).map(Into::into);
        Ok(self.store.unseal(&ModelService::of(choice).key_name())?.or_else(inherited))
    }
}
