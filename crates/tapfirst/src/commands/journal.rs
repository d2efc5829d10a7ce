//! `tapfirst journal`.

use anstream::println;
use anyhow::Result;
use jiff::tz::TimeZone;
use tapfirst_gate::TaskId;

use crate::{
    client::Client,
    terminal::{DIM, Format, entry},
};

#[derive(clap::Args)]
pub struct Journal {
    /// The task, as `tapfirst tasks` shows it
    task: TaskId,
    #[command(flatten)]
    format: Format,
}

impl Journal {
    pub async fn run(self) -> Result<()> {
        let entries = Client::new().await?.journal(&self.task, 0).await?;
        self.format.print(&entries, |entries| {
            if entries.is_empty() {
                println!("Nothing has happened in this task yet.");
            }
            let (zone, mut day) = (TimeZone::system(), None);
            for entry in entries {
                let at = zone.to_datetime(entry.at);
                if day.replace(at.date()) != Some(at.date()) {
                    println!("{DIM}{}{DIM:#}", at.date());
                }
                println!("{DIM}{}{DIM:#}  {}", at.strftime("%H:%M:%S"), entry::render(&entry.event));
            }
        })
    }
}
