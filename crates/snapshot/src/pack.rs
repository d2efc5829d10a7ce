//! Small contents, together in one database. A file for each would take a whole block, and most of the time.

use std::{collections::HashSet, path::Path};

use rusqlite::{Connection, OptionalExtension, Result};

use crate::contents::Hash;

pub(crate) struct Pack(Connection);

impl Pack {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        // Hashes come in no order, so adding many is quick only while their index fits in the cache.
        connection.execute_batch(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA cache_size = -65536;
             CREATE TABLE IF NOT EXISTS contents (hash BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL) STRICT",
        )?;
        Ok(Self(connection))
    }

    /// Returns whether it is new. It is lost unless [`Self::sync`] follows.
    pub fn add(&self, hash: Hash, bytes: &[u8]) -> Result<bool> {
        if self.0.is_autocommit() {
            self.0.execute_batch("BEGIN")?;
        }
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO contents VALUES (?1, ?2)")?;
        Ok(insert.execute((hash.0, bytes))? > 0)
    }

    pub fn sync(&self) -> Result<()> {
        if self.0.is_autocommit() { Ok(()) } else { self.0.execute_batch("COMMIT") }
    }

    pub fn get(&self, hash: Hash) -> Result<Option<Vec<u8>>> {
        let mut query = self.0.prepare_cached("SELECT bytes FROM contents WHERE hash = ?1")?;
        query.query_one([hash.0], |row| row.get(0)).optional()
    }

    pub fn keep_only(&self, wanted: &HashSet<Hash>) -> Result<()> {
        let transaction = self.0.unchecked_transaction()?;
        let mut all = self.0.prepare("SELECT hash FROM contents")?;
        let mut hashes = all.query_map([], |row| row.get(0).map(Hash))?.collect::<Result<Vec<_>>>()?;
        hashes.retain(|hash| !wanted.contains(hash));
        for hash in hashes {
            self.0.prepare_cached("DELETE FROM contents WHERE hash = ?1")?.execute([hash.0])?;
        }
        // Each row stands for one page given back to the disk.
        self.0.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
        transaction.commit()
    }
}
