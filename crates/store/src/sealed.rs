//! Keys and passwords, encrypted under a key that is kept in a file of its own.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
};

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use rusqlite::{OptionalExtension, Transaction, params};
use secrecy::{ExposeSecret, SecretString, zeroize::Zeroizing};

use crate::{Store, StoreError, database::Result};

pub(crate) struct Sealed {
    name: String,
    nonce: [u8; 24],
    ciphertext: Vec<u8>,
}

impl Sealed {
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

    /// The name is authenticated with the value, so one secret cannot be passed off as another.
    pub(crate) fn sealed(&self, name: String, secret: &SecretString) -> Result<Sealed> {
        let failed = || StoreError::Seal(name.clone());
        let mut nonce = [0; 24];
        getrandom::fill(&mut nonce).map_err(|_| failed())?;
        let payload = Payload { msg: secret.expose_secret().as_bytes(), aad: name.as_bytes() };
        let ciphertext = self.cipher()?.encrypt(&nonce.into(), payload).map_err(|_| failed())?;
        Ok(Sealed { name, nonce, ciphertext })
    }

    pub fn unseal(&self, name: &str) -> Result<Option<SecretString>> {
        let row: Option<([u8; 24], Vec<u8>)> = self.read(|connection| {
            let query = "SELECT nonce, ciphertext FROM sealed WHERE name = ?1";
            connection.query_one(query, [name], |row| row.try_into()).optional()
        })?;
        let Some((nonce, ciphertext)) = row else { return Ok(None) };
        let plain = self.cipher()?.decrypt(&nonce.into(), Payload { msg: &ciphertext, aad: name.as_bytes() });
        let text = plain.ok().and_then(|bytes| String::from_utf8(bytes).ok());
        text.map(|text| Some(text.into())).ok_or_else(|| StoreError::Seal(name.into()))
    }

    fn cipher(&self) -> Result<XChaCha20Poly1305> {
        let path = self.0.folder.join("sealing.key");
        let create = || {
            let mut key = Zeroizing::new([0; 32]);
            getrandom::fill(key.as_mut_slice()).map_err(io::Error::other)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0.folder)?;
            file.write_all(key.as_slice())?;
            file.as_file().sync_all()?;
            match file.persist_noclobber(&path) {
                Err(raced) if raced.error.kind() != ErrorKind::AlreadyExists => Err(raced.error),
                _ => File::open(&self.0.folder)?.sync_all(),
            }
        };
        let load = || {
            if !path.try_exists()? {
                create()?;
            }
            let key = Zeroizing::new(fs::read(&path)?);
            XChaCha20Poly1305::new_from_slice(&key).map_err(|_| io::Error::other("it is not 32 bytes long"))
        };
        load().map_err(|source| StoreError::SealingKey { path: path.clone(), source })
    }
}
