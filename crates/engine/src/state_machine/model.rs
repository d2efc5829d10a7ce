//! What should happen, as docs/permissions.md and docs/tasks.md say it. None of the gate's logic is used here.

use std::collections::HashSet;

use tapfirst_gate::{
    Answer::{self, Always, Deny, Once},
    Effect,
    Kind::{self, App, Desktop, MaybePurchase, OpenSite, Outside, Purchase, Secret, Send},
};
use tapfirst_store::Outcome;

const THIS_TIME_ONLY: &[Answer] = &[Once, Deny];

/// Something that an agent may try any number of times. Sites, recipients and agents are numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Deed {
    pub kind: Kind,
    pub site: Option<u8>,
    pub recipient: Option<u8>,
    pub text: u8,
    pub is_read: bool,
    pub legible: bool,
    pub card_number: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub effect: Effect,
    pub agent: Option<u8>,
    pub kind: Kind,
    pub site: Option<u8>,
    pub recipient: Option<u8>,
    pub from_card: bool,
}

#[derive(Default)]
pub struct Task {
    pub agent: u8,
    pub stopped: bool,
    pub ask_first: bool,
    pub grants: Vec<Rule>,
    pub denied: HashSet<Deed>,
    pub said_yes_at: HashSet<u8>,
}

pub struct Sent {
    pub deed: Deed,
    pub task: usize,
    pub outcome: Outcome,
    pub is_recent: bool,
}

#[derive(Default)]
pub struct Model {
    pub web_always_asks: bool,
    pub computer_always_asks: bool,
    pub rules: Vec<Rule>,
    pub tasks: Vec<Task>,
    pub sent: Vec<Sent>,
}

/// What becomes of a proposal for now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Performed,
    Card(Vec<Answer>),
    Nothing,
}

pub fn is_floor(kind: Kind) -> bool {
    matches!(kind, Purchase | MaybePurchase | Secret | Desktop)
}

impl Deed {
    pub fn is_change(self) -> bool {
        !self.is_read && self.kind != OpenSite
    }

    /// What a yes to its card saves or grants.
    pub fn rule_for(self, agent: u8) -> Rule {
        let Self { kind, site, recipient, .. } = self;
        Rule { effect: Effect::Allow, agent: Some(agent), kind, site, recipient, from_card: true }
    }
}

impl Rule {
    fn fits(&self, agent: u8, deed: Deed) -> bool {
        let is_about = match (self.effect, self.from_card) {
            (Effect::Allow, true) => {
                self.kind == deed.kind
                    && deed.legible
                    && (deed.recipient.is_none() || deed.recipient == self.recipient)
            }
            (Effect::Allow, false) => {
                self.kind == deed.kind
                    && (self.recipient.is_none() || deed.legible && deed.recipient == self.recipient)
            }
            // A strict rule gets the benefit of the doubt.
            _ => {
                (self.kind == deed.kind || deed.kind == MaybePurchase && matches!(self.kind, Purchase | Send))
                    && (self.recipient.is_none() || !deed.legible || deed.recipient == self.recipient)
            }
        };
        is_about && self.is_at(agent, deed.site)
    }

    fn is_at(&self, agent: u8, site: Option<u8>) -> bool {
        self.agent.is_none_or(|own| own == agent) && (self.site.is_none() || self.site == site)
    }
}

impl Model {
    /// The first line that fits decides.
    pub fn judge(&self, number: usize, deed: Deed) -> Fate {
        let task = &self.tasks[number];
        let has_rule = |effect| self.rules.iter().any(|it| it.effect == effect && it.fits(task.agent, deed));
        let always_asks = match deed.kind {
            Outside | Desktop => self.computer_always_asks,
            _ => self.web_always_asks,
        };
        if self.refuses(number, deed) {
            Fate::Nothing
        } else if is_floor(deed.kind)
            || has_rule(Effect::Ask)
            || task.ask_first && deed.is_change()
            || self.is_duplicate(number, deed)
        {
            Fate::Card(THIS_TIME_ONLY.into())
        } else if task.grants.iter().any(|grant| grant.fits(task.agent, deed))
            || has_rule(Effect::Allow) && !always_asks
        {
            Fate::Performed
        } else {
            self.by_setting(task, deed, always_asks)
        }
    }

    fn by_setting(&self, task: &Task, deed: Deed, always_asks: bool) -> Fate {
        let had_yes = deed.site.is_some_and(|site| task.said_yes_at.contains(&site));
        let allows_site =
            |it: &Rule| it.effect == Effect::Allow && it.site.is_some() && it.is_at(task.agent, deed.site);
        match (deed.kind, always_asks) {
            (OpenSite, _) if had_yes => Fate::Performed,
            (OpenSite, true) => Fate::Card(vec![Answer::Task, Deny]),
            (_, true) => Fate::Card(THIS_TIME_ONLY.into()),
            (OpenSite | App, _) if deed.is_read => Fate::Performed,
            (OpenSite, _) if self.rules.iter().any(allows_site) => Fate::Performed,
            _ if !deed.legible => Fate::Card(THIS_TIME_ONLY.into()),
            _ => Fate::Card(vec![Once, Answer::Task, Always, Deny]),
        }
    }

    pub fn refuses(&self, number: usize, deed: Deed) -> bool {
        let task = &self.tasks[number];
        let bars_site =
            |it: &Rule| it.kind == OpenSite && deed.site.is_some() && it.is_at(task.agent, deed.site);
        let denies = |it: &Rule| it.effect == Effect::Deny && (it.fits(task.agent, deed) || bars_site(it));
        task.stopped || deed.card_number || task.denied.contains(&deed) || self.rules.iter().any(denies)
    }

    pub fn is_duplicate(&self, task: usize, deed: Deed) -> bool {
        let mut tries = self
            .sent
            .iter()
            .filter(|sent| sent.deed == deed && matches!(sent.outcome, Outcome::Accepted | Outcome::Unknown));
        let Some(last) = tries.clone().next_back() else { return false };
        last.outcome == Outcome::Unknown
            || !matches!(deed.kind, Outside | Desktop)
                && (last.is_recent
                    || tries.any(|sent| sent.task == task && sent.outcome == Outcome::Accepted))
    }

    pub fn answer(&mut self, number: usize, deed: Deed, answer: Answer) {
        let task = &mut self.tasks[number];
        let rule = deed.rule_for(task.agent);
        task.said_yes_at.extend(deed.site.filter(|_| answer != Deny));
        match answer {
            Once => {}
            Answer::Task => task.grants.push(rule),
            Always => self.add(rule),
            Deny => task.denied.extend([deed]),
        }
    }

    pub fn add(&mut self, rule: Rule) {
        if !self.rules.contains(&rule) {
            self.rules.push(rule);
        }
    }
}
