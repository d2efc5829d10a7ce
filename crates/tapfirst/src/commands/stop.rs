//! `tapfirst stop`.

use anstream::println;
use anyhow::Result;
use tapfirst_gate::TaskId;
use tapfirst_server::api::Stopped;

use crate::client::{Client, escaped};

#[derive(clap::Args)]
pub struct Stop {
    /// The task, as `tapfirst tasks` shows it; all of them unless given
    task: Option<TaskId>,
}

impl Stop {
    pub async fn run(self) -> Result<()> {
        let path =
            self.task.as_ref().map_or("/api/stop".into(), |id| format!("/api/tasks/{}/stop", escaped(id)));
        let Stopped { stopped } = Client::new().await?.post(&path, &()).await?;
        match self.task {
            _ if !stopped.is_empty() => stopped.iter().for_each(|task| println!("Stopped {task}.")),
            Some(task) => println!("Task {task} had ended already."),
            None => println!("No task was going."),
        }
        Ok(())
    }
}
