//! The changes that a task has sent, until it is known what came of them. A task with any left is not Done.

use std::sync::Arc;

use tapfirst_classify::Verb;
use tapfirst_gate::{Digest, Site};
use tapfirst_store::{Act, Entry, Event, Outcome};

const MOST_NAMED: usize = 5;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Failed, or with an unknown outcome. Oldest first.
    open: Vec<Made>,
    /// Made by a page that has not been looked at since.
    unread: Vec<Made>,
}

#[derive(Clone)]
pub(crate) struct Made {
    /// Its `Sending` entry.
    pub entry: Entry,
    pub likeness: Digest,
    pub outcome: Outcome,
    /// The latest tool results from before it was sent, newest first. Nothing in them shows that it happened.
    pub seen_before: Vec<Arc<str>>,
}

impl Made {
    pub fn act(&self) -> Option<&Act> {
        match &self.entry.event {
            Event::Sending { act, .. } => Some(act),
            _ => None,
        }
    }

    pub fn is_about_signing_in(&self) -> bool {
        matches!(self.act().and_then(|act| act.verb), Some(Verb::SignIn | Verb::SignUp | Verb::SignOut))
    }

    /// Whether this change, being accepted, does what an earlier one may have left undone.
    fn makes_up_for(&self, earlier: &Self) -> bool {
        let place = |made: &Self| made.act().map(|act| (act.site.clone(), act.tool.clone(), act.kind));
        self.likeness == earlier.likeness
            || earlier.outcome != Outcome::Unknown
                && place(self) == place(earlier)
                && self.is_about_signing_in() <= earlier.is_about_signing_in()
    }
}

impl Ledger {
    pub fn enter(&mut self, made: Made) {
        self.open.retain(|other| other.entry.id != made.entry.id);
        if made.outcome == Outcome::Accepted {
            self.open.retain(|earlier| !made.makes_up_for(earlier));
        } else {
            self.open.push(made);
        }
    }

    pub fn await_receipt(&mut self, made: Made) {
        self.unread.push(made);
    }

    pub fn take_unread(&mut self) -> Vec<Made> {
        std::mem::take(&mut self.unread)
    }

    /// The oldest change with an unknown outcome, at this site if there is one there.
    pub fn unknown(&self, site: Option<&Site>) -> Option<Made> {
        let mut unknown = self.open.iter().filter(|made| made.outcome == Outcome::Unknown);
        let there = unknown.clone().find(|made| made.act().is_some_and(|act| act.site.as_ref() == site));
        there.or(unknown.next()).cloned()
    }

    /// What is known of the open changes, if there are any.
    pub fn note(&self) -> Option<String> {
        let sentence = |made: &Made| {
            let title = &made.act()?.title;
            Some(match made.outcome {
                Outcome::Unknown => format!("“{title}” was sent, but it is not known whether it happened."),
                _ => format!("“{title}” did not go through."),
            })
        };
        let mut sentences: Vec<String> = self.open.iter().filter_map(sentence).collect();
        sentences.dedup();
        sentences.truncate(MOST_NAMED);
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}
