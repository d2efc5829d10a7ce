//! One request from a page or a command: whose it is, what it is, and what becomes of it.

use std::sync::Arc;

use http::{Method, header};
use tapfirst_browser::Label;
use tapfirst_classify::{self as classify, Excuse, Reading};
use tapfirst_gate::{Grounds, Observed, Origin, Site};
use tapfirst_proxy::{Body, Held, Refuse};
use url::Url;

use super::{
    browsers::AgentBrowser,
    own_code::written_in,
    sender::Sender,
    socket,
    traffic::Fate,
    write::{Cleared, Outgoing, Released},
};
use crate::{Engine, door::Withheld, task::Task};

pub(super) async fn receive(engine: Engine, browser: Arc<AgentBrowser>, mut held: Held) {
    // Dropping a request refuses it.
    let Some(label) = label_of(&browser, &held).await else { return };
    held.spell_headers(label.header_names.clone());
    if let Some(mut sender) = Sender::new(&engine, Some(browser), label, held.url()) {
        sender.list(&held);
        // A worker could go on reading after its pages have closed.
        sender.live.browsing.screen_closed().into_iter().for_each(|closed| held.cut_off_by(closed));
        sender.check_authorization(&mut held);
        decide(sender, held).await;
    }
}

pub(crate) async fn receive_from_command(task: Arc<Task>, held: Held) {
    let sender = Sender::new(&task.engine, None, Label::without_tab(task.id.clone()), held.url());
    // A follow-up has the same id, and must not lend its rights to what is left of this task.
    if let Some(sender) = sender.filter(|_| !task.ended.is_cancelled())
        && let Some(held) = sender.live.computer.offer_to_lease(held).await
    {
        decide_without_key_first(sender, held).await;
    }
}

/// So a download that needs no key raises no card.
async fn decide_without_key_first(sender: Sender, held: Held) {
    let Some(stand_in) = sender.live.computer.needless_stand_in(&held).await else {
        return decide(sender, held).await;
    };
    let (twin, turned_away) = held.twin_without(&stand_in);
    if let ((), Some(held)) = tokio::join!(decide(sender.clone(), twin), turned_away) {
        decide(sender, held).await;
    }
}

async fn decide(mut sender: Sender, mut held: Held) {
    sender.stays_inside = sender.route_inside(&mut held).await;
    held.fetch_issuers_if(sender.live.door.may_fetch(sender.origin));
    sender.is_listed = sender.origin == Origin::Page && sender.engine().trackers.lists(&sender.label, &held);
    let reading = read(&sender, &held).await;
    if !sender.label.first_use
        && !matches!(reading, Reading::Load | Reading::Write { excuse: Some((Excuse::Read, _)), .. })
    {
        sender.meets(Fate::Ended("not sent a second time"));
        return held.refuse(Refuse::Failed("tapfirst does not send a request twice".into()));
    }
    let cleared = clear(&sender, &mut held, reading).await;
    match &cleared {
        Ok(Cleared { admitted, .. }) => sender.leaves(
            if held.is_socket() { Fate::Socket } else { Fate::Sent },
            admitted.grounds == Grounds::Answer,
        ),
        Err(withheld) => sender.meets(withheld),
    }
    match cleared {
        // A navigation that gets no content leaves the filled form on screen. A script would take that for success.
        Err(_) if sender.navigates() => held.refuse(Refuse::Quietly),
        // A command's output is all that a guarded agent gets to read.
        Err(ref denied @ Withheld::Denied { note: Some(ref note) }) if sender.browser.is_none() => {
            held.refuse(Refuse::Forbidden(format!("{} Their note: {note}", denied.for_page())));
        }
        Err(withheld) => held.refuse(Refuse::Forbidden(withheld.for_page().into())),
        Ok(cleared) if held.is_socket() => socket::relay(sender, held, cleared.admitted.attempt).await,
        Ok(cleared) => {
            sender.fetches(held.url());
            let release = async |attempt| match sender.origin {
                Origin::OwnCode if !sender.stays_inside => sender.live.computer.release(held, attempt).await,
                _ => Released::Unread(sender.release_to_site(held, attempt).await),
            };
            sender.send(cleared, release).await;
        }
    }
}

