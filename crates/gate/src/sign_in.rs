//! What a yes to a saved password goes on to cover: one sign-in.

use std::time::{Duration, Instant};

use crate::{Action, Digest, Kind, Site, TaskId};

const LIFE: Duration = Duration::from_secs(5 * 60);
const MOST_ONWARD: usize = 8;

/// What a card for a secret names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SignInTerms {
    pub password: bool,
    pub code: bool,
    /// The site that sent the agent to sign in, then the one that sent it there, and so on.
    pub returns_to: Vec<Site>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignInStep {
    SendPassword,
    TypeCode,
    SendCode,
    /// What follows with no secret in it: the site's further steps, and the return.
    Onward,
}

/// Each step is covered once and in its turn. Only the owner's answer makes one.
#[derive(Debug)]
pub struct SignIn {
    task: TaskId,
    site: Site,
    returns_to: Vec<Site>,
    expires: Instant,
    /// The steps that are left, last first.
    steps: Vec<SignInStep>,
    has_sent: bool,
    onward: Vec<Digest>,
}

impl SignIn {
    pub(crate) fn open(task: &TaskId, secret: &Action, now: Instant) -> Option<Self> {
        use SignInStep::{SendCode, SendPassword, TypeCode};
        let terms = secret.sign_in.as_ref().filter(|_| secret.kind == Kind::Secret)?;
        let steps = match (terms.password, terms.code) {
            (true, true) => vec![SendCode, TypeCode, SendPassword],
            (true, false) => vec![SendPassword],
            // The card was for typing the code.
            (false, _) => vec![SendCode],
        };
        Some(Self {
            task: task.clone(),
            site: secret.site.clone()?,
            returns_to: terms.returns_to.clone(),
            expires: now + LIFE,
            steps,
            has_sent: false,
            onward: Vec::new(),
        })
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn returns_to(&self) -> &[Site] {
        &self.returns_to
    }

    /// Whether a password or code has gone to the site.
    pub fn has_sent(&self) -> bool {
        self.has_sent
    }

    /// Whether this step is still to come.
    pub fn awaits(&self, step: SignInStep) -> bool {
        self.steps.contains(&step)
    }

    /// Uses the step up, if it is covered.
    pub(crate) fn take(&mut self, step: SignInStep, action: &Action, task: &TaskId, now: Instant) -> bool {
        let kind = if step == SignInStep::TypeCode { Kind::Secret } else { Kind::Send };
        let Some(site) = &action.site else { return false };
        if self.task != *task || now >= self.expires || action.kind != kind || !action.file_types.is_empty() {
            return false;
        }
        if step == SignInStep::Onward {
            let covered = self.has_sent
                && !action.carries_secret
                && (*site == self.site || self.returns_to.contains(site))
                && self.onward.len() < MOST_ONWARD
                && !self.onward.contains(&action.likeness);
            self.onward.extend(covered.then_some(action.likeness));
            return covered;
        }
        // Some forms take password and code together, and some ask for the code before anything is sent.
        let early_code = step == SignInStep::TypeCode && self.awaits(step);
        let in_turn = self.steps.last() == Some(&step) || early_code;
        if !in_turn || *site != self.site {
            return false;
        }
        self.steps.retain(|left| *left != step);
        self.has_sent |= step != SignInStep::TypeCode;
        true
    }
}
