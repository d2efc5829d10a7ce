//! `tapfirst signed-in` and `tapfirst sign-out`.

use anstream::println;
use anyhow::Result;
use tapfirst_engine::{ConnectedApp, SignInState};
use tapfirst_gate::{AgentName, Site};
use tapfirst_server::api::{self, SignedInSite};

use crate::{
    client::{Client, escaped},
    terminal::{Format, Table},
};

#[derive(clap::Args)]
pub struct ListSignedIn {
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct SignOut {
    /// A domain or a pasted address; every site and app that the agent is signed in to unless given
    site: Option<Site>,
    #[arg(long, default_value_t)]
    agent: AgentName,
}

impl ListSignedIn {
    pub async fn run(self) -> Result<()> {
        let table = Table { headings: ["AGENT", "SITE"], empty: "No agent is signed in anywhere." };
        let all = signed_in(&Client::new().await?).await?;
        self.format.list(&all, table, |SignedInSite { agent, site }| [agent.to_string(), site.to_string()])
    }
}

impl SignOut {
    pub async fn run(self) -> Result<()> {
        sign_out(&Client::new().await?, &self.agent, self.site).await
    }
}

/// After Stop: signs these agents out if the owner asked for that, and otherwise offers to.
pub async fn after_stop(client: &Client, agents: &[AgentName], asked: bool) -> Result<()> {
    let mut all = signed_in(client).await?;
    all.retain(|signed_in| agents.contains(&signed_in.agent));
    for sites in all.chunk_by(|one, other| one.agent == other.agent) {
        let Some(SignedInSite { agent, .. }) = sites.first() else { continue };
        if asked {
            sign_out(client, agent, None).await?;
        } else {
            let sites = listed(sites.iter().map(|signed_in| &signed_in.site));
            println!(
                "Agent {agent} is still signed in to {sites}. To end that: tapfirst sign-out --agent {agent}"
            );
        }
    }
    let mut apps: Vec<ConnectedApp> = client.get("/api/apps").await?;
    apps.retain(|app| app.sign_in == SignInState::SignedIn && agents.contains(&app.agent));
    for ConnectedApp { agent, name, .. } in apps {
        if asked {
            client.delete(&format!("/api/agents/{}/apps/{name}/sign-in", escaped(&agent))).await?;
            println!("Signed agent {agent} out of the app {name}.");
        } else {
            println!(
                "Agent {agent} is still signed in to the app {name}. To end that: tapfirst app sign-out {name} --agent {agent}"
            );
        }
    }
    Ok(())
}

async fn signed_in(client: &Client) -> Result<Vec<SignedInSite>> {
    client.get("/api/signed-in").await
}

async fn sign_out(client: &Client, agent: &AgentName, site: Option<Site>) -> Result<()> {
    let path = format!("/api/agents/{}/sign-out", escaped(agent));
    match client.post::<Vec<Site>>(&path, &api::SignOut { site }).await?.as_slice() {
        [] => println!("Agent {agent} was not signed in to any site."),
        sites => println!("Signed agent {agent} out of {}.", listed(sites.iter())),
    }
    Ok(())
}

fn listed<'a>(sites: impl Iterator<Item = &'a Site>) -> String {
    sites.map(Site::as_str).collect::<Vec<_>>().join(", ")
}
