//! What a site keeps in the profile, and removing that.

use std::{
    collections::BTreeSet,
    fs::{self, OpenOptions},
    io::{self, Write},
    path::Path,
};

use serde::Deserialize;
use serde_json::json;
use tapfirst_gate::{Site, TaskId};
use tokio::time::timeout;
use url::{Origin, Url};

use crate::{
    Browser, Profile, Window,
    browser::Shared,
    error::{BrowserError, Result},
    state::State,
    window::BROWSER_LIMIT,
};

/// Chromium clears storage only by origin and cannot list the origins, so the profile keeps a list.
const VISITED: &str = "tapfirst-origins.txt";

/// What a page tells of being signed in.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignInSigns {
    pub asks_for_password: bool,
    pub has_local_data: bool,
}

/// All that a page can keep data in, apart from cookies.
const LOCAL_DATA: &str =
    "indexeddb,local_storage,file_systems,websql,cache_storage,service_workers,storage_buckets";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clearing {
    Everything,
    /// Where an app queues what it could not send.
    LocalData,
}

impl Window {
    pub async fn sign_in_signs(&self) -> Result<SignInSigns> {
        let action = self.attend()?;
        action.call(&action.top().await?, "signInSigns", json!([])).await
    }
}

impl Browser {
    /// Closes the site's tabs, and clears what it keeps.
    pub async fn clear_site(&self, site: &Site, clearing: Clearing) -> Result<()> {
        let shows_site = |url: Option<Url>| url.as_ref().and_then(Site::of).as_ref() == Some(site);
        self.0.close_tabs(|tab| tab.profile == Profile::Agent && shows_site(tab.url())).await;
        // These commands work only through a tab.
        let window = self.window(TaskId::random());
        let cleared = timeout(BROWSER_LIMIT, clear(&window, site, clearing)).await;
        window.close().await;
        cleared.map_err(|_| BrowserError::Unresponsive)?
    }
}

async fn clear(window: &Window, site: &Site, clearing: Clearing) -> Result<()> {
    window.open_tab(Profile::Agent).await?;
    let session = window.attend()?.look(|tab| tab.session.clone())?;
    let Shared { cdp, profile, .. } = &*window.shared;
    if clearing == Clearing::Everything {
        for cookie in window.shared.cookies_of(site).await? {
            cdp.run(&session, "Network.deleteCookies", json!(cookie)).await?;
        }
    }
    let visited = fs::read_to_string(profile.join(VISITED)).unwrap_or_default();
    let of_site = |origin: &&str| Url::parse(origin).is_ok_and(|url| Site::of(&url).as_ref() == Some(site));
    let origins: BTreeSet<_> = visited.lines().filter(of_site).collect();
    let types = if clearing == Clearing::Everything { "all" } else { LOCAL_DATA };
    for origin in origins {
        cdp.run(&session, "Storage.clearDataForOrigin", json!({ "origin": origin, "storageTypes": types }))
            .await?;
    }
    // Signed-in pages could otherwise come back from the cache.
    cdp.run(&session, "Network.clearBrowserCache", json!({})).await
}

impl Shared {
    pub fn remember_visit(&self, state: &mut State, origin: Origin) {
        let path = self.profile.join(VISITED);
        if state.visited.is_empty() {
            let saved = fs::read_to_string(&path).unwrap_or_default();
            state.visited = saved.lines().filter_map(|line| Some(Url::parse(line).ok()?.origin())).collect();
        }
        if state.visited.insert(origin.clone())
            && let Err(error) = note_origin(&self.profile, &origin)
        {
            tracing::warn!(%error, "cannot note a visited site, so signing out of it will leave its storage");
        }
    }
}

pub(crate) fn note_origin(profile: &Path, origin: &Origin) -> io::Result<()> {
    let line = origin.ascii_serialization() + "\n";
    OpenOptions::new().append(true).create(true).open(profile.join(VISITED))?.write_all(line.as_bytes())
}
