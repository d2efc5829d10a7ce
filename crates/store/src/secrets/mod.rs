//! The owner's saved passwords and keys for commands, each for one site.

mod history;

use jiff::Timestamp;
use rusqlite::Transaction;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tapfirst_gate::Site;
use tapfirst_secrets::{Bound, Mask, Seed, Source};
use url::Url;
use utoipa::ToSchema;

use crate::{
    Store, StoreError,
    database::{Result, records},
};

/// All that anybody is ever shown of a saved password.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Secret {
    pub name: String,
    pub site: Site,
    /// It gives one-time codes too.
    pub one_time_code: bool,
    /// The user name that goes with it in HTTP authentication.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<CommandKey>,
    /// The owner's command that prints it, if it stays in their password manager.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The same for its one-time code, in place of a seed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_command: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub added: Timestamp,
}

/// What makes a secret a key for commands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CommandKey {
    /// The environment variable that holds its stand-in.
    pub env: String,
    /// As the owner gave it, without a login or a query.
    #[schema(value_type = String)]
    pub address: Url,
    /// The only ones that it goes to, each with its port unless that is 443.
    pub hosts: Vec<String>,
}

/// A secret on its way in, with what is sealed for it.
pub struct Saving {
    pub secret: Secret,
    /// Absent if it has a command.
    pub password: Option<SecretString>,
    pub seed: Option<SecretString>,
}

/// Its commands are sealed too, so a row that is edited to name another program does not run it.
#[derive(Clone, Copy)]
pub enum Holds {
    Command,
    CodeCommand,
}

impl Saving {
    fn values(&self) -> impl Iterator<Item = (String, SecretString)> {
        let Self { secret, password, seed } = self;
        let values = [
            (secret.password_name(), password.clone()),
            (secret.seed_name(), seed.clone()),
            (secret.command_name(Holds::Command), secret.command.clone().map(Into::into)),
            (secret.command_name(Holds::CodeCommand), secret.code_command.clone().map(Into::into)),
        ];
        values.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }
}

/// The site is part of the sealed name, so a row that is edited to name another site does not unseal.
impl Secret {
    fn password_name(&self) -> String {
        match &self.key {
            Some(key) => format!("the key {:?} for {} ({})", self.name, self.site, key.hosts.join(", ")),
            None => format!("the password {:?} for {}", self.name, self.site),
        }
    }

    fn command_name(&self, which: Holds) -> String {
        match which {
            Holds::Command => format!("the command for {}", self.password_name()),
            Holds::CodeCommand => format!("the command for the codes of {}", self.password_name()),
        }
    }

    fn seed_name(&self) -> String {
        format!("the seed {:?} for {}", self.name, self.site)
    }
}

impl Store {
    /// Knows all that is sealed here. Every record passes through it before it is written.
    pub fn mask(&self) -> &Mask {
        &self.0.mask
    }

    pub(crate) fn masked<T: Serialize + DeserializeOwned>(&self, mut record: T) -> T {
        self.mask().record(&mut record);
        record
    }

    /// By name.
    pub fn secrets(&self) -> Result<Vec<Secret>> {
        self.records("SELECT json FROM secrets ORDER BY name", [])
    }

    /// Those that are keys for commands, by name.
    pub fn command_keys(&self) -> Result<Vec<Secret>> {
        self.records("SELECT json FROM secrets WHERE json ->> 'key' IS NOT NULL ORDER BY name", [])
    }

    /// All or none. Each replaces the one of its name, and is masked for good in all that was written before.
    pub fn save_secrets(&self, all: &[Saving]) -> Result<()> {
        let sealed = all.iter().flat_map(Saving::values);
        let mut sealed = self.all_sealed(sealed)?.into_iter();
        let replaced = self.transact_synced(|transaction| {
            let mut replaced = Vec::new();
            for saving @ Saving { secret, .. } in all {
                replaced.extend(delete(transaction, &secret.name)?);
                let row = [&secret.name, &serde_json::to_string(secret)?];
                transaction.execute("INSERT INTO secrets VALUES (?1, ?2)", row)?;
                for sealed in sealed.by_ref().take(saving.values().count()) {
                    sealed.insert(transaction, Some(&secret.name))?;
                }
            }
            Ok(replaced)
        })?;
        self.forget(&replaced);
        all.iter().try_for_each(|saving| self.learn_secret(&saving.secret))?;
        self.mask_history(all)
    }

