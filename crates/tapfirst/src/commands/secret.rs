//! `tapfirst secret`.

use std::io::{self, IsTerminal, Read};

use anstream::println;
use anyhow::{Context, Result, bail};
use tapfirst_gate::Site;
use tapfirst_server::api::SecretToSave;
use tapfirst_store::Secret;

use crate::{
    client::{Client, escaped},
    terminal::{Format, Table, hidden, line},
};

/// More than the server takes, so that it is the one to state the limit.
const MOST_INPUT: u64 = 16 << 10;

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
                let (value, seed) = entered(&format!("Password for {site}"), one_time_code)?;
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

/// A password and perhaps a seed, from a hidden prompt or standard input.
pub(super) fn entered(question: &str, with_seed: bool) -> Result<(String, Option<String>)> {
    if io::stdin().is_terminal() { prompt(question, with_seed) } else { piped(with_seed) }
}

fn prompt(question: &str, with_seed: bool) -> Result<(String, Option<String>)> {
    hidden(|ask| {
        let value = ask(question)?;
        Ok((value, with_seed.then(|| ask("Seed or otpauth:// address")).transpose()?))
    })
}

fn piped(with_seed: bool) -> Result<(String, Option<String>)> {
    let input = io::read_to_string(io::stdin().take(MOST_INPUT))
        .context("standard input is not UTF-8 text; give the password alone")?;
    match (input.trim_end_matches(['\r', '\n']).lines().collect::<Vec<_>>().as_slice(), with_seed) {
        ([], _) => bail!("standard input is empty; pipe the password in, or run this in a terminal"),
        ([value], false) => Ok(((*value).into(), None)),
        ([value, seed], true) => Ok(((*value).into(), Some((*seed).into()))),
        (_, false) => bail!(
            "standard input has several lines; give the password alone (a secret's seed takes --one-time-code)"
        ),
        (_, true) => bail!("with --one-time-code, give two lines: the password, then the seed"),
    }
}
