//! What one task changed, over all of its commands.

use std::{collections::BTreeMap, ffi::OsString};

use serde::{Deserialize, Serialize};

use crate::{
    entry::{Entry, same},
    index::Index,
};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// In this order a folder comes before all that is in it.
    pub changes: BTreeMap<OsString, Change>,
    /// Its contents are gone. It stays only to say so.
    pub is_pruned: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    pub is_undone: bool,
}

impl Record {
    /// Adds a command's changes, but none made after `until`. Returns how many there were.
    pub fn add(&mut self, before: &Index, after: &Index, until: i64) -> usize {
        let mut count = 0;
        for path in &before.differences(after) {
            let (old, new) = (before.get(path), after.get(path));
            let is_later = new.is_some_and(|new| !new.is_folder() && new.stamp.changed > until);
            if same(old, new) || is_later || before.is_blind_to(path) || after.is_blind_to(path) {
                continue;
            }
            count += 1;
            // If the owner changed it between two commands, theirs is the version to go back to.
            let first = self.changes.remove(path).filter(|earlier| same(earlier.after.as_ref(), old));
            let before = first.map_or_else(|| old.cloned(), |first| first.before);
            if !same(before.as_ref(), new) {
                self.changes.insert(path.clone(), Change { before, after: new.cloned(), is_undone: false });
            }
        }
        count
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.changes.values().flat_map(|change| change.before.iter().chain(&change.after))
    }
}
