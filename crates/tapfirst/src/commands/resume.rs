//! `tapfirst resume`.

use anstream::println;
use anyhow::Result;
use tapfirst_gate::TaskId;
use tapfirst_store::{Source, Task};

use crate::client::{Client, escaped};

#[derive(clap::Args)]
pub struct Resume {
    /// The task, as `tapfirst tasks` shows it
    task: TaskId,
}

impl Resume {
    pub async fn run(self) -> Result<()> {
        let task: Task =
            Client::new().await?.post(&format!("/api/tasks/{}/resume", escaped(&self.task)), &()).await?;
        match task.source {
            Source::Mcp => println!("That outside agent may work again. Its next call starts a new task."),
            _ => println!("The agent carries on. `tapfirst journal {}` shows what it does.", task.id),
        }
        Ok(())
    }
}
