//! Keys and passwords, encrypted under a key that is kept in a file of its own.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
};

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use rusqlite::{OptionalExtension, Row, Transaction, params};
use secrecy::{ExposeSecret, SecretString, zeroize::Zeroizing};

use crate::{
    Store, StoreError,
    database::{Result, records},
    secrets,
};

pub(crate) const SEALING_KEY: &str = "sealing.key";

pub(crate) struct Sealed {
    name: String,
    nonce: [u8; 24],
    ciphertext: Vec<u8>,
}

impl Sealed {
    /// The name is authenticated with the value, so one secret cannot be passed off as another.
    fn new(name: String, secret: &SecretString, key: &XChaCha20Poly1305) -> Result<Self> {
        let failed = || StoreError::Seal(name.clone());
        let mut nonce = [0; 24];
        getrandom::fill(&mut nonce).map_err(|_| failed())?;
        let payload = Payload { msg: secret.expose_secret().as_bytes(), aad: name.as_bytes() };
        let ciphertext = key.encrypt(&nonce.into(), payload).map_err(|_| failed())?;
        Ok(Self { name, nonce, ciphertext })
    }

    fn of(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (name, nonce, ciphertext) = row.try_into()?;
        Ok(Self { name, nonce, ciphertext })
    }

    fn open(&self, key: &XChaCha20Poly1305) -> Option<SecretString> {
        let payload = Payload { msg: &self.ciphertext, aad: self.name.as_bytes() };
        Some(String::from_utf8(key.decrypt(&self.nonce.into(), payload).ok()?).ok()?.into())
    }

    pub(crate) fn insert(&self, transaction: &Transaction<'_>, secret: Option<&str>) -> Result<()> {
        let row = params![self.name, secret, self.nonce, self.ciphertext];
        transaction.execute("INSERT OR REPLACE INTO sealed VALUES (?1, ?2, ?3, ?4)", row)?;
        Ok(())
    }
}

impl Store {
    /// Saves a key, which is masked from then on.
    pub fn seal(&self, name: &str, key: &SecretString) -> Result<()> {
        let sealed = self.sealed(name.into(), key)?;
        self.transact_synced(|transaction| sealed.insert(transaction, None))?;
        self.learn_key(name.into(), key);
        Ok(())
    }

    /// The names of all that [`Self::seal`] saved.
    pub fn key_names(&self) -> Result<Vec<String>> {
        self.records("SELECT json_quote(name) FROM sealed WHERE secret IS NULL ORDER BY name", [])
    }

    /// It stays masked until tapfirst restarts, since a running task may still use it.
    pub fn remove_key(&self, name: &str) -> Result<()> {
        self.write("DELETE FROM sealed WHERE name = ?1 AND secret IS NULL", [name])
    }

    pub(crate) fn sealed(&self, name: String, secret: &SecretString) -> Result<Sealed> {
        Sealed::new(name, secret, &self.key_to_seal_with()?)
    }

    pub(crate) fn all_sealed(
        &self,
        all: impl Iterator<Item = (String, SecretString)>,
    ) -> Result<Vec<Sealed>> {
        let key = self.key_to_seal_with()?;
        all.map(|(name, secret)| Sealed::new(name, &secret, &key)).collect()
    }

    pub fn unseal(&self, name: &str) -> Result<Option<SecretString>> {
        let sealed = self.read(|connection| {
            let query = "SELECT name, nonce, ciphertext FROM sealed WHERE name = ?1";
            connection.query_one(query, [name], Sealed::of).optional()
        })?;
        let open = |sealed: Sealed| sealed.open(&self.key().ok()?);
        sealed.map(|sealed| open(sealed).ok_or_else(|| StoreError::Seal(name.into()))).transpose()
    }

    /// Fails unless all that is sealed opens and is masked. Returns whether that has only now come about.
    pub fn unlock(&self) -> Result<bool> {
        let mut masks_all = self.0.masks_all.lock();
        self.check_sealing_key()?;
        if !*masks_all {
            self.learn_all_sealed()?;
        }
        Ok(!std::mem::replace(&mut masks_all, true))
    }

    /// The names of what the sealing key does not open, or of all if it is missing.
    pub fn unreadable(&self) -> Result<Vec<String>> {
        let all: Vec<Sealed> = self.read(|connection| {
            let mut query =
                connection.prepare_cached("SELECT name, nonce, ciphertext FROM sealed ORDER BY name")?;
            query.query_map([], Sealed::of)?.collect()
        })?;
        let key = self.key().ok();
        let closed = all.into_iter().filter(|sealed| key.as_ref().and_then(|key| sealed.open(key)).is_none());
        Ok(closed.map(|sealed| sealed.name).collect())
    }

    /// Deletes all that is [`Self::unreadable`], and returns its names.
    pub fn drop_unreadable(&self) -> Result<Vec<String>> {
        let names = self.unreadable()?;
        self.transact_synced(|transaction| {
            for name in &names {
                let delete = "DELETE FROM sealed WHERE name = ?1 RETURNING json_quote(secret)";
                for secret in records::<Option<String>>(transaction, delete, [name])?.iter().flatten() {
                    secrets::delete(transaction, secret)?;
                }
            }
            Ok(())
        })?;
        Ok(names)
    }

    fn check_sealing_key(&self) -> Result<()> {
        let Some(name) = self.unreadable()?.into_iter().next() else { return Ok(()) };
        let problem = match self.key() {
            Ok(_) => format!("is not the one that sealed {name}"),
            Err(error) if error.kind() == ErrorKind::NotFound => "is missing".into(),
            Err(error) => format!("cannot be read ({error})"),
        };
        Err(StoreError::SealingKey { path: self.0.folder.join(SEALING_KEY), problem })
    }

    fn key(&self) -> io::Result<XChaCha20Poly1305> {
        let key = Zeroizing::new(fs::read(self.0.folder.join(SEALING_KEY))?);
        XChaCha20Poly1305::new_from_slice(&key)
            .map_err(|_| io::Error::new(ErrorKind::InvalidData, "it is not 32 bytes long"))
    }

    /// A new key is made only while nothing is sealed, so the old one can always be put back.
    fn key_to_seal_with(&self) -> Result<XChaCha20Poly1305> {
        let (_one_at_a_time, path) = (self.0.masks_all.lock(), self.0.folder.join(SEALING_KEY));
        self.check_sealing_key()?;
        let create = || {
            let mut key = Zeroizing::new([0; 32]);
            getrandom::fill(key.as_mut_slice()).map_err(io::Error::other)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0.folder)?;
            file.write_all(key.as_slice())?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            File::open(&self.0.folder)?.sync_all()?;
            self.key()
        };
        let key = self.key().or_else(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::InvalidData => create(),
            _ => Err(error),
        });
        key.map_err(|source| StoreError::of_file(path.clone(), source))
    }
}
