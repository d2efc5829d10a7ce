//! `tapfirst secret`.

use anstream::{eprintln, println};
use anyhow::{Result, ensure};
use http::StatusCode;
use serde::{Serialize, de::DeserializeOwned};
use tapfirst_gate::Site;
use tapfirst_server::api::SecretToSave;
use tapfirst_store::{CommandKey, Secret};

use super::secret_import::ImportSecrets;
use crate::{
    client::{Client, Refused, escaped},
    terminal::{Format, Table, agrees, entered, line},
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
    /// Save a password or a key for one site, from a hidden prompt or standard input
    Add {
        /// What agents call it. An earlier secret of this name is replaced
        name: String,
        /// The site whose page has the password field, or the host that takes the key: a name or a pasted address
        #[arg(long, value_parser = as_given)]
        site: String,
        /// The user name for HTTP authentication, Git's included
        #[arg(long)]
        user: Option<String>,
        /// Make it a key for commands, which get a stand-in for it in this variable
        #[arg(long, value_name = "VARIABLE")]
        env: Option<String>,
        /// Also save the seed of its one-time codes (Base32 or otpauth://): a second prompt, or a second line
        #[arg(long, visible_alias = "totp")]
        one_time_code: bool,
        /// Leave it in your password manager: after each tap, use the first line that this prints, as in 'pass show mail'
        #[arg(long)]
        command: Option<String>,
        /// The same for its one-time code, as in 'bw get totp mail'
        #[arg(long, value_name = "COMMAND", conflicts_with = "one_time_code")]
        code_command: Option<String>,
        /// Do not ask before masking it for good in earlier tasks and rules that hold it
        #[arg(long, short)]
        yes: bool,
    },
    /// List the logins in a password manager's CSV export, and save those that you pick
    Import(ImportSecrets),
    /// Delete a secret. Agents stay signed in until `tapfirst sign-out`
    Remove { name: String },
    /// After losing the sealing key: give up the passwords and keys that it sealed, so that agents run again
    DropUnreadable {
        /// Do not ask after listing them
        #[arg(long, short)]
        yes: bool,
    },
}

impl Secrets {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        match self.verb.unwrap_or(Verb::List) {
            Verb::List => {
                let empty = "No secrets. `tapfirst secret add NAME --site SITE` saves one.";
                let table = Table { headings: ["SECRET", "SITE", "HOLDS"], empty };
                self.format.list(&client.get::<Vec<Secret>>("/api/secrets").await?, table, |secret| {
                    let (site, holds) = match &secret.key {
                        Some(key) => (key.hosts.join(", "), format!("key for commands, in {}", key.env)),
                        None => (secret.site.to_string(), "password".into()),
                    };
                    let user = secret.user.as_ref().map(|user| format!(", user {user}")).unwrap_or_default();
                    let codes = if secret.one_time_code { ", one-time codes" } else { "" };
                    let from = secret.command.as_ref().map(|command| format!(", from `{command}`"));
                    [secret.name.clone(), site, holds + &user + codes + &from.unwrap_or_default()]
                })
            }
            Verb::Add { name, site, user, env, one_time_code, command, code_command, yes } => {
                let question = format!(
                    "{} for {}",
                    if env.is_some() { "Key" } else { "Password" },
                    site.parse::<Site>()?
                );
                let for_seed = "Seed or otpauth:// address";
                let (value, seed) = match (command.is_none(), one_time_code) {
                    (true, true) => {
                        entered([&question, for_seed]).map(|[value, seed]| (Some(value), Some(seed)))?
                    }
                    (true, false) => entered([&question]).map(|[value]| (Some(value), None))?,
                    (false, true) => entered([for_seed]).map(|[seed]| (None, Some(seed)))?,
                    (false, false) => (None, None),
                };
                let secret = SecretToSave {
                    name,
                    site,
                    user,
                    env,
                    value,
                    command,
                    code_command,
                    seed,
                    mask_history: yes,
                };
                let request = |mask_history| SecretToSave { mask_history, ..secret.clone() };
                let secret: Secret = confirmed(&client, "/api/secrets", yes, request).await?;
                self.format.print(&secret, |Secret { name, site, key, .. }| match key {
                    Some(CommandKey { env, hosts, .. }) => println!(
                        "Saved {} for {}. Commands have a stand-in in {env}. Each task that uses it asks you once.",
                        line(name),
                        hosts.join(", ")
                    ),
                    None => println!("Saved {} for {site}. Each time an agent wants it, you get a card.", line(name)),
                })
            }
            Verb::Import(import) => import.run(&client, self.format).await,
            Verb::Remove { name } => {
                client.delete(&format!("/api/secrets/{}", escaped(&name))).await?;
                self.format.print(&name, |name| println!("Removed secret {}.", line(name)))
            }
            Verb::DropUnreadable { yes } => drop_unreadable(&client, self.format, yes).await,
        }
    }
}

/// A site forgets its host, which a key is for.
fn as_given(site: &str) -> Result<String> {
    site.parse::<Site>()?;
    Ok(site.into())
}

/// Posts the `request`, which takes whether earlier tasks may be rewritten. If that is needed, it asks.
pub(super) async fn confirmed<T: DeserializeOwned, R: Serialize>(
    client: &Client,
    path: &str,
    yes: bool,
    request: impl Fn(bool) -> R,
) -> Result<T> {
    let needs_a_yes = |refused: &Refused| refused.status == StatusCode::CONFLICT;
    match client.post(path, &request(yes)).await {
        Err(question) if question.downcast_ref().is_some_and(needs_a_yes) => {
            eprintln!("Not saved yet: {}.", line(&question.to_string()));
            ensure!(agrees().await?, "the secret was not saved");
            client.post(path, &request(true)).await
        }
        result => result,
    }
}

async fn drop_unreadable(client: &Client, format: Format, yes: bool) -> Result<()> {
    let names: Vec<String> = client.get("/api/unreadable").await?;
    if names.is_empty() {
        return format
            .print(&names, |_| println!("Every saved password and key opens, so none was dropped."));
    }
    eprintln!("This deletes for good, and agents may then see any of these that a page shows:");
    names.iter().for_each(|name| eprintln!("  {}", line(name)));
    ensure!(yes || agrees().await?, "no agent runs until these are dropped, or the sealing key is back");
    client.delete("/api/unreadable").await?;
    format.print(&names, |_| {
        println!("Dropped them, and agents can run. Save them and connect their apps again.")
    })
}
