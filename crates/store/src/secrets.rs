//! The owner's saved passwords, each for one site.

use jiff::Timestamp;
use rusqlite::{Transaction, params};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tapfirst_gate::{Rule, Site};
use tapfirst_secrets::{Bound, Mask, Seed, Source};
use utoipa::ToSchema;

use crate::{
    Card, Entry, Store, StoreError, Task,
    database::{Result, records},
};

/// All that anybody is ever shown of a saved password.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Secret {
    pub name: String,
    pub site: Site,
    /// A seed for one-time codes is saved with it.
    pub one_time_code: bool,
    #[schema(value_type = String, format = DateTime)]
    pub added: Timestamp,
}

/// The site is part of the sealed name, so a row that is edited to name another site does not unseal.
impl Secret {
    fn password_name(&self) -> String {
        format!("the password {:?} for {}", self.name, self.site)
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

    /// Replaces the one of that name, and masks it in all that was written before.
    pub fn save_secret(
        &self,
        name: &str,
        site: Site,
        password: &SecretString,
        seed: Option<&SecretString>,
    ) -> Result<Secret> {
        let secret =
            Secret { name: name.into(), site, one_time_code: seed.is_some(), added: Timestamp::now() };
        let values =
            [(secret.password_name(), password)].into_iter().chain(seed.map(|s| (secret.seed_name(), s)));
        let sealed = values.map(|(name, value)| self.sealed(name, value)).collect::<Result<Vec<_>>>()?;
        let replaced = self.transact_synced(|transaction| {
            let replaced = delete(transaction, name)?;
            transaction
                .execute("INSERT INTO secrets VALUES (?1, ?2)", [name, &serde_json::to_string(&secret)?])?;
            sealed.iter().try_for_each(|sealed| sealed.insert(transaction, Some(name)))?;
            Ok(replaced)
        })?;
        self.forget(&replaced);
        self.learn_secret(&secret)?;
        self.mask_history()?;
        Ok(secret)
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

    pub fn seed(&self, secret: &Secret) -> Result<Seed> {
        let seed = self.unseal(&secret.seed_name())?.and_then(|text| text.expose_secret().parse().ok());
        seed.ok_or_else(|| StoreError::Seal(secret.seed_name()))
    }

    /// What does not unseal cannot be used either, and its error comes when somebody tries.
    pub(crate) fn learn_all_sealed(&self) -> Result<()> {
        let keys = self.key_names()?.into_iter().map(|name| {
            self.unseal(&name)?.inspect(|key| self.learn_key(name, key));
            Ok(())
        });
        let secrets = self.secrets()?;
        for error in
            keys.chain(secrets.iter().map(|secret| self.learn_secret(secret))).filter_map(Result::err)
        {
            tracing::warn!("{error}");
        }
        Ok(())
    }

    pub(crate) fn learn_key(&self, name: String, key: &SecretString) {
        self.mask().learn(Source::Sealed(name), key.expose_secret(), Bound::Nowhere);
    }

    fn learn_secret(&self, secret: &Secret) -> Result<()> {
        let (source, bound) = (Source::Sealed(secret.password_name()), Bound::To(secret.site.clone()));
        self.mask().learn(source, self.password(secret)?.expose_secret(), bound);
        if secret.one_time_code {
            self.learn_key(secret.seed_name(), &self.seed(secret)?.key());
        }
        Ok(())
    }

    fn forget(&self, sealed: &[String]) {
        sealed.iter().for_each(|name| self.mask().forget(&Source::Sealed(name.clone())));
    }

    /// Whether saving this as a secret would rewrite a rule or the journal.
    pub fn has_recorded(&self, text: &str) -> Result<bool> {
        let quoted = serde_json::to_string(text)?;
        let query = "SELECT 'true' FROM (SELECT json FROM rules UNION ALL SELECT json FROM journal) WHERE instr(json, ?1) LIMIT 1";
        Ok(!text.is_empty() && !self.records::<bool>(query, [quoted.trim_matches('"')])?.is_empty())
    }

    /// Somebody may have pasted the value into a chat before they thought of saving it.
    fn mask_history(&self) -> Result<()> {
        let changed = self.transact(|transaction| {
            let masked = [
                self.mask_table::<Entry>(transaction, "journal")?,
                self.mask_table::<Card>(transaction, "cards")?,
                self.mask_table::<Task>(transaction, "tasks")?,
                self.mask_table::<Rule>(transaction, "rules")?,
            ];
            let [entries, ..] = &masked;
            for id in entries {
                let read = "SELECT json FROM journal WHERE id = ?1";
                for entry in records::<Entry>(transaction, read, [id])? {
                    transaction.execute("DELETE FROM journal WHERE id = ?1", [id])?;
                    entry.insert(transaction)?;
                }
            }
            if !entries.is_empty() {
                transaction.execute("INSERT INTO activity_words (activity_words) VALUES ('rebuild')", [])?;
            }
            Ok(self.mask_memories(transaction)? || masked.iter().any(|rows| !rows.is_empty()))
        })?;
        if changed {
            // The old text is still in freed pages and in the write-ahead log.
            self.read(|connection| connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"))?;
        }
        Ok(())
    }

    /// Returns the rows that it changed.
    fn mask_table<T: Serialize + DeserializeOwned>(
        &self,
        transaction: &Transaction<'_>,
        table: &str,
    ) -> Result<Vec<i64>> {
        let mut read = transaction.prepare(&format!("SELECT rowid, json FROM {table}"))?;
        let rows = read.query_map([], |row| <(i64, String)>::try_from(row))?;
        let suspects = rows.filter(|row| !row.as_ref().is_ok_and(|(_, json)| !self.mask().shows_in(json)));
        let mut changed = Vec::new();
        for (row, json) in suspects.collect::<rusqlite::Result<Vec<_>>>()? {
            let mut record: T = serde_json::from_str(&json)?;
            if self.mask().record(&mut record) {
                let write = format!("UPDATE {table} SET json = ?2 WHERE rowid = ?1");
                transaction.execute(&write, params![row, serde_json::to_string(&record)?])?;
                changed.push(row);
            }
        }
        Ok(changed)
    }
}

/// Returns the names that were sealed for it.
fn delete(transaction: &Transaction<'_>, name: &str) -> Result<Vec<String>> {
    let unseal = "DELETE FROM sealed WHERE secret = ?1 RETURNING json_quote(name)";
    let sealed = records(transaction, unseal, [name])?;
    transaction.execute("DELETE FROM secrets WHERE name = ?1", [name])?;
    Ok(sealed)
}
