//! `tapfirst run`.

use anyhow::Result;
use tapfirst_gate::{AgentName, Confinement, Money, Site};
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
    /// Keep the task to this site; repeat it for more
    #[arg(long, value_name = "SITE")]
    site: Vec<Site>,
    /// Let it send only files of these types, such as pdf,png
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    file_type: Vec<String>,
    /// Refuse any purchase above this, such as 12.50 or "12,50 EUR"
    #[arg(long, value_name = "AMOUNT")]
    largest_purchase: Option<Money>,
}

impl Run {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        let (model, key) = self.model.for_one_use(&client, &self.agent).await?;
        let confinement = Some(Confinement {
            sites: self.site,
            file_types: self.file_type,
            largest_purchase: self.largest_purchase,
        });
        let task = NewTask { goal: self.goal.join(" "), agent: Some(self.agent), model, key, confinement };
        let notices = client.attach("/api/tasks/attached", &task).await?;
        Follower::new(&client, notices).await?.follow(Unattended::Wait).await
    }
}
