//! `tapfirst lift`.

use anstream::println;
use anyhow::Result;
use tapfirst_gate::CardId;

use crate::client::{Client, escaped};

#[derive(clap::Args)]
pub struct Lift {
    /// The card that you denied, as `tapfirst activity` shows it
    card: CardId,
}

impl Lift {
    pub async fn run(self) -> Result<()> {
        Client::new().await?.post::<()>(&format!("/api/cards/{}/lift", escaped(&self.card)), &()).await?;
        println!("If the agent tries that again, you get a new card.");
        Ok(())
    }
}
