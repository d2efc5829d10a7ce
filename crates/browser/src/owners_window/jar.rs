//! The cookie jar of a profile whose browser is closed, as a whole. The values stay encrypted.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, Row};
use tapfirst_gate::Site;
use url::Url;

use crate::{
    cookies::JARS,
    error::{BrowserError, Result},
};

const COOKIES: &str =
    "SELECT ltrim(host_key, '.'), source_port, json_array(name, path, value, hex(encrypted_value))
                       FROM cookies";

/// Replaces that of the profile `to`, all at once.
pub(super) fn copy(from: &Path, to: &Path) -> Result<()> {
    let Some(name) = name_in(from) else { return Ok(()) };
    // Reading one takes back a change that a killed Chromium left half made.
    cookies_in(from)?;
    cookies_in(to)?;
    let (jar, copy) = (to.join(name), to.join("tapfirst-cookies"));
    let replace = || {
        jar.parent().map(fs::create_dir_all).transpose()?;
        fs::copy(from.join(name), &copy)?;
        fs::rename(&copy, &jar)
    };
    replace().map_err(BrowserError::file(&jar))
}

/// The sites with a cookie in the profile `after` that is not in `before`, or has another value there.
pub(super) fn changed_sites(before: &Path, after: &Path) -> Result<HashSet<Site>> {
    let site_of = |(host, port, _): &(String, i64, String)| {
        Site::of(&Url::parse(&format!("http://{host}:{}", u16::try_from(*port).unwrap_or(80))).ok()?)
    };
    Ok(cookies_in(after)?.difference(&cookies_in(before)?).filter_map(site_of).collect())
}

fn name_in(profile: &Path) -> Option<&'static str> {
    JARS.into_iter().find(|name| profile.join(name).exists())
}

fn cookies_in(profile: &Path) -> Result<HashSet<(String, i64, String)>> {
    let Some(name) = name_in(profile) else { return Ok(HashSet::new()) };
    rows(profile.join(name), "cookies", COOKIES, |row| row.try_into())
}

/// From one of Chromium's databases, which it may not have filled yet.
pub(super) fn rows<T, All: FromIterator<T> + Default>(
    path: PathBuf,
    table: &str,
    query: &str,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> Result<All> {
    let all = Connection::open(&path).and_then(|database| {
        if !database.table_exists(None, table)? {
            return Ok(All::default());
        }
        database.prepare(query)?.query_map([], read)?.collect()
    });
    all.map_err(|error| BrowserError::File { path, source: io::Error::other(error) })
}
