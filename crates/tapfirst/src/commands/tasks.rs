//! `tapfirst tasks`.

use anyhow::Result;
use tapfirst_store::Task;

use crate::{
    client::Client,
    terminal::{Format, Table, clipped, local},
};

#[derive(clap::Args)]
pub struct Tasks {
    /// The most to list
    #[arg(long, default_value_t = 1000)]
    limit: u32,
    #[command(flatten)]
    format: Format,
}

impl Tasks {
    pub async fn run(self) -> Result<()> {
        let tasks: Vec<Task> = Client::new().await?.get(&format!("/api/tasks?limit={}", self.limit)).await?;
        let table = Table {
            headings: ["TASK", "STATE", "AGENT", "STARTED", "GOAL"],
            empty: "No tasks yet. `tapfirst demo` runs one that needs no key.",
        };
        self.format.list(&tasks, table, |task| {
            let state = if task.needs_owner { "Asks you".into() } else { task.state.to_string() };
            [task.id.to_string(), state, task.agent.to_string(), local(task.started), clipped(&task.goal, 48)]
        })
    }
}
