//! `tapfirst cards`.

use anstream::println;
use anyhow::Result;
use tapfirst_store::Card;

use crate::{
    client::Client,
    terminal::{
        Format,
        card::{self, Detail},
    },
};

#[derive(clap::Args)]
pub struct Cards {
    /// Show every field, and the exact request
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    format: Format,
}

impl Cards {
    pub async fn run(self) -> Result<()> {
        let cards: Vec<Card> = Client::new().await?.get("/api/cards").await?;
        let detail = if self.exact { Detail::Exact } else { Detail::Glance };
        self.format.print(&cards, |cards| {
            if cards.is_empty() {
                println!("No card is waiting.");
            }
            for card in cards {
                println!("{}\n  {}", card::render(card, detail), card::command(card));
                for &answer in &card.answers {
                    println!("    {:8}{}", answer.to_string(), card::offer(card, answer));
                }
                println!();
            }
        })
    }
}
