//! The path of every action: judge it, ask if need be, spend the permit, perform it.

use std::{sync::Arc, time::Instant};

use tapfirst_gate::{
    Action, Attempt, Digest, Expired, Gate, Grounds, Kind, Permit, Question, Standing, Verdict,
};
use tapfirst_store::{Act, Entry, Event, Outcome, Source, TaskState, Void};
use tokio::task::block_in_place;

use crate::{
    engine::log_failure,
    ledger::Made,
    proposal::{Display, No, Proposal},
    task::{Counted, Task},
};

/// A change whose permit is spent.
#[must_use]
pub(crate) struct Begun {
    attempt: Attempt,
    entry: Entry,
    sending: Counted,
}

impl Task {
    /// Decides on an action that changes nothing, such as opening a site.
    pub async fn may(
        self: &Arc<Self>,
        proposal: Proposal,
        judge: impl FnOnce(&Gate, Action, &Standing, Instant) -> Verdict,
        gives_up: impl Future<Output = Void>,
    ) -> Result<(), No> {
        self.may_read(proposal, judge, gives_up).await.map(drop)
    }

    /// As [`Task::may`], for an executor that takes proof. The journal has the read, but not on disk yet.
    pub async fn may_read(
        self: &Arc<Self>,
        Proposal { action, display }: Proposal,
        judge: impl FnOnce(&Gate, Action, &Standing, Instant) -> Verdict,
        gives_up: impl Future<Output = Void>,
    ) -> Result<Attempt, No> {
        let act = display.act.clone();
        let verdict = judge(&self.engine.gate.read(), action, &self.standing.lock(), Instant::now());
        let permit = match verdict {
            Verdict::Allow(permit) => Ok(permit),
            Verdict::Ask(question) => {
                self.ask(question, display, gives_up).await.and_then(|permit| self.unless_refused(permit))
            }
            Verdict::Refuse(refusal) => Err(No::because(refusal)),
        };
        let record = |permit: &Permit| {
            let grounds = permit.grounds().clone();
            // Typing that needs no leave is in Activity already, as the step itself.
            if !(act.kind == Some(Kind::TypeOnSite) && matches!(grounds, Grounds::Setting { .. })) {
                self.journal(Event::Passed { act: act.clone(), grounds });
            }
            Ok::<_, Expired>(())
        };
        let spent = permit.and_then(|permit| permit.spend(Instant::now(), record).map_err(No::because));
        Ok(spent.inspect_err(|no| self.report(no, &act))?.0)
    }

    /// Decides on a change and, on a yes, spends its permit. `last_check` runs just before that.
    pub async fn begin_change(
        self: &Arc<Self>,
        Proposal { mut action, display }: Proposal,
        judge: impl FnOnce(&Gate, Action, &Standing, Instant) -> Verdict,
        gives_up: impl Future<Output = Void>,
        last_check: impl Fn(&Permit) -> Result<(), No>,
    ) -> Result<Begun, No> {
        let act = display.act.clone();
        let spend = |permit| last_check(&permit).and_then(|()| self.spend(permit, act.clone()));
        let own = Some(&self.id).filter(|_| !matches!(self.source, Source::Mcp | Source::Exec));
        let repeat_of =
            |action: &Action| self.engine.store.repeat_of(&action.likeness, own).map_err(No::because);
        let decided = async {
            let question = {
                let _one_at_a_time = block_in_place(|| self.engine.changing.lock());
                action.repeat = repeat_of(&action)?;
                let verdict = judge(&self.engine.gate.read(), action, &self.standing.lock(), Instant::now());
                match verdict {
                    Verdict::Allow(permit) => return spend(permit),
                    Verdict::Ask(question) => question,
                    Verdict::Refuse(refusal) => return Err(No::because(refusal)),
                }
            };
            let permit = self.ask_patiently(question, display, gives_up).await?;
            // A card can wait for long. Its yes does not reach past what has happened since.
            let _one_at_a_time = block_in_place(|| self.engine.changing.lock());
            if permit.action().has_become_duplicate(repeat_of(permit.action())?) {
                return Err(No::because("the same thing was sent while its card waited"));
            }
            spend(self.unless_refused(permit)?)
        };
        decided.await.inspect_err(|no| self.report(no, &act))
    }

