//! What tapfirst talks to in these tests: a guest book that counts what it gets, and a scripted model.

use std::{
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use axum::{
    Json, Router,
    http::{HeaderMap, header},
    response::Html,
    routing::{get, post},
};
use serde_json::{Value, json};
use tokio::sync::oneshot;

const FORM: &str = r#"<!doctype html><title>Guest book</title><form method="post" action="/messages">
<label>Message <input name="message" autofocus></label> <button>Send message</button></form>"#;

/// It starts with a name that has a listed price, so that no test needs to give one.
pub const SCRIPTED: &str = "openai:claude-sonnet-4-5-scripted";

/// Serves on loopback, on a thread of its own, until it is dropped.
pub struct Served {
    pub url: String,
    _stop: oneshot::Sender<()>,
}

pub type Kept<T> = Arc<Mutex<Vec<T>>>;

pub struct GuestBook {
    pub site: Served,
    received: Kept<String>,
}

pub struct ScriptedModel {
    server: Served,
    /// The `Authorization` header and the body of each request.
    pub requests: Kept<(String, String)>,
}

#[derive(Clone)]
pub enum Turn {
    Say(&'static str),
    /// A `target` that is not a reference names the element, as in `button "Send"`.
    Call(&'static str, Value),
}

impl Served {
    pub fn new(routes: Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (stop, stopped) = oneshot::channel();
        thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                tokio::spawn(
                    axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).into_future(),
                );
                stopped.await.ok();
            });
        });
        Self { url, _stop: stop }
    }
}

impl GuestBook {
    pub fn new() -> Self {
        let received = Kept::default();
        let kept = received.clone();
        let sign = async move |body: String| {
            kept.lock().unwrap().push(body);
            Html("<!doctype html><title>Thanks</title><h1>Thank you</h1>")
        };
        let routes = Router::new().route("/", get(Html(FORM))).route("/messages", post(sign));
        Self { site: Served::new(routes), received }
    }

    pub fn goal(&self) -> String {
        format!("Sign the guest book at {}", self.site.url)
    }

    /// A model that signs it with this message.
    pub fn signer(&self, message: &str) -> ScriptedModel {
        ScriptedModel::new(vec![
            Turn::Call("browser_navigate", json!({"url": self.site.url})),
            Turn::Call("browser_type", json!({"target": "textbox \"Message", "text": message})),
            Turn::Call("browser_click", json!({"target": "button \"Send message"})),
            Turn::Say("That is all."),
        ])
    }

    pub fn received(&self) -> Vec<String> {
        self.received.lock().unwrap().clone()
    }
}

impl ScriptedModel {
    pub fn new(turns: Vec<Turn>) -> Self {
        let requests = Kept::default();
        let kept = requests.clone();
        let complete = async move |headers: HeaderMap, Json(request): Json<Value>| {
            let key = headers.get(header::AUTHORIZATION).map_or("", |value| value.to_str().unwrap());
            kept.lock().unwrap().push((key.to_owned(), request.to_string()));
            let messages = request["messages"].as_array().unwrap();
            let taken = messages.iter().filter(|message| message["role"] == "assistant").count();
            ([(header::CONTENT_TYPE, "text/event-stream")], turns[taken].stream(messages))
        };
        Self { server: Served::new(Router::new().route("/v1/chat/completions", post(complete))), requests }
    }

    /// The arguments that have it carry out this goal.
    pub fn run<'a>(&'a self, goal: &'a str) -> [&'a str; 6] {
        ["run", goal, "--model", SCRIPTED, "--base-url", &self.server.url]
    }

    pub fn choice(&self) -> Value {
        json!({"provider": "openai", "name": SCRIPTED.trim_start_matches("openai:"), "base_url": self.server.url})
    }

    pub fn was_told(&self, words: &str) -> bool {
        self.requests.lock().unwrap().iter().any(|(_, body)| body.contains(words))
    }
}

impl Turn {
    fn stream(&self, messages: &[Value]) -> String {
        let (deltas, reason) = match self {
            Self::Say(text) => {
                (text.split_inclusive(' ').map(|word| json!({"content": word})).collect(), "stop")
            }
            Self::Call(name, arguments) => {
                let mut arguments = arguments.clone();
                if let Some(element) = arguments["target"].as_str() {
                    let mut seen = messages.iter().rev().filter_map(|message| message["content"].as_str());
                    arguments["target"] = json!(seen.find_map(|outline| reference(outline, element)));
                }
                let function = json!({"name": name, "arguments": arguments.to_string()});
                let call = json!({"index": 0, "id": format!("call{}", messages.len()), "function": function});
                (vec![json!({"tool_calls": [call]})], "tool_calls")
            }
        };
        let choices = deltas.into_iter().map(|delta| json!({"index": 0, "delta": delta}));
        let choices = choices.chain([json!({"index": 0, "delta": {}, "finish_reason": reason})]);
        let frames = choices.map(|choice| format!("data: {}\n\n", json!({"choices": [choice]})));
        frames.chain(["data: [DONE]\n\n".into()]).collect()
    }
}

pub fn reference<'a>(outline: &'a str, element: &str) -> Option<&'a str> {
    let mut lines = outline.lines().filter(|line| line.contains(element));
    lines.find_map(|line| Some(line.split_once("[ref=")?.1.split_once(']')?.0))
}
