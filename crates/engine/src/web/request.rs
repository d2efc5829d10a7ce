//! One request from a page or a command: whose it is, what it is, and what becomes of it.

use std::sync::Arc;

use http::{Method, header};
use tapfirst_browser::Label;
use tapfirst_classify::{self as classify, Class, Resource};
use tapfirst_proxy::{Body, Held, Refuse};
use tapfirst_store::Mark;
use url::Url;

use super::{
    browsers::AgentBrowser,
    change::Outgoing,
    from_sandbox::{sandbox_context, written_in},
    sender::Sender,
    socket,
};
use crate::{Engine, decision::No, task::Task};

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

async fn decide(sender: Sender, held: Held) {
    let Some(mut held) = sender.deliver_inside(held).await else { return };
    let engine = &sender.task.engine;
    let is_navigation = matches!(sender.label.resource, Resource::Page | Resource::Frame);

    let carries_secret = match engine.check_request(&held, &sender.site) {
        Ok(carries_secret) => carries_secret,
        Err(no) => {
            sender.report(&no);
            return held.refuse(refusal(&no, is_navigation));
        }
    };
    // The site may echo its secret, and the browser's cache is on disk.
    if carries_secret
        || sender.label.resource != Resource::Asset && engine.store.mask().concerns(&sender.site)
    {
        held.forbid_caching();
    }
    if is_navigation {
        sender.arrives(held.url());
        sender.task.standing.lock().private |= sender.is_marked(Mark::SignedIn);
    }

    let mut class = class_of(&sender, &held);
    if sender.from_sandbox {
        class = sender.task.by_protocol(&held, class).await;
    }
    if !sender.label.first_use && !matches!(class, Class::Read) && !held.is_socket() {
        return held.refuse(Refuse::Failed("tapfirst does not send a request twice".into()));
    } else if matches!(class, Class::Noise) {
        sender.drop_noise();
        return held.refuse(Refuse::Quietly);
    }
    let is_change = matches!(class, Class::Change(_) | Class::Keys(_)) && !held.is_socket();
    // The page must not look settled before the agent has been told what became of its request.
    let hold_page = (!matches!(class, Class::Read)).then(|| sender.label.hold());

    let cleared = async {
        sender.pass().map(drop).inspect_err(|no| sender.report(no))?;
        sender.clear_destination(&mut held, is_change).await?;
        sender.pass()
    };
    let pass = match cleared.await {
        Ok(pass) => pass,
        Err(no) => return held.refuse(refusal(&no, is_navigation)),
    };
    if held.is_socket() {
        drop(hold_page);
        return socket::relay(sender, held, pass).await;
    }
    if class.leaves_something() {
        sender.task.browsing.lock().prepares(held.url());
    }
    let writing = match class {
        Class::Read | Class::Noise => Ok(None),
        _ if sender.label.by_owner => Ok(Some(sender.in_person())),
        Class::Preparation(what) => sender.prepare(what).map(Some),
        Class::FollowUp => sender.prepare("follow-up").map(Some),
        Class::Keys(keys) => {
            let change = sender.classify(|context| classify::typed_line(held.url(), &keys, context));
            return hold(&sender, held, change, is_navigation, carries_secret).await;
        }
        Class::Change(change) => return hold(&sender, held, *change, is_navigation, carries_secret).await,
    };
    match writing {
        Ok(_writing) => {
            drop(hold_page);
            if carries_secret {
                sender.signs_in();
            }
            if sender.label.resource == Resource::Page {
                sender.fetches_page(held.url());
            }
            if sender.from_sandbox {
                return sender.task.pass_from_sandbox(held, pass).await;
            }
            // The page gets the answer or the error, and the agent sees it there.
            let _ = held.pass(pass).await;
        }
        Err(no) => {
            sender.report(&no);
            held.refuse(refusal(&no, is_navigation));
        }
    }
}

async fn hold(
    sender: &Sender,
    held: Held,
    change: classify::Change,
    is_navigation: bool,
    carries_secret: bool,
) {
    let outgoing = Outgoing { url: held.url(), digest: held.digest(), carries_secret };
    match sender.propose(outgoing, change, held.abandoned()).await {
        Ok(allowed) => {
            if sender.label.resource == Resource::Page {
                sender.fetches_page(held.url());
            }
            allowed.send(async |attempt| held.release(attempt).await).await;
        }
        Err(no) => held.refuse(refusal(&no, is_navigation)),
    }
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

fn class_of(sender: &Sender, held: &Held) -> Class {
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
    match held.body() {
        // The request that it asks leave for is judged in its turn.
        Body::Bytes(bytes) if bytes.is_empty() && is_preflight => Class::Read,
        Body::Bytes(bytes) => run(classify::Body::Bytes(bytes)),
        Body::Spilled { file, len } => {
            tokio::task::block_in_place(|| run(classify::Body::Spilled { file, len: *len }))
        }
    }
}

/// A navigation that gets no content leaves the filled form on screen. A script would take that for success.
fn refusal(no: &No, is_navigation: bool) -> Refuse {
    if is_navigation { Refuse::Quietly } else { Refuse::Forbidden(no.for_page().into()) }
}
