//! Reserves each model call's worst case against the monthly limits, and then books what it cost.

use std::{fmt, sync::Arc};

use futures_util::future::{BoxFuture, FutureExt};
use jiff::Timestamp;
use tapfirst_model::{Meter, ModelChoice, Settle, Usage};
use tapfirst_store::{Account, Budget, Cost, Event, Payer, Reservation, Reserved};

use super::{Month, prices::Tariff};
use crate::{Engine, EngineError, Routine, Update, engine::log_failure, error::Result};

#[derive(Clone)]
struct Tab {
    engine: Engine,
    model: String,
    tariff: Tariff,
    payer: Option<Payer>,
}

impl Engine {
    /// Fails for a model whose price is not known.
    pub(crate) fn meter(&self, choice: &ModelChoice, payer: Option<Payer>) -> Result<Arc<dyn Meter>> {
        let model = choice.to_string();
        let tariff = self.tariff(choice)?.ok_or_else(|| EngineError::NoPrice(model.clone()))?;
        Ok(Arc::new(Tab { engine: self.clone(), model, tariff, payer }))
    }
}

impl Meter for Tab {
    fn reserve(&self, most: Usage) -> BoxFuture<'_, std::result::Result<Settle, String>> {
        self.wait_for_room(most).map(|result| result.map_err(|error| error.to_string())).boxed()
    }
}

impl Tab {
    async fn wait_for_room(&self, most: Usage) -> Result<Settle> {
        let worst = self.tariff.worst(most).ok_or_else(|| EngineError::NoPrice(self.model.clone()))?;
        loop {
            let a_call_ends = self.engine.call_settled.notified();
            let (now, zone) = (Timestamp::now(), self.engine.time_zone());
            let (month, payer) = (Month::of(now, &zone).period(&zone), self.payer.as_ref());
            match self.engine.store.reserve(payer, worst, &self.budgets()?, (now, &month))? {
                Reserved::Yes(reservation) => {
                    let tab = self.clone();
                    return Ok(Box::new(move |usage| tab.settle(reservation, usage, worst)));
                }
                Reserved::NotYet => a_call_ends.await,
                Reserved::No { budget, spent } => {
                    return Err(EngineError::Invalid(no_room(&budget, spent, worst)));
                }
            }
        }
    }

    fn budgets(&self) -> Result<Vec<Budget>> {
        let mut limits = vec![(Account::Everything, self.engine.settings.read().limits.monthly)];
        if let Some(Payer { agent, routine, .. }) = &self.payer {
            limits.push((Account::Agent(agent.clone()), self.engine.agent(agent)?.monthly_limit));
            // A firing may outlast its routine.
            let routine = self
                .engine
                .store
                .routines::<Routine>()?
                .into_iter()
                .map(|(it, _)| it)
                .find(|it| Some(&it.name) == routine.as_ref());
            limits.extend(routine.map(|routine| (Account::Routine(routine.name), routine.monthly_limit)));
        }
        Ok(limits
            .into_iter()
            .filter_map(|(account, limit)| Some(Budget { account, limit: limit? }))
            .collect())
    }

    fn settle(self, reservation: Reservation, usage: Usage, worst: Cost) {
        let cost = self.tariff.cost(usage).unwrap_or(worst);
        log_failure(self.engine.store.settle(reservation, cost));
        self.engine.call_settled.notify_waiters();
        if let Some(Payer { agent, task, .. }) = &self.payer {
            let event = Event::ModelCalled {
                model: self.model,
                input_tokens: usage.input,
                cached_tokens: usage.cached,
                output_tokens: usage.output,
                reasoning_tokens: usage.reasoning,
                cost,
            };
            self.engine.publish(Update::Entry(self.engine.store.append(task, agent, event).into()));
        }
    }
}

fn no_room(Budget { account, limit }: &Budget, spent: Cost, worst: Cost) -> String {
    let (whose, command) = match account {
        Account::Everything => ("Your".into(), "settings set monthly-limit".into()),
        Account::Agent(name) => (format!("Agent {name}'s"), format!("agent change {name} --monthly-limit")),
        Account::Routine(name) => {
            ("The routine's".into(), format!("routine change {name:?} --monthly-limit"))
        }
    };
    format!(
        "The monthly limit leaves no room for another call to the model. {whose} limit is {limit}, {spent} is \
         spent, and the call could cost {worst}. Wait for the next month, or raise the limit under Spending or \
         with `tapfirst {command} AMOUNT`."
    )
}

impl fmt::Debug for Tab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tariff.fmt(f)
    }
}
