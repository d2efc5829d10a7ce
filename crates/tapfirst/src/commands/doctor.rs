//! `tapfirst doctor`.

use anstream::println;
use anyhow::{Result, bail};
use tapfirst_gate::AgentName;
use tapfirst_server::api::{Check, CheckRequest};

use super::model::ModelOptions;
use crate::{
    client::Client,
    terminal::{BAD, DIM, Format, GOOD, paragraph},
};

#[derive(clap::Args)]
pub struct Doctor {
    /// The agent whose model to try
    #[arg(long, default_value_t)]
    agent: AgentName,
    #[command(flatten)]
    format: Format,
}

impl Doctor {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        let (_, key) = ModelOptions::default().for_one_use(&client, &self.agent).await?;
        let checks: Vec<Check> =
            client.post("/api/checks", &CheckRequest { agent: Some(self.agent), key }).await?;
        self.format.print(&checks, |checks| {
            for check in checks {
                let (style, mark) =
                    check.ok.map_or((DIM, '–'), |ok| if ok { (GOOD, '✓') } else { (BAD, '✗') });
                println!("{style}{mark} {:8}{style:#} {}", check.name, paragraph(&check.detail, 11));
            }
        })?;
        if checks.iter().any(|check| check.ok == Some(false)) {
            bail!(
                "not everything works. If a fix changes PATH or TAPFIRST_CHROMIUM, run `tapfirst quit` after it"
            );
        }
        Ok(())
    }
}
