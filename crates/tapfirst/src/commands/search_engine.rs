//! `tapfirst search-engine`.

use anstream::println;
use anyhow::Result;
use tapfirst_engine::{SearchProvider, SearchService};
use tapfirst_server::api::{Key, NewSearchService, Search};

use super::one_of;
use crate::{
    client::Client,
    terminal::{Format, entered, line},
};

#[derive(clap::Args)]
pub struct SearchEngine {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show where agents search. Nothing shows a key
    #[command(alias = "list")]
    Show,
    /// Try a search service, and then use it. Its key comes from a hidden prompt or standard input
    #[command(alias = "add")]
    Set {
        #[arg(value_parser = one_of::<SearchProvider>(), ignore_case = true)]
        provider: SearchProvider,
        /// The address of your SearXNG, or of a gateway to another. The key is sent nowhere else
        url: Option<String>,
    },
    /// Go back to the results page that needs no key, and delete the key
    #[command(alias = "remove")]
    Reset,
}

impl SearchEngine {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        match self.verb.unwrap_or(Verb::Show) {
            Verb::Show => {}
            Verb::Set { provider, url } => {
                let key = provider.needs_key().then(|| entered([&format!("Key for {}", provider.name())]));
                let key = key.transpose()?.map(|[key]| Key(key));
                client.put::<SearchService>("/api/search", &NewSearchService { provider, url, key }).await?;
            }
            Verb::Reset => client.delete("/api/search").await?,
        }
        self.format.print(&client.get::<Search>("/api/search").await?, |search| match &search.service {
            Some(SearchService { provider, url }) => {
                println!("Agents search with {}, at {url}", provider.name())
            }
            None => println!("Agents search by opening {}", line(&search.page)),
        })
    }
}
