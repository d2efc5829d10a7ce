//! The WebSocket messages of one action, and how long their answers are worth waiting for.

use std::time::{Duration, Instant};

use crate::traffic::ROUND_LIMIT;

/// For a message to reach the proxy, and then for the site's answer.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(2);
const ANSWER_PATIENCE: Duration = Duration::from_millis(250);
/// For whoever took a message to hold it, and for the next part of an answer.
const MESSAGE_GAP: Duration = Duration::from_millis(40);

#[derive(Default)]
pub(crate) struct Messages {
    /// Sent and not yet seen by the proxy, which can also be the first to tell of one.
    undelivered: i64,
    /// How many of those the proxy has to see until it has seen the action's last.
    awaited: i64,
    /// About to be sent, and not because of the action.
    chatter: u32,
    last: Option<Instant>,
    unanswered: bool,
    /// The action's messages and their answers.
    count: u32,
}

impl Messages {
    pub fn expect_chatter(&mut self) {
        self.chatter = self.chatter.saturating_add(1);
    }

    /// Returns whether the message is the action's.
    pub fn on_sent(&mut self) -> bool {
        self.undelivered += 1;
        if self.chatter > 0 {
            self.chatter -= 1;
            return false;
        }
        self.count = self.count.saturating_add(1);
        (self.awaited, self.last) = (self.undelivered, Some(Instant::now()));
        self.unanswered = self.count <= ROUND_LIMIT;
        true
    }

    /// Returns whether the message may be an answer, which often comes in several.
    pub fn on_received(&mut self) -> bool {
        let answers = self.last.is_some() && self.count <= ROUND_LIMIT;
        if answers {
            self.count += 1;
            (self.unanswered, self.last) = (false, Some(Instant::now()));
        }
        answers
    }

    pub fn on_delivered(&mut self) {
        self.undelivered -= 1;
        if self.awaited > 0 {
            self.awaited -= 1;
            self.last = Some(Instant::now());
        }
    }

    /// A held message goes out only now, so its answer is still to come.
    pub fn on_release(&mut self) {
        self.last = self.last.map(|_| Instant::now());
        self.unanswered = self.last.is_some();
    }

    pub fn deadline(&self) -> Option<Instant> {
        let patience = match (self.awaited > 0, self.unanswered) {
            (true, _) => DELIVERY_PATIENCE,
            (false, true) => ANSWER_PATIENCE,
            (false, false) => MESSAGE_GAP,
        };
        Some(self.last? + patience)
    }
}
