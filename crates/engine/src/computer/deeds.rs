//! Reads a command's request by the protocol that it speaks: Git's, a package manager's or a forge's.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use tapfirst_classify::{self as classify, Reading, Request, Resource, bounded};
use tapfirst_computer::Files;
use tapfirst_deeds::{self as deeds, Disk, PushReport};
use tapfirst_gate::Attempt;
use tapfirst_proxy::{self as proxy, Body, Held};
use tapfirst_store::Outcome;
use tokio::task::block_in_place;

use super::Computer;
use crate::web::Released;

const LONGEST_REPORT: usize = 1 << 20;
const LONGEST_REASON: usize = 600;

/// What the task's commands can read, and no more.
struct Readable<'a>(&'a Files);

impl Disk for Readable<'_> {
    fn open(&self, path: &Path) -> Option<File> {
        self.0.read(path).ok()
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        self.0.list(folder).into_iter().flatten().map(|entry| folder.join(entry.name)).collect()
    }
}

impl Computer {
    /// Corrects the reading where a protocol says more than a request's words do: a package may well be
    /// called "delete".
    pub(crate) async fn by_protocol(&self, held: &Held, mut reading: Reading) -> Reading {
        let (request, method, url) = (as_request(held), held.method(), held.url());
        // Only an address that has answered as a repository counts, so no other write can dress up as Git's.
        let is_repository = self.reached.repositories.lock().contains(url.as_str());
        let is_read = method.is_safe() && held.body().is_empty() && self.is_download(url).await
            || method == http::Method::POST && self.task.engine.owner_setup().await.indexes.is_audit(url)
            || is_repository && deeds::only_fetches(&request);
        match &mut reading {
            _ if is_read => return Reading::Load,
            Reading::Write { change, excuse: None } if deeds::is_push(&request) => {
                let sandbox = self.sandbox();
                let files = async { sandbox.as_ref()?.files(self.starting_folder()).await.ok() }.await;
                block_in_place(|| {
                    let repositories =
                        sandbox.map(|sandbox| sandbox.repositories_in_use()).unwrap_or_default();
                    let mut describe = |disk: Option<&dyn Disk>| {
                        deeds::describe_push(&request, change, is_repository, disk.zip(Some(&*repositories)));
                    };
                    let with_files = files.map(|files| {
                        files.as_agent(|files| {
                            describe(Some(&Readable(files)));
                            Ok(())
                        })
                    });
                    if !matches!(with_files, Some(Ok(()))) {
                        describe(None);
                    }
                });
            }
            Reading::Write { change, excuse: None } => block_in_place(|| deeds::describe(&request, change)),
            _ => {}
        }
        reading
    }
}

/// Sends a command's change, and says what became of it.
pub(super) async fn release_change(held: Held, attempt: Attempt) -> Released {
    let (mut report, most_bytes) =
        (PushReport::default(), deeds::is_push(&as_request(&held)).then_some(LONGEST_REPORT));
    let read = |_: &_, answer: Option<&[u8]>| report = answer.map(PushReport::read).unwrap_or_default();
    match held.release_and_read(attempt, most_bytes, read).await {
        proxy::Outcome::Answered { status: 200, .. } if !report.refused.is_empty() => {
            let outcome = if report.accepted == 0 { Outcome::Rejected } else { Outcome::Accepted };
            let refused = bounded(&report.refused.join("; "), LONGEST_REASON);
            Released::Read(outcome, format!("the site turned down {refused}"))
        }
        outcome => Released::Unread(outcome),
    }
}

fn as_request(held: &Held) -> Request<'_> {
    let body = match held.body() {
        Body::Bytes(bytes) => classify::Body::Bytes(bytes),
        Body::Spilled { file, len } => classify::Body::Spilled { file, len: *len },
    };
    Request {
        method: held.method(),
        url: held.url(),
        headers: held.headers(),
        body,
        resource: Resource::default(),
    }
}
