//! Which model an agent uses, and with which key.

use secrecy::{ExposeSecret, SecretString};
use tapfirst_gate::{AgentName, Owner};
use tapfirst_model::{Model, ModelChoice};
use tapfirst_secrets::{Bound, Source};
use tapfirst_store::Payer;

use crate::{Engine, EngineError, Update, error::Result};

/// A key is sealed for one service, so naming another address never sends it there.
fn key_name(choice: &ModelChoice) -> String {
    let address = choice.base_url.as_deref().unwrap_or_default().trim().trim_end_matches('/');
    format!("the key for {} {}", choice.provider, address.trim_end_matches("/v1")).trim().into()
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
        self.store.seal(&key_name(choice), &key.into())?;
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
        Ok(self.store.unseal(&key_name(choice))?.or_else(inherited))
    }
}
