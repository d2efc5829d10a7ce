//! Well-known names of files and folders that hold logins.

use std::{collections::HashSet, ffi::OsStr, os::unix::ffi::OsStrExt, sync::LazyLock};

#[derive(Default)]
struct Names {
    folders: HashSet<&'static [u8]>,
    files: HashSet<&'static [u8]>,
    exceptions: HashSet<&'static [u8]>,
    /// What a name starts and ends with.
    patterns: Vec<(&'static [u8], &'static [u8])>,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| {
    let mut names = Names::default();
    for line in lines_of(include_str!("../data/credential-names.txt")) {
        if let Some(folder) = line.strip_suffix('/') {
            names.folders.insert(folder.as_bytes());
        } else if let Some(exception) = line.strip_prefix('!') {
            names.exceptions.insert(exception.as_bytes());
        } else if let Some((start, end)) = line.split_once('*') {
            names.patterns.push((start.as_bytes(), end.as_bytes()));
        } else {
            names.files.insert(line.as_bytes());
        }
    }
    names
});

/// The lines of a data file, without comments and blank ones.
pub(crate) fn lines_of(data: &str) -> impl Iterator<Item = &str> {
    data.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub(crate) fn is_credential_folder(name: &OsStr) -> bool {
    NAMES.folders.contains(name.to_ascii_lowercase().as_bytes())
}

pub(crate) fn is_credential_file(name: &OsStr) -> bool {
    let name = name.to_ascii_lowercase();
    // An editor's backup holds the same.
    let name = name.as_bytes().strip_suffix(b"~").unwrap_or(name.as_bytes());
    let fits = |(start, end): &(&[u8], &[u8])| name.starts_with(start) && name.ends_with(end);
    (NAMES.files.contains(name) || NAMES.patterns.iter().any(fits)) && !NAMES.exceptions.contains(name)
}
