//! `tapfirst doctor`.

use anstream::{print, println};
use anyhow::{Context, Result, bail};
use tapfirst_gate::AgentName;
use tapfirst_server::api::{Check, CheckRequest};

use super::model::ModelOptions;
use crate::{
    client::Client,
    terminal::{BAD, DIM, Format, GOOD, paragraph},
};

const PROFILE: &str = include_str!("../../../../packaging/apparmor-profile");
const PACKAGED_AT: &str = "/usr/bin/tapfirst";

#[derive(clap::Args)]
pub struct Doctor {
    /// The agent whose model to try
    #[arg(long, default_value_t)]
    agent: AgentName,
    /// Print the AppArmor profile for this copy of tapfirst, and check nothing
    #[arg(long)]
    apparmor_profile: bool,
    #[command(flatten)]
    format: Format,
}

impl Doctor {
    pub async fn run(self) -> Result<()> {
        if self.apparmor_profile {
            return print_profile();
        }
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

fn print_profile() -> Result<()> {
    let program = std::env::current_exe()?;
    let is_plain = |path: &&str| !path.contains(|c: char| c.is_control() || "\"\\*?[]{}^@".contains(c));
    let path = program.to_str().filter(is_plain);
    let path =
        path.context("AppArmor would read this program's path as a pattern; move it to a plainer one")?;
    print!("{}", PROFILE.replace(PACKAGED_AT, path));
    Ok(())
}
