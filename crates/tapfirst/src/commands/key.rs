//! `tapfirst key`.

use anstream::println;
use anyhow::{Result, ensure};
use tapfirst_model::{ModelChoice, Provider};
use tapfirst_server::api::{Key, NewKey};

use crate::{
    client::Client,
    terminal::{entered, line},
};

#[derive(clap::Args)]
pub struct Keys {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Save a model provider's key, from a hidden prompt or standard input. It replaces an earlier one
    #[command(alias = "set")]
    Add {
        /// anthropic, openai (or any compatible server), ollama or openrouter
        provider: Provider,
        /// The server that the key is for, if not the provider's own. It is sent nowhere else
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
    },
}

impl Keys {
    pub async fn run(self) -> Result<()> {
        let (client, Verb::Add { provider, base_url }) = (Client::new().await?, self.verb);
        let service = base_url.as_deref().map_or_else(|| provider.to_string(), line);
        let [key] = entered([&format!("Key for {service}")])?;
        let has_name = provider.key_variable().is_some_and(|name| key.contains(name));
        ensure!(
            !has_name && !key.contains(['"', '\'']),
            "give the key alone, without a variable's name or quotes"
        );
        let model = ModelChoice { provider, name: String::new(), base_url, context_window: None };
        client.put::<()>("/api/keys", &NewKey { model, key: Key(key) }).await?;
        println!("Saved the key for {service}. `tapfirst doctor` tries it with the model that you chose.");
        Ok(())
    }
}
