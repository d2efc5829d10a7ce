//! What a task remembers between messages.

use rusqlite::{Connection, params};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tapfirst_gate::TaskId;

use crate::{
    Store,
    database::{Result, records},
};

const BLOCK: usize = 16 * 1024;

impl Store {
    /// Masks it, and writes the blocks that differ from last time.
    pub fn remember(&self, task: &TaskId, memory: &mut (impl Serialize + DeserializeOwned)) -> Result<()> {
        self.mask().record(memory);
        let json = serde_json::to_vec(memory)?;
        self.transact(|transaction| write(transaction, task, &json))
    }

    pub fn recall<T: DeserializeOwned>(&self, task: &TaskId) -> Result<Option<T>> {
        let json = self.read(|connection| read(connection, task))?;
        Ok((!json.is_empty()).then(|| serde_json::from_slice(&json)).transpose()?)
    }

    /// Returns whether any held a secret.
    pub(crate) fn mask_memories(&self, connection: &Connection) -> Result<bool> {
        let mut changed = false;
        for task in records(connection, "SELECT json_quote(task) FROM memories WHERE place = 0", [])? {
            let json = read(connection, &task)?;
            if !self.mask().shows_in(&String::from_utf8_lossy(&json)) {
                continue;
            }
            let mut memory: Value = serde_json::from_slice(&json)?;
            if self.mask().record(&mut memory) {
                write(connection, &task, &serde_json::to_vec(&memory)?)?;
                changed = true;
            }
        }
        Ok(changed)
    }
}

fn write(connection: &Connection, task: &TaskId, json: &[u8]) -> Result<()> {
    let mut put = connection.prepare_cached(
        "INSERT INTO memories SELECT id, ?2, ?3 FROM tasks WHERE id = ?1
         ON CONFLICT DO UPDATE SET bytes = ?3 WHERE bytes != ?3",
    )?;
    let mut place = 0;
    for block in json.chunks(BLOCK) {
        put.execute(params![task.as_str(), place, block])?;
        place += 1;
    }
    let mut trim = connection.prepare_cached("DELETE FROM memories WHERE task = ?1 AND place >= ?2")?;
    trim.execute(params![task.as_str(), place])?;
    Ok(())
}

fn read(connection: &Connection, task: &TaskId) -> rusqlite::Result<Vec<u8>> {
    let mut query = connection.prepare_cached("SELECT bytes FROM memories WHERE task = ?1 ORDER BY place")?;
    let blocks = query.query_map([task.as_str()], |row| row.get(0))?;
    Ok(blocks.collect::<rusqlite::Result<Vec<Vec<u8>>>>()?.concat())
}
