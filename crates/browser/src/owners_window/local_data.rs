//! Where pages keep a sign-in apart from cookies: an origin's `localStorage` and IndexedDB.

use std::{
    fs, io,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{net::TcpSocket, time::timeout};
use url::Url;

use crate::{
    Launch,
    cdp::{Cdp, Session},
    error::{BrowserError, Result},
    launch::{EXIT_LIMIT, Process},
};

const DATABASES: &str = "Default/IndexedDB";
const WORK_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct LocalData {
    /// The origin's own address.
    pub root: Url,
    items: Vec<(String, String)>,
    /// These move as files, since a page can keep a key in one that no script may read.
    databases: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Items {
    entries: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attached {
    session_id: Session,
}

/// Of those origins that have any.
pub(super) async fn read(executable: &Path, profile: &Path, roots: &[Url]) -> Result<Vec<LocalData>> {
    let mut all = Vec::new();
    let read = async |tab: BlankTab| {
        for root in roots {
            if !tab.enter(root).await? {
                continue;
            }
            let which = json!({ "storageId": storage_of(root) });
            let Items { entries } = tab.cdp.ask(&tab.session, "DOMStorage.getDOMStorageItems", which).await?;
            let databases = databases_of(profile, root).map_err(BrowserError::file(profile))?;
            if !entries.is_empty() || !databases.is_empty() {
                all.push(LocalData { root: root.clone(), items: entries, databases });
            }
        }
        Ok(())
    };
    offline(executable, profile, read).await?;
    Ok(all)
}

/// It takes the place of what the profile had for those origins.
pub(super) async fn write(executable: &Path, profile: &Path, all: &[LocalData]) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    all.iter().try_for_each(|data| move_databases(data, profile)).map_err(BrowserError::file(profile))?;
    let write = async |tab: BlankTab| {
        let run = |method, params| tab.cdp.run(&tab.session, method, params);
        for LocalData { root, items, databases } in all {
            if !tab.enter(root).await? {
                continue;
            }
            run("DOMStorage.clear", json!({ "storageId": storage_of(root) })).await?;
            for (key, value) in items {
                let item = json!({ "storageId": storage_of(root), "key": key, "value": value });
                run("DOMStorage.setDOMStorageItem", item).await?;
            }
            // Signing out clears only the databases that Chromium knows of.
            if !databases.is_empty() {
                run("IndexedDB.requestDatabaseNames", json!({ "storageKey": root })).await?;
            }
        }
        // A page that is left has passed on all that was written to it.
        run("Page.navigate", json!({ "url": "about:blank" })).await
    };
    offline(executable, profile, write).await
}

fn storage_of(root: &Url) -> Value {
    json!({ "storageKey": root, "isLocalStorage": true })
}

fn databases_of(profile: &Path, root: &Url) -> io::Result<Vec<PathBuf>> {
    let host = root.host_str().unwrap_or_default().replace(':', "_");
    let origin = format!("{}_{host}_{}", root.scheme(), root.port().unwrap_or(0));
    let folder = profile.join(DATABASES);
    fs::create_dir_all(&folder)?;
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().rsplitn(2, ".indexeddb.").last() == Some(&origin) {
            found.push(entry.path());
        }
    }
    Ok(found)
}

fn move_databases(data: &LocalData, profile: &Path) -> io::Result<()> {
    databases_of(profile, &data.root)?.into_iter().try_for_each(fs::remove_dir_all)?;
    let place = |path: &Path| profile.join(DATABASES).join(path.file_name().unwrap_or_default());
    data.databases.iter().try_for_each(|path| fs::rename(path, place(path)))
}

/// A tab in which every address is an empty page, so that none of a site's own code runs.
struct BlankTab {
    cdp: Cdp,
    session: Session,
}

impl BlankTab {
    async fn open(cdp: Cdp) -> Result<Self> {
        let blank = json!({ "url": "about:blank", "newWindow": true });
        let target: Value = cdp.ask(Session::BROWSER, "Target.createTarget", blank).await?;
        let which = json!({ "targetId": target.get("targetId"), "flatten": true });
        let Attached { session_id: session } =
            cdp.ask(Session::BROWSER, "Target.attachToTarget", which).await?;
        cdp.run(&session, "Fetch.enable", json!({})).await?;
        cdp.run(&session, "Network.enable", json!({})).await?;
        cdp.run(&session, "Network.setBypassServiceWorker", json!({ "bypass": true })).await?;
        Ok(Self { cdp, session })
    }

    /// Returns whether it is at that origin. Chromium may have learned to use HTTPS there.
    async fn enter(&self, root: &Url) -> Result<bool> {
        self.cdp.run(&self.session, "Page.navigate", json!({ "url": root })).await?;
        let frames: Value = self.cdp.ask(&self.session, "Page.getFrameTree", json!({})).await?;
        Ok(frames.pointer("/frameTree/frame/url").and_then(Value::as_str) == Some(root.as_str()))
    }
}

/// Runs Chromium on the profile with no display, and with a proxy that refuses every connection.
async fn offline<Work: Future<Output = Result<()>>>(
    executable: &Path,
    profile: &Path,
    work: impl FnOnce(BlankTab) -> Work,
) -> Result<()> {
    let no_port = |error: io::Error| BrowserError::Launch(error.to_string());
    let deaf = TcpSocket::new_v4().map_err(no_port)?;
    let proxy =
        deaf.bind((Ipv4Addr::LOCALHOST, 0).into()).and_then(|()| deaf.local_addr()).map_err(no_port)?;
    let launch = Launch {
        executable: executable.into(),
        profile: profile.into(),
        downloads: profile.into(),
        download_limits: Default::default(),
        proxy,
        spki: None,
        languages: Vec::new(),
        mask: Default::default(),
    };
    let (process, pipe) = Process::start(&launch).await?;
    let (messages, commands) = pipe.into_split();
    let cdp = Cdp::new(commands);
    let answering = cdp.listen(messages, |session, method, params| {
        if let ("Fetch.requestPaused", Ok(paused)) = (method, serde_json::from_str::<Value>(params)) {
            let headers = json!([{ "name": "Content-Type", "value": "text/html" }]);
            let id = paused.get("requestId");
            let page =
                json!({ "requestId": id, "responseCode": 200, "responseHeaders": headers, "body": "" });
            cdp.tell(session, "Fetch.fulfillRequest", page);
        }
    });
    let working = async {
        let done = timeout(WORK_LIMIT, async { work(BlankTab::open(cdp.clone()).await?).await }).await;
        cdp.tell(Session::BROWSER, "Browser.close", json!({}));
        process.end(EXIT_LIMIT).await;
        done.unwrap_or_else(|_| Err(BrowserError::Launch("it gave no answer".into())))
    };
    tokio::join!(working, answering).0
}
