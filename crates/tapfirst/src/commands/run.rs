//! `tapfirst run`.

use anyhow::Result;
use tapfirst_gate::AgentName;
use tapfirst_server::api::NewTask;

use super::model::ModelOptions;
use crate::{
    client::Client,
    follow::{Follower, Unattended},
};

#[derive(clap::Args)]
pub struct Run {
    /// What the agent should do. Sites that you name here are known to it
    #[arg(required = true)]
    goal: Vec<String>,
    /// The agent that does it
    #[arg(long, default_value_t)]
    agent: AgentName,
    #[command(flatten)]
    model: ModelOptions,
}

impl Run {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        let (model, key) = self.model.for_one_use(&client, &self.agent).await?;
        let task =
            NewTask { goal: self.goal.join(" "), agent: Some(self.agent), model, key, confinement: None };
        let notices = client.attach("/api/tasks/attached", &task).await?;
        Follower::new(&client, notices).await?.follow(Unattended::Wait).await
    }
}
