//! The latest requests of a task's pages and what became of each, for the agent to look up.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use parking_lot::Mutex;
use tapfirst_browser::TabId;
use tapfirst_classify::Resource;
use tapfirst_gate::Site;
use tapfirst_proxy::{Held, Outcome};
use url::Position;

use super::sender::Sender;
use crate::door::Withheld;

const MOST: usize = 1_000;
/// A longer address is not cut, since half of a secret would no longer be recognised. Only its origin is kept.
const LONGEST_ADDRESS: usize = 4_000;
const LONGEST_METHOD: usize = 20;

/// Oldest first.
#[derive(Default)]
pub(crate) struct Traffic(Mutex<VecDeque<Arc<Request>>>);

/// It has no headers and no body. Its address is not yet fit to be shown.
pub(crate) struct Request {
    pub method: String,
    pub address: String,
    pub page: Option<Site>,
    tab: Option<TabId>,
    at: Instant,
    is_asset: bool,
    /// And whether it left by the owner's answer to a card.
    fate: Mutex<(Fate, bool)>,
}

#[derive(Clone, Copy)]
pub(super) enum Fate {
    AtDoor,
    Parked,
    Sent,
    Answered(u16),
    Socket,
    Ended(&'static str),
}

impl Traffic {
    /// Those of one tab from some time on, or else all. Also says whether earlier ones may be gone.
    pub fn since(&self, page: Option<(TabId, Instant)>) -> (Vec<Arc<Request>>, bool) {
        let all = self.0.lock();
        let is_wanted =
            |it: &&Arc<Request>| page.is_none_or(|(tab, began)| it.tab == Some(tab) && it.at >= began);
        let forgot =
            all.len() == MOST && all.front().is_some_and(|it| page.is_none_or(|(_, began)| it.at >= began));
        (all.iter().filter(is_wanted).cloned().collect(), forgot)
    }
}

impl Request {
    pub fn is_loaded_asset(&self) -> bool {
        self.is_asset && matches!(self.fate.lock().0, Fate::Answered(..400))
    }

    /// `has_card` says that one of the task's cards is waiting.
    pub fn fate(&self, has_card: bool) -> String {
        let (fate, had_yes) = *self.fate.lock();
        let fate = match fate {
            Fate::AtDoor if has_card => "held for the owner's answer".into(),
            Fate::AtDoor => "not sent yet".into(),
            Fate::Parked => "parked, not sent".into(),
            Fate::Sent => "no answer yet".into(),
            Fate::Answered(status) => status.to_string(),
            Fate::Socket => "a WebSocket, whose messages are not listed".into(),
            Fate::Ended(how) => String::from(how),
        };
        if had_yes { format!("held, then allowed by the owner; {fate}") } else { fate }
    }
}

impl From<&Withheld> for Fate {
    fn from(withheld: &Withheld) -> Self {
        Self::Ended(match withheld {
            Withheld::Denied { .. } => "held, then denied by the owner",
            Withheld::Void(_) => "held, and not sent: its card is void",
            Withheld::Refused(_) => "refused, not sent",
            Withheld::Noise => "dropped as analytics or advertising",
            Withheld::Parked => "parked, and never sent",
        })
    }
}

impl From<&Outcome> for Fate {
    fn from(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Answered { status, .. } => Self::Answered(*status),
            Outcome::Delivered => Self::Sent,
            Outcome::NotSent(_) => Self::Ended("failed before it was sent"),
            Outcome::Unknown(_) => Self::Ended("sent, but no answer came"),
        }
    }
}

impl Sender {
    /// What a page sends while the owner drives it is theirs.
    pub fn list(&mut self, held: &Held) {
        if self.label.by_owner || self.live.task.progress.borrow().taken_over {
            return;
        }
        let url = held.url();
        let is_short = url.as_str().len() <= LONGEST_ADDRESS;
        let request = Arc::new(Request {
            method: Some(held.method().as_str())
                .filter(|it| it.len() <= LONGEST_METHOD)
                .unwrap_or("…")
                .into(),
            address: if is_short {
                url.as_str().into()
            } else {
                format!("{}/…", &url[..Position::BeforePath])
            },
            page: if self.label.resource == Resource::Page {
                Some(self.site.clone())
            } else {
                self.page_site()
            },
            tab: self.label.tab,
            at: Instant::now(),
            is_asset: matches!(self.label.resource, Resource::Asset | Resource::Other)
                && held.method().is_safe(),
            fate: Mutex::new((Fate::AtDoor, false)),
        });
        let mut all = self.live.browsing.traffic.0.lock();
        if all.len() == MOST {
            all.pop_front();
        }
        all.push_back(request.clone());
        self.entry = Some(request);
    }

    pub fn meets(&self, fate: impl Into<Fate>) {
        if let Some(request) = &self.entry {
            request.fate.lock().0 = fate.into();
        }
    }

    pub fn leaves(&self, fate: Fate, has_yes: bool) {
        self.entry.iter().for_each(|request| *request.fate.lock() = (fate, has_yes));
    }
}
