//! Connected apps, and the keys that are sealed for each.

use rusqlite::Transaction;
use secrecy::SecretString;
use serde::{Serialize, de::DeserializeOwned};
use tapfirst_gate::AgentName;
use tapfirst_secrets::Source;

use crate::{
    Store,
    database::{Result, records},
};

/// What is sealed for an app.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum AppSecret {
    /// How it is started or reached.
    Source,
    SignIn,
}

impl Store {
    pub fn apps<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        self.records("SELECT json FROM apps", [])
    }

    pub fn save_app(&self, agent: &AgentName, name: &str, app: &impl Serialize) -> Result<()> {
        let row = [agent.as_str(), name, &serde_json::to_string(app)?];
        self.write("INSERT OR REPLACE INTO apps VALUES (?1, ?2, ?3)", row)
    }

    /// All that is sealed for it goes too.
    pub fn remove_app(&self, agent: &AgentName, name: &str) -> Result<()> {
        let removed = self.transact_synced(|transaction| {
            transaction.execute("DELETE FROM apps WHERE agent = ?1 AND name = ?2", [agent.as_str(), name])?;
            delete_sealed(transaction, &prefix(agent, name))
        })?;
        removed.into_iter().for_each(|name| self.mask().forget(&Source::Sealed(name)));
        Ok(())
    }

    /// Replaces the secret. The first value is the secret itself; the others are keys in it, which are
    /// sealed by themselves so that they are masked by themselves. With no values it is deleted.
    pub fn seal_for_app(
        &self,
        agent: &AgentName,
        name: &str,
        secret: AppSecret,
        values: &[SecretString],
    ) -> Result<()> {
        let start = format!("{}{secret} ", prefix(agent, name));
        let named = || values.iter().enumerate().map(|(place, value)| (format!("{start}{place}"), value));
        let sealed = named().map(|(name, value)| self.sealed(name, value)).collect::<Result<Vec<_>>>()?;
        let replaced = self.transact_synced(|transaction| {
            let replaced = delete_sealed(transaction, &start)?;
            sealed.iter().try_for_each(|sealed| sealed.insert(transaction, None))?;
            Ok(replaced)
        })?;
        named().for_each(|(name, value)| self.learn_key(name, value));
        let gone = replaced.into_iter().filter(|old| named().all(|(name, _)| name != *old));
        gone.for_each(|name| self.mask().forget(&Source::Sealed(name)));
        Ok(())
    }

    pub fn unseal_for_app(
        &self,
        agent: &AgentName,
        name: &str,
        secret: AppSecret,
    ) -> Result<Option<SecretString>> {
        self.unseal(&format!("{}{secret} 0", prefix(agent, name)))
    }
}

fn prefix(agent: &AgentName, name: &str) -> String {
    format!("the app {name} of {agent}: ")
}

fn delete_sealed(transaction: &Transaction<'_>, start: &str) -> Result<Vec<String>> {
    records(transaction, "DELETE FROM sealed WHERE instr(name, ?1) = 1 RETURNING json_quote(name)", [start])
}
