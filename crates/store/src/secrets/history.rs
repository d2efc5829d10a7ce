//! A password in what was written before it was saved. Somebody may have pasted it into a chat.

use std::collections::HashSet;

use rusqlite::{Connection, params};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tapfirst_classify::Field;
use tapfirst_gate::{Rule, TaskId};
use tapfirst_secrets::{Bound, Mask, Seed, Source};

use super::Saving;
use crate::{
    Card, Entry, Store, Task,
    copy::existing,
    database::{Result, note_remains, records},
    memory,
};

/// Row ids, each with its task unless it is a rule's.
type Rows = Vec<(i64, Option<TaskId>)>;

/// The records that hold a password.
struct Holders {
    entries: Rows,
    cards: Rows,
    checkout_steps: Rows,
    tasks: Rows,
    rules: Rows,
    memories: Vec<TaskId>,
}

impl Holders {
    fn find(connection: &Connection, mask: &Mask) -> Result<Self> {
        let mut memories = Vec::new();
        for task in records(connection, "SELECT json_quote(task) FROM memories WHERE place = 0", [])? {
            let json = memory::read(connection, &task)?;
            memories.extend(holds::<Value>(&String::from_utf8_lossy(&json), mask)?.then_some(task));
        }
        Ok(Self {
            entries: holding::<Entry>(connection, mask, "journal", "task")?,
            cards: holding::<Card>(connection, mask, "cards", "task")?,
            checkout_steps: holding::<Vec<Field>>(connection, mask, "checkout_steps", "task")?,
            tasks: holding::<Task>(connection, mask, "tasks", "id")?,
            rules: holding::<Rule>(connection, mask, "rules", "NULL")?,
            memories,
        })
    }

    fn their_tasks(&self) -> HashSet<&TaskId> {
        let rows = [&self.entries, &self.cards, &self.checkout_steps, &self.tasks].into_iter().flatten();
        rows.filter_map(|(_, task)| task.as_ref()).chain(&self.memories).collect()
    }

    fn rewrite(&self, connection: &Connection, mask: &Mask) -> Result<()> {
        for (id, _) in &self.entries {
            for mut entry in records::<Entry>(connection, "SELECT json FROM journal WHERE id = ?1", [id])? {
                mask.record(&mut entry);
                // Anew, so that the words that find it in Activity follow.
                connection.execute("DELETE FROM journal WHERE id = ?1", [id])?;
                entry.insert(connection)?;
            }
        }
        rewrite::<Card>(connection, mask, "cards", &self.cards)?;
        rewrite::<Vec<Field>>(connection, mask, "checkout_steps", &self.checkout_steps)?;
        rewrite::<Task>(connection, mask, "tasks", &self.tasks)?;
        rewrite::<Rule>(connection, mask, "rules", &self.rules)?;
        for task in &self.memories {
            let mut memory: Value = serde_json::from_slice(&memory::read(connection, task)?)?;
            mask.record(&mut memory);
            memory::write(connection, task, &serde_json::to_vec(&memory)?)?;
        }
        // A picture cannot be searched or masked afterwards.
        for task in self.their_tasks() {
            for statement in [
                "DELETE FROM pictures WHERE task = ?1",
                "UPDATE cards SET once = NULL, json = json_replace(json, '$.picture', NULL) WHERE task = ?1",
                "UPDATE journal SET json = json_replace(json, '$.picture', NULL)
                 WHERE task = ?1 AND json ->> 'picture' IS NOT NULL",
            ] {
                connection.execute(statement, [task.as_str()])?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// How many tasks, and how many rules, saving these would rewrite.
    pub fn history_with(&self, all: &[Saving]) -> Result<(usize, usize)> {
        self.flush()?;
        let holders = Holders::find(&existing(&self.0.folder)?, &mask_of(all))?;
        Ok((holders.their_tasks().len(), holders.rules.len()))
    }

    pub(super) fn mask_history(&self, all: &[Saving]) -> Result<()> {
        let mask = mask_of(all);
        self.transact(|transaction| {
            let holders = Holders::find(transaction, &mask)?;
            if holders.their_tasks().len() + holders.rules.len() > 0 {
                note_remains(transaction)?;
            }
            holders.rewrite(transaction, &mask)
        })?;
        self.compact()
    }
}

/// Knows nothing else: the owner agreed to no other rewriting.
fn mask_of(all: &[Saving]) -> Mask {
    let mask = Mask::default();
    for Saving { secret, password, seed } in all {
        let learn = |name, value: &SecretString, bound| {
            mask.learn(Source::Sealed(name), value.expose_secret(), bound)
        };
        password.iter().for_each(|password| learn(secret.password_name(), password, Bound::Free(None)));
        let seed = seed.as_ref().and_then(|seed| seed.expose_secret().parse::<Seed>().ok());
        seed.iter().for_each(|seed| learn(secret.seed_name(), &seed.key(), Bound::Nowhere));
    }
    mask
}

/// Whether masking would change the record. One of tapfirst's own words in it stays as it is.
fn holds<T: Serialize + DeserializeOwned>(json: &str, mask: &Mask) -> Result<bool> {
    if !mask.shows_in(json) {
        return Ok(false);
    }
    let mut record: T = serde_json::from_str(json)?;
    let before = serde_json::to_string(&record)?;
    mask.record(&mut record);
    Ok(serde_json::to_string(&record)? != before)
}

fn holding<T: Serialize + DeserializeOwned>(
    connection: &Connection,
    mask: &Mask,
    table: &str,
    task: &str,
) -> Result<Rows> {
    let mut read = connection.prepare(&format!("SELECT rowid, {task}, json FROM {table}"))?;
    let mut rows = Rows::new();
    for row in read.query_map([], |row| <(i64, Option<String>, String)>::try_from(row))? {
        let (row, task, json) = row?;
        rows.extend(holds::<T>(&json, mask)?.then(|| (row, task.as_deref().map(TaskId::from))));
    }
    Ok(rows)
}

fn rewrite<T: Serialize + DeserializeOwned>(
    connection: &Connection,
    mask: &Mask,
    table: &str,
    rows: &Rows,
) -> Result<()> {
    for (row, _) in rows {
        for mut record in
            records::<T>(connection, &format!("SELECT json FROM {table} WHERE rowid = ?1"), [row])?
        {
            mask.record(&mut record);
            let write = format!("UPDATE {table} SET json = ?2 WHERE rowid = ?1");
            connection.execute(&write, params![row, serde_json::to_string(&record)?])?;
        }
    }
    Ok(())
}
