//! `tapfirst sign-in`.

use std::time::Duration;

use anstream::println;
use anyhow::{Context, Result, bail};
use tapfirst_engine::{Display, SignInWindow, WindowState};
use tapfirst_gate::{AgentName, Site};
use tapfirst_server::api::NewSignInWindow;
use tokio::signal::unix::{SignalKind, signal};

use crate::client::{Client, SERVER_ENDED, escaped};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct SignIn {
    /// A domain, a host and port, or the address of a page
    site: String,
    #[arg(long, default_value_t)]
    agent: AgentName,
}

impl SignIn {
    pub async fn run(self) -> Result<()> {
        let (client, agent) = (Client::new().await?, self.agent);
        let path = format!("/api/agents/{}/sign-in-window", escaped(&agent));
        let mut interrupt = signal(SignalKind::interrupt())?;
        let wanted = NewSignInWindow { site: self.site, display: Some(Display::of_this_process()) };
        let mut window: SignInWindow = client.post(&path, &wanted).await?;
        println!(
            "Sign in to {} in the window that has opened. Then close it, or press Ctrl-C here.\n\
             Agent {agent} gets every sign-in that you make in it.",
            window.site
        );
        loop {
            match window.state {
                WindowState::Open => {}
                WindowState::Kept { sites } if sites.is_empty() => {
                    println!("No site kept anything new, so agent {agent} is signed in as it was before.");
                    return Ok(());
                }
                WindowState::Kept { sites } => {
                    let sites: Vec<_> = sites.iter().map(Site::as_str).collect();
                    println!("Agent {agent} now counts as signed in to {}.", sites.join(", "));
                    println!("To end one: tapfirst sign-out SITE --agent {agent}");
                    return Ok(());
                }
                WindowState::Discarded => {
                    bail!(
                        "the window was closed by Stop, Sign out or Cancel, so agent {agent} got nothing from it"
                    )
                }
                WindowState::Failed { error } => bail!("the sign-in was not handed over in full: {error}"),
            }
            window = tokio::select! {
                _ = interrupt.recv() => client.post(&format!("{path}/finish"), &()).await?,
                () = tokio::time::sleep(BETWEEN_LOOKS) => {
                    let all: Vec<SignInWindow> = client.get("/api/sign-in-windows").await?;
                    all.into_iter().find(|it| it.agent == agent).context(SERVER_ENDED)?
                }
            };
        }
    }
}
