//! Keeping the snapshots under their cap.

use std::{cmp::Reverse, collections::HashSet, fs, path::Path};

use serde::{Deserialize, Serialize};

use crate::{
    contents::{Contents, Hash},
    entry::Entry,
    error::{Result, at},
    index::Index,
    record::Record,
    saved,
};

/// Below the cap, content that nothing needs any more is deleted each time the store has grown by this much.
const SWEEP_EVERY: u64 = 256 << 20;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    kept: u64,
    pub added: u64,
}

impl Usage {
    pub fn needs_pruning(&self, most_bytes: u64) -> bool {
        self.added > SWEEP_EVERY || self.kept + self.added > most_bytes
    }
}

/// Keeps the files as they are now, the record `in_use`, and as many of the newest others as fit.
pub(crate) fn prune(
    index: &Index,
    records: &Path,
    in_use: &Path,
    contents: &Contents,
    most_bytes: u64,
) -> Result<Usage> {
    let mut wanted = HashSet::new();
    let mut kept = want(index.entries(), &HashSet::new(), &mut wanted);
    let mut paths: Vec<_> =
        fs::read_dir(records).map_err(at(records))?.flatten().map(|it| it.path()).collect();
    paths.retain(|path| path.extension().is_none());
    paths.sort_by_cached_key(|path| {
        Reverse((path == in_use, path.metadata().and_then(|it| it.modified()).ok()))
    });
    let mut is_full = false;
    for path in paths {
        let Some(record) = saved::read::<Record>(&path)?.filter(|it| !it.changes.is_empty()) else {
            continue;
        };
        let mut more = HashSet::new();
        let bytes = want(record.entries(), &wanted, &mut more);
        is_full |= path != in_use && kept + bytes > most_bytes;
        if is_full {
            saved::write(&path, &Record { is_pruned: true, ..Record::default() })?;
        } else {
            kept += bytes;
            wanted.extend(more);
        }
    }
    contents.keep_only(&wanted)?;
    Ok(Usage { kept, added: 0 })
}

/// Puts the contents that are not `known` into `more`, and returns their size.
fn want<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    known: &HashSet<Hash>,
    more: &mut HashSet<Hash>,
) -> u64 {
    let is_new =
        |entry: &&Entry| entry.hash().is_some_and(|hash| !known.contains(&hash) && more.insert(hash));
    entries.filter(is_new).map(|entry| entry.stamp.size).sum()
}