    /// A Deny rule or a Stop that came while the card waited outweighs its yes.
    fn unless_refused(&self, permit: Permit) -> Result<Permit, No> {
        let refusal = self.engine.gate.read().refuses(permit.action(), &self.standing.lock());
        refusal.map_or(Ok(permit), |refusal| Err(No::because(refusal)))
    }

    /// An unattended task's card outlives its page. The yes then waits for the same action to be prepared again.
    async fn ask_patiently(
        self: &Arc<Self>,
        question: Question,
        display: Display,
        gives_up: impl Future<Output = Void>,
    ) -> Result<Permit, No> {
        let (unattended, mut expired) = (self.standing.lock().unattended, false);
        let gives_up = async {
            let why = gives_up.await;
            expired = unattended && why == Void::PageGaveUp;
            if expired { std::future::pending().await } else { why }
        };
        let permit = self.ask(question, display, gives_up).await?;
        if expired {
            self.renew_yes(&permit.action().likeness);
            return Err(No::because("its page expired while the card waited"));
        }
        Ok(permit)
    }

    fn renew_yes(&self, likeness: &Digest) {
        if self.standing.lock().renew_yes(likeness, Instant::now()) {
            self.tell(
                "The owner's yes still stands: prepare exactly the same action again, and it goes through."
                    .into(),
            );
        }
    }

    /// Runs the executor once, and records and tells what came of it. Stop cuts it short.
    pub async fn perform(
        &self,
        begun: Begun,
        execute: impl AsyncFnOnce(Attempt) -> (Outcome, String),
    ) -> Made {
        let Begun { attempt, entry, sending } = begun;
        let (likeness, seen_before) = (attempt.action().likeness, self.words.lock().latest_read());
        let (outcome, detail) = tokio::select! {
            biased;
            () = self.ended.cancelled() => (Outcome::Unknown, "the task ended before the answer came".into()),
            result = execute(attempt) => result,
        };
        let made = Made { entry, likeness, outcome, seen_before };
        self.conclude(made.clone(), detail);
        if matches!(outcome, Outcome::Rejected | Outcome::NotSent) {
            self.renew_yes(&likeness);
        }
        self.advance(|progress| {
            progress.doing = TaskState::Verifying;
            progress.changes_sent += 1;
        });
        drop(sending);
        made
    }

    /// Records and tells how a change ended, as far as is known now.
    pub fn conclude(&self, made: Made, detail: String) {
        let title = made.act().map_or("", |act| &act.title);
        self.tell(match made.outcome {
            Outcome::Accepted => format!("Sent once: \"{title}\" ({detail})."),
            Outcome::Rejected => {
                format!("Sent once, but the other side did not accept it: \"{title}\" ({detail}).")
            }
            Outcome::NotSent => format!("Not sent: \"{title}\" was allowed, but {detail}."),
            Outcome::Unknown => format!(
                "Outcome unknown: \"{title}\" was sent once and may have happened. \
                 Look for the result, and do not send it again. Details: {detail}."
            ),
        });
        if let Some(entry) = log_failure(self.engine.store.conclude(&made.entry, made.outcome, detail)) {
            self.publish(entry);
        }
        self.ledger.lock().enter(made);
    }

    /// Reports an action that is refused before the gate sees it.
    pub fn refuse(&self, act: &Act, reason: impl ToString) -> No {
        let no = No::because(reason);
        self.report(&no, act);
        no
    }

    /// Tells the agent and the journal that an action does not happen.
    pub fn report(&self, no: &No, act: &Act) {
        let is_news = self.tell(no.explain(&act.title));
        // A card's own entries tell of the other two.
        if let (No::Refused(reason), true) = (no, is_news) {
            self.journal(Event::Refused { act: act.clone(), reason: reason.clone() });
        }
    }

    fn spend(self: &Arc<Self>, permit: Permit, act: Act) -> Result<Begun, No> {
        // Counted first: Stop waits for whatever it did not get in before.
        let sending = self.count(|progress| &mut progress.sending);
        if self.ended.is_cancelled() {
            return Err(No::Void(Void::TaskEnded));
        }
        self.standing.lock().use_renewal(&permit.action().likeness);
        let spent = block_in_place(|| self.engine.store.spend(permit, &self.agent, act));
        let (attempt, entry) = spent.map_err(No::because)?;
        self.publish(entry.clone());
        Ok(Begun { attempt, entry, sending })
    }
}
