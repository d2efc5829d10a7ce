//! The DevTools protocol over Chromium's pipe: JSON messages, each ended by a zero byte.

use std::{collections::HashMap, sync::Arc};

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned, de::IgnoredAny};
use serde_json::{Value, value::RawValue};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::unix::{OwnedReadHalf, OwnedWriteHalf},
    sync::{Notify, mpsc, oneshot},
};

use crate::error::{BrowserError, Result};

const BUFFER: usize = 1 << 16;
/// More than Chromium allows for all of a request's headers.
const STRING_LIMIT: usize = 1 << 19;
const BULKY_EVENTS: [&[u8]; 5] = [
    br#"{"method":"Fetch."#,
    br#"{"method":"Log."#,
    br#"{"method":"Network."#,
    br#"{"method":"Runtime.console"#,
    br#"{"method":"Runtime.exception"#,
];

/// A connection to one target. The default is the browser itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Session(Option<Arc<str>>);

impl Session {
    pub const BROWSER: &Self = &Self(None);

    fn is_browser(&self) -> bool {
        self.0.is_none()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Command<'a> {
    id: u32,
    method: &'a str,
    params: Value,
    #[serde(skip_serializing_if = "Session::is_browser")]
    session_id: &'a Session,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    id: Option<u32>,
    method: Option<&'a str>,
    #[serde(borrow, alias = "params")]
    result: Option<&'a RawValue>,
    error: Option<Fault>,
    #[serde(default)]
    session_id: Session,
}

#[derive(Deserialize)]
struct Fault {
    message: String,
}

struct Waiting {
    session: Session,
    method: &'static str,
    reply: oneshot::Sender<Result<Box<RawValue>>>,
}

#[derive(Default)]
struct Calls {
    last_id: u32,
    waiting: HashMap<u32, Waiting>,
    ended: bool,
}

impl Calls {
    fn next_id(&mut self) -> u32 {
        self.last_id = self.last_id % i32::MAX.unsigned_abs() + 1;
        self.last_id
    }
}

#[derive(Clone)]
pub(crate) struct Cdp {
    out: mpsc::UnboundedSender<Vec<u8>>,
    calls: Arc<Mutex<Calls>>,
    used: Arc<Notify>,
}

impl Cdp {
    pub fn new(mut pipe: OwnedWriteHalf) -> Self {
        let (out, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, 64).await > 0 && pipe.write_all(&batch.concat()).await.is_ok() {
                batch.clear();
            }
        });
        Self { out, calls: Arc::default(), used: Arc::default() }
    }

    /// Sends a command whose reply does not matter.
    pub fn tell(&self, session: &Session, method: &'static str, params: Value) {
        let id = self.calls.lock().next_id();
        self.write(Command { id, method, params, session_id: session });
    }

    /// Sends a command at once, so that several can be under way before the first is awaited.
    pub fn ask<T: DeserializeOwned>(
        &self,
        session: &Session,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<T>> + Send + use<T> {
        let (reply, replied) = oneshot::channel();
        let mut calls = self.calls.lock();
        if !calls.ended {
            let id = calls.next_id();
            calls.waiting.insert(id, Waiting { session: session.clone(), method, reply });
            self.write(Command { id, method, params, session_id: session });
        }
        async move {
            let result = replied.await.map_err(|_| BrowserError::Exited)??;
            // The parser's own message could quote the page.
            serde_json::from_str(result.get())
                .map_err(|_| BrowserError::Protocol { method, message: "unexpected reply".into() })
        }
    }

    /// As [`Self::ask`], where only success matters.
    pub fn run(
        &self,
        session: &Session,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<()>> + Send + use<> {
        let reply = self.ask::<IgnoredAny>(session, method, params);
        async { reply.await.map(drop) }
    }

    fn write(&self, command: Command) {
        if let Ok(mut bytes) = serde_json::to_vec(&command) {
            bytes.push(0);
            self.out.send(bytes).ok();
            self.used.notify_one();
        }
    }

    /// Waits until a command is unanswered, or has been sent since [`Self::forget_use`]. False once Chromium is gone.
    pub async fn in_use(&self) -> bool {
        let is_idle = {
            let calls = self.calls.lock();
            !calls.ended && calls.waiting.is_empty()
        };
        if is_idle {
            self.used.notified().await;
        }
        !self.calls.lock().ended
    }

    pub fn forget_use(&self) {
        self.used.notified().now_or_never();
    }

    /// Fails the calls to a target that is gone, which Chromium would never answer.
    pub fn abandon(&self, session: &Session) {
        for (_, call) in self.calls.lock().waiting.extract_if(|_, call| call.session == *session) {
            call.reply.send(Err(BrowserError::PageChanged)).ok();
        }
    }

    /// Reads until Chromium is gone. Each event is dealt with before any later reply is passed on.
    pub async fn listen(&self, pipe: OwnedReadHalf, mut on_event: impl FnMut(&Session, &str, &str)) {
        let mut pipe = BufReader::with_capacity(BUFFER, pipe);
        let mut bytes = Vec::new();
        while read_message(&mut pipe, &mut bytes).await.is_some() {
            mend_surrogates(&mut bytes);
            match serde_json::from_str(&String::from_utf8_lossy(&bytes)) {
                Ok(Message { id: Some(id), result, error, .. }) => self.resolve(id, result, error),
                Ok(Message { method: Some(method), result, session_id, .. }) => {
                    on_event(&session_id, method, result.map_or("{}", RawValue::get));
                }
                _ => tracing::debug!("unreadable message from Chromium"),
            }
            bytes.clear();
            bytes.shrink_to(BUFFER);
        }
        *self.calls.lock() = Calls { ended: true, ..Calls::default() };
        self.used.notify_one();
    }

    fn resolve(&self, id: u32, result: Option<&RawValue>, fault: Option<Fault>) {
        let Some(Waiting { method, reply, .. }) = self.calls.lock().waiting.remove(&id) else { return };
        let message = fault.map(|fault| fault.message).unwrap_or_default();
        reply.send(result.map(RawValue::to_owned).ok_or(BrowserError::Protocol { method, message })).ok();
    }
}

/// Chromium repeats whole uploads and socket messages in its events. Those strings are left out as they arrive.
async fn read_message(pipe: &mut BufReader<OwnedReadHalf>, bytes: &mut Vec<u8>) -> Option<()> {
    let mut thinner = Thinner::default();
    loop {
        let chunk = pipe.fill_buf().await.ok().filter(|chunk| !chunk.is_empty())?;
        let end = memchr::memchr(0, chunk);
        let taken = end.unwrap_or(chunk.len());
        bytes.extend_from_slice(chunk.get(..taken)?);
        pipe.consume(taken + usize::from(end.is_some()));
        let bulky = bytes.len() > STRING_LIMIT || thinner.scanned > 0;
        if bulky && BULKY_EVENTS.iter().any(|start| bytes.starts_with(start)) {
            thinner.thin(bytes);
        }
        if end.is_some() {
            return Some(());
        }
    }
}

/// Empties the overlong strings of a JSON text that is still growing.
#[derive(Default)]
struct Thinner {
    scanned: usize,
    /// Where the open string's content starts, and whether it is being dropped.
    string: Option<(usize, bool)>,
}

impl Thinner {
    fn thin(&mut self, json: &mut Vec<u8>) {
        while let Some(rest) = json.get(self.scanned..) {
            let found = memchr::memchr2(b'"', b'\\', rest).map(|at| self.scanned + at);
            self.scanned = found.unwrap_or(json.len());
            if let Some((start, dropping)) = &mut self.string {
                *dropping |= self.scanned - *start > STRING_LIMIT;
                let escape = json.get(self.scanned) == Some(&b'\\') && self.scanned + 1 < json.len();
                if *dropping && !escape {
                    json.drain(*start..self.scanned);
                    self.scanned = *start;
                }
            }
            match json.get(self.scanned..) {
                Some([b'"', ..]) => {
                    self.scanned += 1;
                    self.string = self.string.xor(Some((self.scanned, false)));
                }
                Some([b'\\', _, ..]) => self.scanned += 2,
                _ => return,
            }
        }
    }
}

/// A page's strings may hold half a surrogate pair, which would make the whole message unreadable.
fn mend_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(skipped) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += skipped;
        match unit(json, at) {
            Some(0xd800..0xdc00) if matches!(unit(json, at + 6), Some(0xdc00..0xe000)) => at += 6,
            Some(0xd800..0xe000) => {
                json.get_mut(at + 2..at + 6).into_iter().for_each(|half| half.copy_from_slice(b"fffd"));
            }
            _ => {}
        }
        at += 2;
    }
}
