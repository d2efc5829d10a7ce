//! What a task's pages have logged or thrown. Events are kept as they came, and read only if somebody asks.

use std::{collections::VecDeque, sync::Arc};

use serde::Deserialize;
use url::Url;

use crate::{
    Redaction, Window,
    cdp::Session,
    error::{BrowserError, Result},
    remote::{Remote, Thrown, describe_all},
    state::{Desk, State, TabId, serial},
};

/// For errors, and again for all else, so that chatter pushes out no error.
const MOST_MESSAGES: usize = 500;
const MOST_BYTES: usize = 1 << 20;
const LARGEST_EVENT: usize = 64 << 10;
const THROWN: &str = "Runtime.exceptionThrown";
const CALLED: &str = "Runtime.consoleAPICalled";
pub(crate) const EVENTS: [&str; 3] = [THROWN, CALLED, "Log.entryAdded"];

/// Later ones are less severe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Error,
    Warning,
    #[default]
    Info,
    Debug,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub level: Level,
    /// The page's own words, redacted.
    pub text: String,
    /// What its tab showed.
    pub page: Option<Arc<Url>>,
}

#[derive(Default)]
pub(crate) struct Console {
    errors: Queue,
    others: Queue,
    /// The first uncaught error that the agent has not heard of, and the last that it has, with its document.
    untold: Option<Kept>,
    told: Option<(u64, String)>,
}

#[derive(Default)]
struct Queue {
    kept: VecDeque<Kept>,
    bytes: usize,
    /// The document of the latest that had to go.
    forgot: Option<u64>,
}

#[derive(Clone)]
struct Kept {
    serial: u64,
    tab: TabId,
    document: u64,
    page: Option<Arc<Url>>,
    is_error: bool,
    /// Empty if it was too large.
    event: Arc<str>,
}

/// The members that the three events have between them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    #[serde(rename = "type")]
    call: String,
    args: Vec<Remote>,
    exception_details: Option<Thrown>,
    entry: Option<Logged>,
}

/// Chromium's own message, or a worker's.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Logged {
    level: String,
    text: String,
    url: String,
}

impl State {
    /// What a page logs while the owner drives it may be their keys, one by one.
    pub fn keep_console_event(&mut self, session: &Session, method: &str, event: &str) {
        let Some(tab) = self.tab_of(session) else { return };
        let kept = Kept {
            serial: serial(),
            tab: tab.id,
            document: tab.document.id,
            page: tab.document.url.clone(),
            is_error: method != CALLED || event.starts_with(r#"{"type":"error""#),
            event: if event.len() > LARGEST_EVENT { "" } else { event }.into(),
        };
        let Some(Desk { console, .. }) = self.agents_desk(kept.tab) else { return };
        if method == THROWN && console.untold.as_ref().is_none_or(|first| first.document != kept.document) {
            console.untold = Some(kept.clone());
        }
        let queue = if kept.is_error { &mut console.errors } else { &mut console.others };
        queue.add(kept);
    }
}

impl Queue {
    fn add(&mut self, kept: Kept) {
        self.bytes += kept.event.len();
        self.kept.push_back(kept);
        while (self.kept.len() > MOST_MESSAGES || self.bytes > MOST_BYTES)
            && let Some(oldest) = self.kept.pop_front()
        {
            self.bytes -= oldest.event.len();
            self.forgot = Some(oldest.document);
        }
    }
}

impl Kept {
    fn describe(&self) -> (Level, String) {
        match serde_json::from_str(&self.event) {
            Ok(Event { exception_details: Some(thrown), .. }) => (Level::Error, thrown.describe()),
            Ok(Event { entry: Some(Logged { level, text, url }), .. }) => {
                (level_of(&level), if url.is_empty() { text } else { format!("{text} @ {url}") })
            }
            Ok(Event { call, args, .. }) => (level_of(&call), describe_all(&args)),
            Err(_) => (if self.is_error { Level::Error } else { Level::Info }, "(too long to keep)".into()),
        }
    }

    fn read(&self, redaction: &Redaction) -> Message {
        let (level, text) = self.describe();
        Message { level, text: redaction.text(&text), page: self.page.clone() }
    }
}

fn level_of(name: &str) -> Level {
    match name {
        "error" | "assert" => Level::Error,
        "warning" => Level::Warning,
        "debug" | "verbose" | "trace" | "clear" | "endGroup" | "profile" | "profileEnd" => Level::Debug,
        _ => Level::Info,
    }
}

impl Window {
    /// Those of the current page or, with `all`, of every page of the task, oldest first. Also says whether
    /// earlier ones are no longer kept.
    pub async fn console_messages(&self, all: bool) -> Result<(Vec<Message>, bool)> {
        let (mut kept, forgot) = {
            let mut state = self.shared.state.lock();
            let current = state.current(&self.task).map(|tab| (tab.id, tab.document.id));
            if current.is_none() && !all {
                return Err(BrowserError::NoTab);
            }
            let Console { errors, others, untold, .. } = &mut state.desk(&self.task).console;
            *untold = None;
            let is_wanted = |kept: &&Kept| all || current == Some((kept.tab, kept.document));
            let kept: Vec<_> = errors.kept.iter().chain(&others.kept).filter(is_wanted).cloned().collect();
            let mut forgotten = [errors.forgot, others.forgot].into_iter().flatten();
            (kept, forgotten.any(|document| all || current.is_some_and(|(_, id)| id == document)))
        };
        kept.sort_by_key(|kept| kept.serial);
        let redaction = self.redaction().await?;
        Ok((kept.iter().map(|kept| kept.read(&redaction)).collect(), forgot))
    }

    /// The first line of what the current page has thrown since this was last asked, unless that is the same again.
    pub async fn take_new_error(&self) -> Option<Message> {
        let kept = {
            let mut state = self.shared.state.lock();
            let kept = state.desk(&self.task).console.untold.take()?;
            state.current(&self.task).filter(|tab| tab.document.id == kept.document)?;
            let told = Some((kept.document, kept.describe().1.lines().take(1).collect()));
            let before = std::mem::replace(&mut state.desk(&self.task).console.told, told.clone());
            (before != told).then_some(kept)?
        };
        let mut message = kept.read(&self.redaction().await.ok()?);
        message.text.truncate(message.text.find('\n').unwrap_or(message.text.len()));
        Some(message)
    }
}