    /// Seals what a secret's command has printed, only so that it is still masked after a restart.
    pub fn keep_masked(&self, secret: &Secret, value: &SecretString) -> Result<()> {
        self.mask().learn(Source::Used, value.expose_secret(), Bound::To(secret.site.clone()));
        let name = secret.password_name();
        if self.unseal(&name)?.is_some_and(|kept| kept.expose_secret() == value.expose_secret()) {
            return Ok(());
        }
        let sealed = self.sealed(name, value)?;
        let is_kept = self.transact_synced(|transaction| {
            // The owner may have replaced it while the command ran.
            let now: Vec<Secret> =
                records(transaction, "SELECT json FROM secrets WHERE name = ?1", [&secret.name])?;
            now.contains(secret).then(|| sealed.insert(transaction, Some(&secret.name))).transpose()
        })?;
        is_kept.map_or(Ok(()), |()| self.learn_secret(secret))
    }

    /// Returns whether there was one of that name.
    pub fn remove_secret(&self, name: &str) -> Result<bool> {
        let removed = self.transact_synced(|transaction| delete(transaction, name))?;
        self.forget(&removed);
        Ok(!removed.is_empty())
    }

    pub fn password(&self, secret: &Secret) -> Result<SecretString> {
        self.unseal(&secret.password_name())?.ok_or_else(|| StoreError::Seal(secret.password_name()))
    }

    pub fn command(&self, secret: &Secret, which: Holds) -> Result<SecretString> {
        self.unseal(&secret.command_name(which))?.ok_or_else(|| StoreError::Seal(secret.command_name(which)))
    }

    pub fn seed(&self, secret: &Secret) -> Result<Seed> {
        let seed = self.unseal(&secret.seed_name())?.and_then(|text| text.expose_secret().parse().ok());
        seed.ok_or_else(|| StoreError::Seal(secret.seed_name()))
    }

    pub(crate) fn learn_all_sealed(&self) -> Result<()> {
        for name in self.key_names()? {
            self.unseal(&name)?.inspect(|key| self.learn_key(name, key));
        }
        self.secrets()?.iter().try_for_each(|secret| self.learn_secret(secret))
    }

    pub(crate) fn learn_key(&self, name: String, key: &SecretString) {
        self.mask().learn(Source::Sealed(name), key.expose_secret(), Bound::Nowhere);
    }

    fn learn_secret(&self, secret: &Secret) -> Result<()> {
        let (source, bound) = (Source::Sealed(secret.password_name()), Bound::To(secret.site.clone()));
        if secret.command.is_some() && self.unseal(&secret.password_name())?.is_none() {
            self.mask().expect(secret.password_name(), secret.site.clone());
        } else {
            self.mask().learn(source, self.password(secret)?.expose_secret(), bound);
        }
        if secret.one_time_code && secret.code_command.is_none() {
            self.learn_key(secret.seed_name(), &self.seed(secret)?.key());
        }
        Ok(())
    }

    fn forget(&self, sealed: &[String]) {
        sealed.iter().for_each(|name| self.mask().forget(&Source::Sealed(name.clone())));
    }
}

/// Returns the names that were sealed for it.
pub(crate) fn delete(transaction: &Transaction<'_>, name: &str) -> Result<Vec<String>> {
    let unseal = "DELETE FROM sealed WHERE secret = ?1 RETURNING json_quote(name)";
    let mut sealed = records(transaction, unseal, [name])?;
    // One whose command has never run is known to the mask under this name all the same.
    let deleted: Vec<Secret> =
        records(transaction, "DELETE FROM secrets WHERE name = ?1 RETURNING json", [name])?;
    sealed.extend(deleted.iter().map(Secret::password_name));
    Ok(sealed)
}
