//! What one task has been given and denied so far.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Action, AgentName, Digest, Money, Scope, Site, TaskId, rule::is_file_type};

/// The time that an agent has to prepare an action again.
const RENEWAL_LIFE: Duration = Duration::from_secs(15 * 60);

/// Bounds that the owner put on one task. An empty list sets no bound.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Confinement {
    pub sites: Vec<Site>,
    pub file_types: Vec<String>,
    pub largest_purchase: Option<Money>,
}

impl Confinement {
    pub(crate) fn admits(&self, action: &Action) -> bool {
        let listed = |extension: &String| self.file_types.iter().any(|named| is_file_type(named, extension));
        let affordable = |limit| action.amount.is_some_and(|amount| amount.is_within(limit));
        (self.sites.is_empty() || action.site.as_ref().is_none_or(|site| self.sites.contains(site)))
            && (self.file_types.is_empty() || action.legible && action.file_types.iter().all(listed))
            && (!action.kind.buys() || self.largest_purchase.is_none_or(affordable))
    }
}

#[derive(Debug)]
pub struct Standing {
    pub task: TaskId,
    pub agent: AgentName,
    pub stopped: bool,
    /// A routine set to Ask first.
    pub ask_first: bool,
    /// The owner is away, so a page may have expired by the time that they say yes.
    pub unattended: bool,
    /// The task has read something that is not public.
    pub private: bool,
    pub confinement: Confinement,
    /// Sites that the owner named in the task.
    pub named: HashSet<Site>,
    // Only an answer adds to these.
    pub(crate) answered: HashSet<Site>,
    pub(crate) grants: Vec<Scope>,
    pub(crate) denied: HashSet<Digest>,
    /// What the owner of an unattended task said yes to, and until when if it has been renewed.
    pub(crate) yeses: HashMap<Digest, Option<Instant>>,
}

impl Standing {
    pub fn new(task: TaskId, agent: AgentName) -> Self {
        Self {
            task,
            agent,
            stopped: false,
            ask_first: false,
            unattended: false,
            private: false,
            confinement: Confinement::default(),
            named: HashSet::new(),
            answered: HashSet::new(),
            grants: Vec::new(),
            denied: HashSet::new(),
            yeses: HashMap::new(),
        }
    }

    /// Lets a denied action be asked about again.
    pub fn lift_denial(&mut self, likeness: &Digest) {
        self.denied.remove(likeness);
    }

    /// The owner wrote again, so earlier denials no longer speak for them.
    pub fn lift_denials(&mut self) {
        self.denied.clear();
    }

    /// An action that the owner said yes to certainly did not happen. If the task is unattended, one identical
    /// action may now go through on that yes. Returns whether it may.
    pub fn renew_yes(&mut self, likeness: &Digest, now: Instant) -> bool {
        let unused = self.yeses.get_mut(likeness).filter(|until| until.is_none());
        unused.map(|until| *until = Some(now + RENEWAL_LIFE)).is_some()
    }

    /// To be called whenever a permit is spent: a yes is renewed only once.
    pub fn use_renewal(&mut self, likeness: &Digest) {
        self.yeses.retain(|given, until| given != likeness || until.is_none());
    }

    pub(crate) fn has_renewal(&self, action: &Action, now: Instant) -> bool {
        action.duplicate().is_none()
            && action.app.is_none_or(|call| !call.unreviewed)
            && self.yeses.get(&action.likeness).is_some_and(|until| until.is_some_and(|until| now < until))
    }

    pub fn has_grants(&self) -> bool {
        !self.grants.is_empty()
    }

    pub fn lapse_grants(&mut self) {
        self.grants.clear();
    }
}
