//! `tapfirst secret`.

use anstream::println;
use anyhow::Result;
use tapfirst_gate::Site;
use tapfirst_server::api::SecretToSave;
use tapfirst_store::Secret;

use crate::{
    client::{Client, escaped},
    terminal::{Format, Table, entered, line},
};

#[derive(clap::Args)]
pub struct Secrets {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the names and sites. Nothing shows a value
    List,
    /// Save a password for one site, from a hidden prompt or standard input
    Add {
        /// What agents call it. An earlier secret of this name is replaced
        name: String,
        /// The site whose page has the password field: a domain or a pasted address
        #[arg(long)]
        site: Site,
        /// Also save the seed of its one-time codes (Base32 or otpauth://): a second prompt, or a second line
        #[arg(long, visible_alias = "totp")]
        one_time_code: bool,
    },
    /// Delete a secret. Agents stay signed in until `tapfirst sign-out`
    Remove { name: String },
}

impl Secrets {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => {
                let empty = "No secrets. `tapfirst secret add NAME --site SITE` saves one.";
                let table = Table { headings: ["SECRET", "SITE", "HOLDS"], empty };
                self.format.list(&client.get::<Vec<Secret>>("/api/secrets").await?, table, |secret| {
                    let holds = if secret.one_time_code { "password, one-time codes" } else { "password" };
                    [secret.name.clone(), secret.site.to_string(), holds.into()]
                })
            }
            Verb::Add { name, site, one_time_code } => {
                let question = format!("Password for {site}");
                let (value, seed) = if one_time_code {
                    entered([&question, "Seed or otpauth:// address"])
                        .map(|[value, seed]| (value, Some(seed)))?
                } else {
                    entered([&question]).map(|[value]| (value, None))?
                };
                let secret = client.post("/api/secrets", &SecretToSave { name, site, value, seed }).await?;
                self.format.print(&secret, |Secret { name, site, .. }| {
                    println!("Saved {} for {site}. Each time an agent wants it, you get a card.", line(name));
                })
            }
            Verb::Remove { name } => {
                client.delete(&format!("/api/secrets/{}", escaped(&name))).await?;
                self.format.print(&name, |name| println!("Removed secret {}.", line(name)))
            }
        }
    }
}