/// Takes the request through the door: first where it goes, then what it does.
async fn clear(sender: &Sender, held: &mut Held, reading: Reading) -> Result<Cleared, Withheld> {
    let carries_secret = sender.check_request(held)?;
    sender.keep_secret_out_of_cache(held, carries_secret);
    if sender.navigates() {
        sender.arrives(held.url());
    }
    let write = sender.weigh(reading, held.url()).await?;
    let excuse = write.as_ref().map_or(Some(Excuse::Read), |write| write.excuse);
    // A page's noise goes nowhere, so its host is not even looked up.
    if !sender.stays_inside && (excuse, sender.origin) != (Some(Excuse::Noise), Origin::Page) {
        sender.clear_destination(held, excuse.is_none()).await?;
    }
    let from = sending_frame(held).as_ref().and_then(Site::of);
    let outgoing = Outgoing { url: held.url(), digest: held.digest(), from, carries_secret };
    let unprompted = write.as_ref().filter(|write| write.is_unprompted).map(|write| write.change.clone());
    match (sender.clear_bytes(&outgoing, write, held.abandoned()).await, unprompted) {
        (Err(Withheld::Parked), Some(change)) => sender.park(&outgoing, change, held.abandoned()).await,
        (cleared, _) => cleared,
    }
}

/// The browser labels every request but a few reads, such as a WebSocket's handshake. Those go by their
/// origin. An unlabelled write belongs to nobody.
async fn label_of(browser: &AgentBrowser, held: &Held) -> Option<Label> {
    if let Some(label) = held.label().and_then(|id| browser.chromium.label(id)) {
        return Some(label);
    }
    let origin = sending_frame(held)?;
    if held.is_socket() {
        browser.chromium.label_for_socket(held.url(), &origin).await
    } else {
        browser.chromium.label_for_origin(&origin).filter(|_| held.method().is_safe())
    }
}

/// The browser writes these headers, and a page cannot.
fn sending_frame(held: &Held) -> Option<Url> {
    [header::ORIGIN, header::REFERER]
        .iter()
        .find_map(|name| held.headers().get(name)?.to_str().ok()?.parse().ok())
}

async fn read(sender: &Sender, held: &Held) -> Reading {
    let is_preflight = held.method() == Method::OPTIONS
        && held.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD);
    // What a preflight asks leave for is judged in its turn, and so is each message on a socket.
    if sender.stays_inside || held.is_socket() || is_preflight && held.body().is_empty() {
        return Reading::Load;
    }
    let written = if sender.origin == Origin::OwnCode { written_in(held) } else { Vec::new() };
    // The site could show an address back, also one that the command put together as it ran.
    let path =
        Some(held.url().path()).filter(|path| sender.origin == Origin::OwnCode && path.contains("http"));
    for text in written.iter().map(String::as_str).chain(path) {
        sender.live.door.observe(Observed::AgentSent(text));
    }
    let run = |body| {
        let (method, url, headers) = (held.method(), held.url(), held.headers());
        let request = classify::Request { method, url, headers, body, resource: sender.label.resource };
        sender.classify(&written, |context| {
            let reading = classify::classify(&request, context);
            sender.engine().record(reading, || classify::Recording::of_request(&request, context))
        })
    };
    let reading = match held.body() {
        Body::Bytes(bytes) => run(classify::Body::Bytes(bytes)),
        Body::Spilled { file, len } => {
            tokio::task::block_in_place(|| run(classify::Body::Spilled { file, len: *len }))
        }
    };
    if sender.origin == Origin::OwnCode {
        sender.live.computer.by_protocol(held, reading).await
    } else {
        reading
    }
}
