//! The real engine and store, with an executor that only reports what it is given.

use std::{path::Path, sync::Arc, time::Duration};

use tapfirst_gate::{
    Action, AgentName, Attempt, CardId, Digest, Gate, Owner, Rule, Scope, Site, Standing, TaskId,
};
use tapfirst_store::{Act, Outcome, Part, Source, Void};
use tokio::{
    runtime::{Builder, Runtime},
    sync::{mpsc, oneshot},
};

use super::model::{self, Deed, Fate};
use crate::{
    Agent, Engine,
    proposal::{Display, Proposal},
    task::Task,
    words::Words,
};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Server {
    pub runtime: Runtime,
    pub engine: Engine,
    pub owner: Owner,
}

/// A proposal on its way.
pub struct Flight {
    digest: Digest,
    /// Closed once the proposal has reached its end.
    attempts: mpsc::UnboundedReceiver<Attempt>,
    pub give_up: Option<oneshot::Sender<Void>>,
    pub outcome: Option<oneshot::Sender<Outcome>>,
    pub card: Option<CardId>,
}

impl Server {
    pub fn open(home: &Path) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (engine, owner) = runtime.block_on(async { Engine::open(home) }).unwrap();
        for name in [0, 1].map(agent) {
            runtime
                .block_on(async { engine.save_agent(&owner, Agent { name, ..Agent::default() }) })
                .unwrap();
        }
        Self { runtime, engine, owner }
    }

    /// Nothing is wound up.
    pub fn crash(self) {
        drop(self.runtime);
        // A real crash would end the journal's thread, and close the database.
        self.engine.store.flush().unwrap();
        *self.engine.desk.lock() = Default::default();
        self.engine.live.lock().clear();
    }

    pub fn begin(&self, resumed: Option<&TaskId>, like: &model::Task) -> Arc<Task> {
        let record = match resumed {
            Some(id) => self.engine.task(id),
            None => self.engine.new_record(&agent(like.agent), Source::Terminal, "goal"),
        };
        let record = record.unwrap();
        let mut standing = Standing::new(record.id.clone(), record.agent.clone());
        standing.ask_first = like.ask_first;
        Task::begin(&self.engine, record, standing, Words::default()).unwrap()
    }

    /// The gate judges as of `age` ago, which is how old its permit then is.
    pub fn propose(&self, task: &Arc<Task>, deed: Deed, age: Duration) -> (Flight, Fate) {
        let (proposal, cards_before) = (proposal(deed), task.progress.borrow().cards_waiting);
        let ((report, attempts), (give_up, gave_up)) = (mpsc::unbounded_channel(), oneshot::channel());
        let (outcome, concluded) = oneshot::channel();
        let (digest, give_up, outcome) = (proposal.action.digest, Some(give_up), Some(outcome));
        let mut flight = Flight { digest, attempts, give_up, outcome, card: None };

        let judge = move |gate: &Gate, action, task: &Standing, now| gate.judge(action, task, now - age);
        let gives_up = until_sent(gave_up);
        let (proposer, earlier) = (task.clone(), self.engine.cards());
        self.runtime.spawn(async move {
            if !deed.is_change() {
                proposer
                    .may_read(proposal, judge, gives_up)
                    .await
                    .ok()
                    .map(|attempt| report.send(attempt).ok());
            } else if let Ok(begun) = proposer.begin_change(proposal, judge, gives_up, |_| Ok(())).await {
                let still_open = report.clone();
                let execute = async move |attempt| {
                    report.send(attempt).unwrap();
                    (until_sent(concluded).await, String::new())
                };
                proposer.perform(begun, execute).await;
                drop(still_open);
            }
        });
        let fate = self.wait(async {
            tokio::select! {
                fate = flight.next() => Some(fate),
                () = task.until(|progress| progress.cards_waiting > cards_before) => None,
            }
        });
        let fate = fate.unwrap_or_else(|| {
            let mut cards = self.engine.cards().into_iter();
            let mut card = cards.find(|card| earlier.iter().all(|other| other.id != card.id)).unwrap();
            flight.card = Some(card.id);
            card.answers.sort_by_key(|answer| *answer as u8);
            Fate::Card(card.answers)
        });
        (flight, fate)
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await }).expect("it is stuck")
    }
}

impl Flight {
    /// Waits until it is performed, or has reached its end.
    pub async fn next(&mut self) -> Fate {
        let Some(attempt) = self.attempts.recv().await else { return Fate::Nothing };
        assert!(attempt.is_for(&self.digest), "the permit was for other bytes");
        Fate::Performed
    }
}

async fn until_sent<T>(receiver: oneshot::Receiver<T>) -> T {
    match receiver.await {
        Ok(sent) => sent,
        Err(_) => std::future::pending().await,
    }
}

/// Each try has bytes of its own, as a form's token makes them.
fn proposal(deed: Deed) -> Proposal {
    let action = Action {
        likeness: Digest::of([format!("{deed:?}")]),
        is_read: deed.is_read,
        legible: deed.legible,
        card_number: deed.card_number,
        recipients: deed.recipient.map(recipient).into_iter().collect(),
        ..Action::new(deed.kind, deed.site.map(site), Digest::of([CardId::random().as_str()]))
    };
    let act = Act::of(&action, "Deed".into());
    Proposal { action, display: Display::new(act, Part::default()) }
}

pub fn real(rule: &model::Rule) -> Rule {
    let scope = Scope {
        site: rule.site.map(site),
        recipients: rule.recipient.map(recipient).into_iter().collect(),
        from_card: rule.from_card,
        ..Scope::of_kind(rule.kind)
    };
    Rule { id: tapfirst_gate::RuleId::random(), effect: rule.effect, agent: rule.agent.map(agent), scope }
}

fn agent(number: u8) -> AgentName {
    format!("agent{number}").parse().unwrap()
}

fn site(number: u8) -> Site {
    format!("site{number}.example").parse().unwrap()
}

fn recipient(number: u8) -> String {
    format!("person{number}@mail.example")
}
