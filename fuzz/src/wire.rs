//! What a page sends to the proxy, and what a model's server answers, both over loopback.
//!
//! The first line is `proxy`, or the path of a model's API and a status. There is no gate here, so no held
//! request can leave.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

use axum::http::{StatusCode, header};
use parking_lot::Mutex;
use tapfirst_gate::Site;
use tapfirst_model::{Conversation, Model, ModelChoice, Provider, ReplyEvent};
use tapfirst_proxy::{Authority, Config, Held, Proxy};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    sync::{Notify, mpsc},
};

use crate::{RUNTIME, head};

const LABEL: &str = "x-label";
/// On loopback and one thread nothing waits for the clock, so this many idle turns mean that all is read.
const IDLE_TURNS: usize = 12;

static PROXY: LazyLock<Mutex<(Proxy, mpsc::Receiver<Held>)>> = LazyLock::new(|| {
    let _inside = RUNTIME.enter();
    let authority = Arc::new(Authority::generate().unwrap());
    Mutex::new(
        Proxy::start(Config {
            authority,
            exceptions: Default::default(),
            spill: std::env::temp_dir(),
            label_header: LABEL,
        })
        .unwrap(),
    )
});

static ANSWER: Mutex<(StatusCode, Vec<u8>)> = Mutex::new((StatusCode::OK, Vec::new()));

static MODELS: LazyLock<[(&str, Model); 4]> = LazyLock::new(|| {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    let answer = async |_: String| {
        let (status, body) = ANSWER.lock().clone();
        (status, [(header::CONTENT_TYPE, "text/event-stream")], body)
    };
    RUNTIME.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    let formats = [
        ("/v1/messages", Provider::Anthropic),
        ("/v1/chat/completions", Provider::Openai),
        ("/v1/responses", Provider::Openai),
        ("/api/chat", Provider::Ollama),
    ];
    formats.map(|(path, provider)| {
        let base_url = Some(format!("http://{address}{path}"));
        let choice = ModelChoice { base_url, ..ModelChoice::new(provider, "scripted") };
        (path, Model::new(choice, Some("scripted-key".into())).unwrap())
    })
});

pub fn check(input: &[u8]) {
    let ([line], rest) = head(input);
    let Some((path, status)) = line.split_once(' ') else {
        let (proxy, requests) = &mut *PROXY.lock();
        return RUNTIME.block_on(check_proxy(proxy, requests, rest));
    };
    let status = status.parse().ok().filter(|status: &StatusCode| !status.is_informational());
    *ANSWER.lock() = (status.unwrap_or_default(), rest.into());
    if let Some((_, model)) = MODELS.iter().find(|(own, _)| *own == path) {
        RUNTIME.block_on(check_model(model));
    }
}

async fn check_proxy(proxy: &Proxy, requests: &mut mpsc::Receiver<Held>, bytes: &[u8]) {
    let mut page = TcpStream::connect(proxy.address()).await.unwrap();
    // Thousands of connections a second would otherwise use up the ports.
    page.set_zero_linger().unwrap();
    page.write_all(bytes).await.ok();
    let mut idle = 0;
    while idle < IDLE_TURNS {
        tokio::task::yield_now().await;
        idle += 1;
        if let Ok(held) = requests.try_recv() {
            check_held(&held);
            idle = 0;
        }
    }
}

/// The site must not be able to read it as another request, or as two.
fn check_held(held: &Held) {
    let (url, headers) = (held.url(), held.headers());
    assert!(Site::of(url).is_some() && url.username().is_empty() && url.password().is_none(), "{url}");
    for name in [LABEL, "host", "transfer-encoding", "connection", "proxy-authorization"] {
        assert!(!headers.contains_key(name), "{name} would be sent on");
    }
    let lengths: Vec<_> = headers.get_all(header::CONTENT_LENGTH).iter().collect();
    let is_true = lengths == [&held.body().len().to_string()] || lengths.is_empty() && held.body().is_empty();
    assert!(is_true, "{lengths:?} is not the body's length");
    assert_eq!(held.is_socket(), headers.contains_key(header::UPGRADE));
    assert!(!held.is_socket() || held.body().is_empty() && held.method() == "GET");
}

async fn check_model(model: &Model) {
    let (mut conversation, failed) = (Conversation::default(), Notify::new());
    conversation.owner_says("Hello");
    let mut on = |progress: ReplyEvent| {
        if let ReplyEvent::Retrying { .. } = progress {
            failed.notify_one();
        }
    };
    let reply = tokio::select! {
        reply = model.reply(&mut conversation, "", &[], &mut on) => reply,
        () = failed.notified() => return,
    };
    match reply {
        Ok(reply) => {
            let ids: HashSet<_> = reply.calls.iter().map(|call| &call.id).collect();
            assert_eq!(ids.len(), reply.calls.len(), "two calls share an id");
            assert!(reply.calls.iter().all(|call| !call.name.is_empty() && call.arguments.is_object()));
            assert!(reply.usage.input > 0, "the call counts as free");
        }
        Err(error) => assert!(!error.to_string().contains("scripted-key"), "the key shows in: {error}"),
    }
}
