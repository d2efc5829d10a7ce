#![allow(clippy::unwrap_used, clippy::panic)]

mod answers;
mod apps;
mod commands;
mod edges;
mod parsing;
mod policy;
mod properties;
mod rulebook;
mod signing_in;

use std::time::Instant;

use tapfirst_gate::{
    Action, AgentName, Answer, Answered, Caution, Digest, Effect, Gate, Grounds, Kind, Owner, Permissions,
    Question, Refusal, Rule, Scope, Site, Standing, TaskId, Verdict,
};

const THIS_TIME_ONLY: [Answer; 2] = [Answer::Once, Answer::Deny];
const EVERY_ANSWER: [Answer; 4] = [Answer::Once, Answer::Task, Answer::Always, Answer::Deny];

fn site(text: &str) -> Site {
    text.parse().unwrap()
}

fn action(kind: Kind, at: &str) -> Action {
    Action::new(kind, Some(site(at)), Digest::of([kind.to_string().as_str(), at]))
}

fn scope(kind: Kind, at: &str) -> Scope {
    Scope { site: Some(site(at)), ..Scope::of_kind(kind) }
}

/// A gate with one task.
struct Bench {
    gate: Gate,
    owner: Owner,
    task: Standing,
}

impl Bench {
    fn new() -> Self {
        let (gate, owner) = Gate::new();
        Self { gate, owner, task: Standing::new(TaskId::random(), AgentName::default()) }
    }

    fn rule(&mut self, effect: Effect, scope: Scope) -> &mut Self {
        let rule = Rule::new(effect, None, scope).unwrap();
        self.gate.edit_rules(&self.owner, |rules| rules.push(rule));
        self
    }

    fn always_ask(&mut self) -> &mut Self {
        let permissions = Permissions { web: Caution::AlwaysAsk, computer: Caution::AlwaysAsk };
        self.gate.configure(&self.owner, permissions, Vec::new());
        self
    }

    fn judge(&self, action: Action) -> Verdict {
        self.gate.judge(action, &self.task, Instant::now())
    }

    #[track_caller]
    fn allows(&self, action: Action) -> Grounds {
        match self.judge(action) {
            Verdict::Allow(permit) => permit.grounds().clone(),
            other => panic!("not allowed: {other:?}"),
        }
    }

    #[track_caller]
    fn asks(&self, action: Action) -> Question {
        match self.judge(action) {
            Verdict::Ask(question) => question,
            other => panic!("no question: {other:?}"),
        }
    }

    #[track_caller]
    fn refuses(&self, action: Action) -> Refusal {
        match self.judge(action) {
            Verdict::Refuse(refusal) => refusal,
            other => panic!("not refused: {other:?}"),
        }
    }

    /// Answers as the owner would, and saves any rule.
    #[track_caller]
    fn answer(&mut self, action: Action, answer: Answer) -> Answered {
        let answered = self.asks(action).answer(answer, &self.owner, &mut self.task, Instant::now()).unwrap();
        if let Answered::Yes { rules, .. } = &answered {
            self.gate.edit_rules(&self.owner, |saved| saved.extend(rules.iter().cloned()));
        }
        answered
    }
}
