//! Git over HTTP. Fetching and pushing both use POST, with bodies that are no form.

mod commands;
mod history;
mod objects;
mod pack;
mod report;
mod trees;

use std::{
    collections::BTreeSet,
    path::PathBuf,
    time::{Duration, Instant},
};

use commands::{Commands, FLUSH, Update};
use http::{HeaderMap, Method, header};
pub use objects::Disk;
use objects::Objects;
use percent_encoding::percent_decode_str;
pub use report::PushReport;
use tapfirst_classify::{Body, Change, RefChange, RefEffect, Request, Shipment, Unknown, Verb, bounded};
use tapfirst_gate::{Digest, Kind, Operation};
use url::{Position, Url};

use crate::{field, line, span::Span};

const FETCH: &str = "git-upload-pack";
const PUSH: &str = "git-receive-pack";
/// For going through the pack, and then again for the history.
const PATIENCE: Duration = Duration::from_secs(10);
const SHORT_ID: usize = 10;
const MOST_NAMED: usize = 12;

/// Whether this is the request with which Git begins a fetch or a push.
pub fn opens_git(url: &Url) -> bool {
    let service = url.query().and_then(|query| query.strip_prefix("service="));
    url.path().ends_with("/info/refs") && matches!(service, Some(FETCH | PUSH))
}

/// The address of a service, if an answer with these headers is a Git server's offer of it.
pub fn git_service_in(url: &Url, answer: &HeaderMap) -> Option<String> {
    let service = [FETCH, PUSH].into_iter().find(|service| has_type(answer, service, "advertisement"))?;
    let repository = url[..Position::AfterPath].strip_suffix("/info/refs")?;
    Some(format!("{repository}/{service}"))
}

/// Before a large push, Git sends an empty list alone to test the connection.
pub fn only_fetches(request: &Request) -> bool {
    uses(request, FETCH) || uses(request, PUSH) && matches!(request.body, Body::Bytes(FLUSH))
}

pub fn is_push(request: &Request) -> bool {
    uses(request, PUSH)
}

fn uses(request: &Request, service: &str) -> bool {
    request.method == Method::POST
        && request.url.path().ends_with(service)
        && has_type(request.headers, service, "request")
}

fn has_type(headers: &HeaderMap, service: &str, part: &str) -> bool {
    let named = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    named.is_some_and(|named| named.starts_with(&format!("application/x-{service}-{part}")))
}

/// A push leaves out what the server has, so that is looked for in the `local` folders of Git's. Unless the
/// address `is_repository`, the request may be something else in disguise, and keeps all that was said of it.
pub fn describe_push(
    request: &Request,
    change: &mut Change,
    is_repository: bool,
    local: Option<(&dyn Disk, &[PathBuf])>,
) {
    let mut body = Span::of(request.body, Instant::now() + PATIENCE);
    let is_plain = !request.headers.contains_key(header::CONTENT_ENCODING);
    let commands = if is_plain { Commands::read(&mut body) } else { Commands::default() };
    let shipment = shipment(&commands, body.rest(), local);

    let path = percent_decode_str(request.url.path()).decode_utf8_lossy();
    let repository = path.trim_end_matches(PUSH).trim_matches('/').trim_end_matches(".git");
    let options = commands.options.iter().map(|option| field("option", "Option", option));
    let fields = [field("repository", "Repository", repository)].into_iter().chain(options);
    let gravest = shipment.refs.first().map(|gravest| gravest.effect);
    let kind = if gravest == Some(RefEffect::Delete) { Kind::Delete } else { Kind::Send };
    change.legible = is_repository && shipment.unknowns.is_empty() && !has(&shipment, RefEffect::MaybeForce);
    if is_repository {
        change.fields.clear();
        change.recipients.clear();
    }
    change.fields.splice(..0, fields);
    if is_repository || change.kind <= kind {
        let names = Vec::from_iter(shipment.refs.iter().take(MOST_NAMED).map(RefChange::short_name));
        let object = format!("{repository}:{}", names.join(", "));
        crate::name(change, kind, verb(&shipment), Some(object.trim_end_matches(':')));
    }
    if !commands.updates.is_empty() {
        let said = commands.updates.iter().map(Update::to_string).chain(commands.options.iter().cloned());
        let said: Vec<_> = said.collect();
        let head = change.exact.split_once("\n\n").map_or("", |(head, _)| head);
        let (list, size) = (bounded(&said.join("\n"), 16_000), body.rest().len());
        change.exact = format!("{head}\n\n{list}\n⟨a pack of {size} bytes⟩");
        change.likeness = Digest::of([&change.address].into_iter().chain(&said));
        change.operation = operation(request.url, &commands, &shipment);
    }
    change.shipment = Some(shipment);
}

