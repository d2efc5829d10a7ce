//! `tapfirst spending`.

use anstream::println;
use anyhow::Result;
use tapfirst_engine::{Month, Spending};
use tapfirst_store::Cost;

use crate::{
    client::Client,
    terminal::{Format, Table, clipped},
};

#[derive(clap::Args)]
pub struct ShowSpending {
    /// Such as 2027-01; the present month unless given
    month: Option<Month>,
    #[command(flatten)]
    format: Format,
}

impl ShowSpending {
    pub async fn run(self) -> Result<()> {
        let query = self.month.map(|month| format!("?month={month}")).unwrap_or_default();
        self.format.print(&Client::new().await?.get(&format!("/api/spending{query}")).await?, in_words)
    }
}

fn in_words(Spending { month, time_zone, cost, reserved, limit, agents, tasks, months }: &Spending) {
    match limit {
        Some(limit) => println!("{month} ({time_zone}): {cost} of {limit}."),
        None => println!(
            "{month} ({time_zone}): {cost}, with no limit. `tapfirst settings set monthly-limit AMOUNT` sets one."
        ),
    }
    if *reserved > Cost::NOTHING {
        println!("Calls that are under way may add up to {reserved}.");
    }
    println!();
    Table { headings: ["AGENT", "COST", "LIMIT"], empty: "" }.print(agents.iter().map(|agent| {
        let limit = agent.limit.map_or("none".into(), String::from);
        [agent.agent.to_string(), agent.cost.into(), limit]
    }));
    println!();
    let table =
        Table { headings: ["TASK", "AGENT", "CALLS", "COST", "GOAL"], empty: "No task called a model." };
    table.print(tasks.iter().map(|task| {
        let goal = clipped(task.goal.as_deref().unwrap_or("no longer in the journal"), 60);
        [task.task.to_string(), task.agent.to_string(), task.calls.to_string(), task.cost.into(), goal]
    }));
    if months.len() > 1 {
        println!();
        let rows = months.iter().map(|month| [month.month.into(), month.cost.into()]);
        Table { headings: ["MONTH", "COST"], empty: "" }.print(rows);
    }
}
