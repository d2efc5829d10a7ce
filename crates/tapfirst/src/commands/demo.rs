//! `tapfirst demo`.

use std::io::{self, IsTerminal};

use anstream::println;
use anyhow::Result;
use tapfirst_server::api;

use super::open;
use crate::{
    client::Client,
    follow::{Follower, Unattended},
    terminal::{BOLD, DIM, line, paragraph},
};

#[derive(clap::Args)]
pub struct Demo {
    /// Stay in the terminal, even where there is a desktop
    #[arg(long)]
    terminal: bool,
}

impl Demo {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        let follower = Follower::new(&client, client.attach("/api/demo/attached", &()).await?).await?;
        println!("{BOLD}An agent goes shopping, and its order waits for your yes.{BOLD:#}");
        println!("The agent is scripted, and the shop is a practice site on this machine.");
        println!("The browser and the gate are the real ones. No money is spent.\n");
        if io::stdin().is_terminal() && !self.terminal {
            let link = open::link(&client, Some(follower.task.id.clone())).await?;
            println!("Answer here, or watch and answer in the web app:\n{}\n", link.url);
            if open::has_desktop() {
                open::in_browser(&link);
            }
        }
        println!("{BOLD}Goal:{BOLD:#} {}\n", paragraph(&follower.task.goal, 6));
        follower.follow(Unattended::Deny).await?;

        let demo: api::Demo = client.get("/api/demo").await?;
        if demo.received.is_empty() {
            println!("\n{BOLD}The practice shop received no order.{BOLD:#}");
        } else {
            println!("\n{BOLD}The practice shop received:{BOLD:#}");
            demo.received.iter().for_each(|received| println!("  {}", line(received)));
        }
        println!("\n{DIM}All that happened:{DIM:#}      tapfirst journal {}", demo.task);
        println!("{DIM}A task of your own:{DIM:#}     tapfirst run GOAL --model PROVIDER:NAME");
        println!("{DIM}Guard your own agent:{DIM:#}   tapfirst connect");
        Ok(())
    }
}
