//! What each model call cost. A call is written down at its worst case before it is made, so that is what
//! stands after a crash. These rows outlast their tasks: forgetting a task frees no money.

use std::ops::Range;

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use tapfirst_gate::{AgentName, TaskId};
use utoipa::ToSchema;

use crate::{Cost, Store, database::Result};

/// Whose calls a monthly limit counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Account {
    Everything,
    Agent(AgentName),
    Routine(String),
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub account: Account,
    pub limit: Cost,
}

/// For whom a call is made. A test of a key is for nobody.
#[derive(Clone, Debug)]
pub struct Payer {
    pub agent: AgentName,
    pub task: TaskId,
    pub routine: Option<String>,
}

#[must_use]
pub enum Reserved {
    Yes(Reservation),
    /// It would fit, if calls that are under way turn out cheaper than their worst case.
    NotYet,
    No {
        budget: Budget,
        spent: Cost,
    },
}

pub struct Reservation(i64);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TaskSpending {
    pub task: TaskId,
    pub agent: AgentName,
    /// Absent once the journal has forgotten the task.
    pub goal: Option<String>,
    pub calls: u32,
    pub cost: Cost,
}

impl Store {
    /// Looks and writes in one transaction, so calls at the same moment cannot share the same room.
    pub fn reserve(
        &self,
        payer: Option<&Payer>,
        worst: Cost,
        budgets: &[Budget],
        (now, month): (Timestamp, &Range<Timestamp>),
    ) -> Result<Reserved> {
        self.transact(|transaction| {
            let mut fits = true;
            for budget in budgets.iter().filter(|_| worst > Cost::NOTHING) {
                let (spent, under_way) = totals(transaction, &budget.account, month)?;
                if spent + worst > budget.limit {
                    return Ok(Reserved::No { budget: budget.clone(), spent });
                }
                fits &= spent + under_way + worst <= budget.limit;
            }
            if !fits {
                return Ok(Reserved::NotYet);
            }
            let (agent, task) = payer.map(|payer| (payer.agent.as_str(), payer.task.as_str())).unzip();
            let routine = payer.and_then(|payer| payer.routine.as_deref());
            let id = transaction
                .prepare_cached(
                    "INSERT INTO spending (at, agent, task, cost, routine) VALUES (?1, ?2, ?3, ?4, ?5)",
                )?
                .insert(params![
                    now.as_millisecond(),
                    agent,
                    task,
                    worst.millionths().cast_signed(),
                    routine
                ])?;
            Ok(Reserved::Yes(Reservation(id)))
        })
    }

    pub fn settle(&self, reservation: Reservation, cost: Cost) -> Result<()> {
        self.transact(|transaction| {
            transaction
                .prepare_cached("UPDATE spending SET cost = ?2, under_way = FALSE WHERE id = ?1")?
                .execute([reservation.0, cost.millionths().cast_signed()])?;
            Ok(())
        })
    }

    /// What is spent, and what is set aside for calls that are under way.
    pub fn spent(&self, account: &Account, period: &Range<Timestamp>) -> Result<(Cost, Cost)> {
        self.read(|connection| totals(connection, account, period))
    }

    /// When the latest call before this time was made.
    pub fn last_call_before(&self, time: Timestamp) -> Result<Option<Timestamp>> {
        let query = "SELECT max(at) FROM spending WHERE at < ?1";
        let at: Option<i64> =
            self.read(|connection| connection.query_one(query, [time.as_millisecond()], |row| row.get(0)))?;
        Ok(at.and_then(|at| Timestamp::from_millisecond(at).ok()))
    }

    /// Dearest first.
    pub fn spending_by_task(&self, period: &Range<Timestamp>) -> Result<Vec<TaskSpending>> {
        let rows: Vec<(TaskId, AgentName, Option<String>, u32, u64)> = self.records(
            "SELECT json_array(task, agent, (SELECT json ->> 'goal' FROM tasks WHERE id = task), count(*), sum(cost))
             FROM spending WHERE at >= ?1 AND at < ?2 AND task IS NOT NULL AND NOT under_way
             GROUP BY task ORDER BY sum(cost) DESC, max(at) DESC",
            [period.start.as_millisecond(), period.end.as_millisecond()],
        )?;
        let tasks = rows.into_iter().map(|(task, agent, goal, calls, cost)| TaskSpending {
            task,
            agent,
            goal,
            calls,
            cost: Cost::from_millionths(cost),
        });
        Ok(tasks.collect())
    }

    /// Nobody knows what the calls that a crash cut short have cost, so their worst case stands.
    pub(crate) fn close_reservations(&self) -> Result<()> {
        self.transact(|transaction| {
            Ok(transaction.execute_batch("UPDATE spending SET under_way = FALSE WHERE under_way")?)
        })
    }
}

fn totals(
    connection: &Connection,
    account: &Account,
    period: &Range<Timestamp>,
) -> rusqlite::Result<(Cost, Cost)> {
    let (agent, routine) = match account {
        Account::Everything => (None, None),
        Account::Agent(name) => (Some(name.as_str()), None),
        Account::Routine(name) => (None, Some(name)),
    };
    let cost = |row: &Row<'_>, column: usize| {
        row.get(column).map(|sum: Option<i64>| Cost::from_millionths(sum.unwrap_or(0).unsigned_abs()))
    };
    connection
        .prepare_cached(
            "SELECT sum(cost * (NOT under_way)), sum(cost * under_way) FROM spending
             WHERE at >= ?1 AND at < ?2 AND (?3 IS NULL OR agent = ?3) AND (?4 IS NULL OR routine = ?4)",
        )?
        .query_one(
            params![period.start.as_millisecond(), period.end.as_millisecond(), agent, routine],
            |row| Ok((cost(row, 0)?, cost(row, 1)?)),
        )
}
