//! One request from a page or a command: whose it is, what it is, and what becomes of it.

use std::sync::Arc;

use http::{Method, header};
use tapfirst_browser::{Hold, Label};
use tapfirst_classify::{self as classify, Class, Resource};
use tapfirst_gate::Pass;
use tapfirst_proxy::{Body, Held, Refuse};
use url::Url;

use super::{
    browsers::AgentBrowser,
    change::{Allowed, Outgoing},
    from_sandbox::{sandbox_context, written_in},
    sender::Sender,
    shops::Writing,
    socket,
};
use crate::{Engine, proposal::No, task::Task};

pub(super) async fn receive(engine: Engine, browser: Arc<AgentBrowser>, held: Held) {
    // Dropping a request refuses it.
    let Some(label) = label_of(&browser, &held).await else { return };
    if let Some(sender) = Sender::new(&engine, Some(browser), label, held.url()) {
        decide(sender, held).await;
    }
}

pub(crate) async fn receive_from_command(task: Arc<Task>, held: Held) {
    let sender = Sender::new(&task.engine, None, Label::without_tab(task.id.clone()), held.url());
    // A follow-up has the same id, and must not lend its rights to what is left of this task.
    if let Some(sender) = sender.filter(|_| !task.ended.is_cancelled()) {
        decide(sender, held).await;
    }
}

/// What becomes of a request.
enum Fate {
    Refused(Refuse),
    /// It is no change. A write among these counts against the shop's totals until it has ended.
    Passes(Pass, Option<Writing>),
    /// A WebSocket opens, and each of its messages is judged in its turn.
    Relayed(Pass),
    /// A change whose permit is spent. Its page does not look settled until the agent has been told the outcome.
    Released(Box<Allowed>, Option<Hold>),
}

async fn decide(sender: Sender, held: Held) {
    let Some(mut held) = sender.deliver_inside(held).await else { return };
    match fate_of(&sender, &mut held).await.unwrap_or_else(|no| Fate::Refused(refusal(&sender, &no))) {
        Fate::Refused(how) => held.refuse(how),
        Fate::Relayed(pass) => socket::relay(sender, held, pass).await,
        Fate::Passes(pass, _writing) => {
            sender.fetches(held.url());
            if sender.from_sandbox {
                sender.task.pass_from_sandbox(held, pass).await;
            } else {
                // The page gets the answer or the error, and the agent sees it there.
                drop(held.pass(pass).await);
            }
        }
        Fate::Released(allowed, hold) => {
            hold.iter().for_each(Hold::sent);
            sender.fetches(held.url());
            allowed.send(async |attempt| held.release(attempt).await).await;
        }
    }
}

async fn fate_of(sender: &Sender, held: &mut Held) -> Result<Fate, No> {
    let carries_secret = sender.check_request(held)?;
    sender.keep_secret_out_of_cache(held, carries_secret);
    if sender.navigates() {
        sender.arrives(held.url());
    }

    let class = class_of(sender, held).await;
    let is_read = matches!(class, Class::Read);
    if !sender.label.first_use && !is_read && !held.is_socket() {
        return Ok(Fate::Refused(Refuse::Failed("tapfirst does not send a request twice".into())));
    } else if matches!(class, Class::Noise) {
        sender.drop_noise();
        return Ok(Fate::Refused(Refuse::Quietly));
    }
    let hold = (!is_read).then(|| sender.label.hold());

    let is_change = matches!(class, Class::Change(_) | Class::Keys(_)) && !held.is_socket();
    drop(sender.pass()?);
    sender.clear_destination(held, is_change).await?;
    // That may have taken a card, and a Stop or a rule may have come meanwhile.
    let pass = sender.pass()?;
    if held.is_socket() {
        return Ok(Fate::Relayed(pass));
    }
    let change = match class {
        Class::Change(change) if !sender.label.by_owner => *change,
        Class::Keys(keys) if !sender.label.by_owner => {
            sender.classify(|context| classify::typed_line(held.url(), &keys, context))
        }
        needs_no_card => {
            let writing = sender.let_through(&needs_no_card, held.url())?;
            if carries_secret {
                sender.signs_in();
            }
            return Ok(Fate::Passes(pass, writing));
        }
    };
    let outgoing = Outgoing { url: held.url(), digest: held.digest(), carries_secret };
    let allowed = sender.propose(outgoing, change, held.abandoned()).await?;
    Ok(Fate::Released(Box::new(allowed), hold))
}

/// The browser labels every request but a few reads, such as a WebSocket's handshake. Those go by their
/// origin. An unlabelled write belongs to nobody.
async fn label_of(browser: &AgentBrowser, held: &Held) -> Option<Label> {
    if let Some(label) = held.label().and_then(|id| browser.chromium.label(id)) {
        return Some(label);
    }
    let origin = [header::ORIGIN, header::REFERER].iter().find_map(|name| held.headers().get(name))?;
    let origin = Url::parse(origin.to_str().ok()?).ok()?;
    if held.is_socket() {
        browser.chromium.label_for_socket(held.url(), &origin).await
    } else {
        browser.chromium.label_for_origin(&origin).filter(|_| held.method().is_safe())
    }
}

async fn class_of(sender: &Sender, held: &Held) -> Class {
    let is_preflight = held.method() == Method::OPTIONS
        && held.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD);
    let run = |body| {
        let resource = if held.is_socket() { Resource::Fetch } else { sender.label.resource };
        let request = classify::Request {
            method: held.method(),
            url: held.url(),
            headers: held.headers(),
            body,
            resource,
        };
        if sender.from_sandbox {
            return classify::classify(&request, &sandbox_context(&written_in(held)));
        }
        sender.classify(|context| {
            let class = classify::classify(&request, context);
            sender.task.engine.record(class, || classify::Recording::of_request(&request, context))
        })
    };
    let class = match held.body() {
        // The request that it asks leave for is judged in its turn.
        Body::Bytes(bytes) if bytes.is_empty() && is_preflight => Class::Read,
        Body::Bytes(bytes) => run(classify::Body::Bytes(bytes)),
        Body::Spilled { file, len } => {
            tokio::task::block_in_place(|| run(classify::Body::Spilled { file, len: *len }))
        }
    };
    if sender.from_sandbox { sender.task.by_protocol(held, class).await } else { class }
}

/// A navigation that gets no content leaves the filled form on screen. A script would take that for success.
fn refusal(sender: &Sender, no: &No) -> Refuse {
    if sender.navigates() { Refuse::Quietly } else { Refuse::Forbidden(no.for_page().into()) }
}