fn shipment(commands: &Commands, pack: Span, local: Option<(&dyn Disk, &[PathBuf])>) -> Shipment {
    let (mut shipment, mut unknowns) = (Shipment::default(), BTreeSet::new());
    unknowns.extend((!commands.is_whole).then_some(Unknown::Refs));
    let mut objects = Objects::new(commands.hash(), local, PATIENCE);
    objects.take_in(pack);
    let effects = history::read(&commands.updates, &mut objects, &mut shipment, &mut unknowns);
    let short = |id: Option<_>| id.map(|id: gix_hash::ObjectId| id.to_hex_with_len(SHORT_ID).to_string());
    let changed = |(Update { name, old, new }, effect): (&Update, _)| RefChange {
        name: line(name),
        effect,
        old: short(*old),
        new: short(*new),
    };
    shipment.refs = commands.updates.iter().zip(effects).map(changed).collect();
    shipment.refs.sort_by_key(|changed| std::cmp::Reverse(changed.effect));
    // A name that is not shown as it is could stand for several.
    unknowns.extend(commands.updates.iter().any(|it| line(&it.name) != it.name).then_some(Unknown::Refs));
    Shipment { unknowns: Vec::from_iter(unknowns), ..shipment }
}

fn has(shipment: &Shipment, effect: RefEffect) -> bool {
    shipment.refs.iter().any(|changed| changed.effect == effect)
}

fn verb(shipment: &Shipment) -> Verb {
    let deletes_only = |start| {
        let is_one = |it: &RefChange| it.effect == RefEffect::Delete && it.name.starts_with(start);
        !shipment.refs.is_empty() && shipment.refs.iter().all(is_one)
    };
    if deletes_only("refs/heads/") {
        Verb::DeleteBranch
    } else if deletes_only("refs/tags/") {
        Verb::DeleteTag
    } else if has(shipment, RefEffect::Force) {
        Verb::ForcePush
    } else {
        Verb::Push
    }
}

/// A lasting yes covers this repository, these branches and options, and no new force or deletion.
fn operation(url: &Url, commands: &Commands, shipment: &Shipment) -> Operation {
    let call = |changed: &RefChange| match changed.effect {
        RefEffect::Create | RefEffect::Advance => changed.name.clone(),
        RefEffect::MaybeForce | RefEffect::Force => format!("--force {}", changed.name),
        RefEffect::Delete => format!("--delete {}", changed.name),
    };
    let options = commands.options.iter().map(|option| format!("-o {option}"));
    let calls: BTreeSet<_> = shipment.refs.iter().map(call).chain(options).collect();
    let repository =
        url[Position::BeforeHost..Position::AfterPath].trim_end_matches(PUSH).trim_end_matches('/');
    let outline = Digest::of([repository].into_iter().chain(calls.iter().map(String::as_str)));
    Operation {
        request: format!("git push {}", line(repository)),
        calls: calls.iter().take(MOST_NAMED).map(|call| line(call)).collect(),
        control: None,
        outline: format!("{:.32}", format!("{outline:?}")),
    }
}
