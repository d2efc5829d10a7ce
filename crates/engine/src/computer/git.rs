//! Git over HTTP. Fetching and pushing both use POST, with bodies that are no form.

use std::{collections::HashSet, os::unix::fs::FileExt};

use http::{HeaderMap, Method, header, response::Parts};
use tapfirst_classify::{Change, Field, Verb};
use tapfirst_gate::Kind;
use tapfirst_proxy::{Body, Held};
use url::Url;

const FETCH: &str = "git-upload-pack";
const PUSH: &str = "git-receive-pack";
/// A packet of no length, which ends a list. Before a large push, Git sends it alone to test the connection.
const FLUSH: &[u8] = b"0000";
const LONGEST_UPDATES: usize = 64 << 10;
const SHORT_ID: usize = 10;

/// The address of a service, if this answer is a Git server's offer of it.
pub(super) fn repository_in(url: &Url, head: &Parts) -> Option<String> {
    let service =
        [FETCH, PUSH].into_iter().find(|service| has_type(&head.headers, service, "advertisement"))?;
    let repository = url[..url::Position::AfterPath].strip_suffix("/info/refs")?;
    Some(format!("{repository}/{service}"))
}

/// Only an address that has answered as a repository counts, so that no other write can dress up as a fetch.
pub(super) fn only_fetches(held: &Held, repositories: &HashSet<String>) -> bool {
    let uses = |service| held.url().path().ends_with(service) && has_type(held.headers(), service, "request");
    let is_probe = matches!(held.body(), Body::Bytes(bytes) if bytes == FLUSH);
    held.method() == Method::POST
        && repositories.contains(held.url().as_str())
        && (uses(FETCH) || uses(PUSH) && is_probe)
}

/// Adds the branches and tags that a push would change to its card.
pub(super) fn describe_push(held: &Held, mut change: Change) -> Change {
    if !held.url().path().ends_with(PUSH) || !has_type(held.headers(), PUSH, "request") {
        return change;
    }
    let mut start = vec![0; LONGEST_UPDATES];
    let start = match held.body() {
        Body::Bytes(bytes) => &bytes[..],
        Body::Spilled { file, .. } => {
            file.read_at(&mut start, 0).ok().and_then(|read| start.get(..read)).unwrap_or_default()
        }
    };
    let is_nothing = |id: &str| id.bytes().all(|digit| digit == b'0');
    let mut fields = Vec::new();
    for [old, new, name] in packets(start).filter_map(update_in) {
        let value = if is_nothing(new) {
            "delete".into()
        } else if is_nothing(old) {
            format!("create at {new:.SHORT_ID$}")
        } else {
            format!("{old:.SHORT_ID$} → {new:.SHORT_ID$}")
        };
        if is_nothing(new) && change.kind < Kind::Delete {
            (change.kind, change.verb) = (Kind::Delete, Verb::Delete);
        }
        fields.push(Field::new(name, name, value));
    }
    if change.kind == Kind::Send {
        change.verb = Verb::Upload;
    }
    change.fields.splice(..0, fields);
    change
}

/// Each packet starts with its whole length, in four hexadecimal digits.
fn packets(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::from_str_radix(str::from_utf8(bytes.get(..FLUSH.len())?).ok()?, 16).ok()?;
        let (packet, rest) = bytes.split_at_checked(length)?;
        bytes = rest;
        packet.get(FLUSH.len()..)
    })
}

/// The old id, the new id and the name of a reference.
fn update_in(packet: &[u8]) -> Option<[&str; 3]> {
    let line = str::from_utf8(packet.split(|byte| *byte == 0).next()?).ok()?;
    line.trim_end().splitn(3, ' ').collect::<Vec<_>>().try_into().ok()
}

fn has_type(headers: &HeaderMap, service: &str, part: &str) -> bool {
    let named = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    named.is_some_and(|named| named.starts_with(&format!("application/x-{service}-{part}")))
}
