//! The owner's saved passwords, and their keys for commands.

mod import;
mod manager;

pub use import::Importable;
use jiff::Timestamp;
pub(crate) use manager::commands_of;
use secrecy::{ExposeSecret, SecretString};
use tapfirst_computer::is_free_variable;
use tapfirst_gate::{Effect, Owner, Rule, Site};
use tapfirst_secrets::{SHORTEST, Seed};
use tapfirst_store::{CommandKey, Saving, Secret};
use tokio::task::block_in_place;
use url::Url;

use crate::{Engine, EngineError, Update, error::Result};

const LONGEST_NAME: usize = 60;
const LONGEST_VALUE: usize = 1_000;
const MOST_LISTED: usize = 50;
const MOST_SECRETS: usize = 1_000;
/// Every command's environment has the settings of them all.
const MOST_KEYS: usize = 30;
/// Anything shorter would turn up by chance in a download, which masking it would spoil.
const SHORTEST_KEY: usize = 8;
const LONGEST_USER: usize = 200;
/// A forge has its API and its uploads under these names.
const FELLOW_HOSTS: [&str; 2] = ["api.", "uploads."];

/// A password or key that the owner is saving.
#[derive(Debug, Default)]
pub struct NewSecret {
    pub name: String,
    /// As the owner gave it: a key is for its very host.
    pub site: String,
    pub user: Option<String>,
    /// Makes it a key for commands.
    pub env: Option<String>,
    pub value: Option<SecretString>,
    /// In place of the value: the owner's command that prints it.
    pub command: Option<String>,
    /// For one-time codes: Base32, or an `otpauth://` address.
    pub seed: Option<SecretString>,
    /// In place of the seed: the owner's command that prints the current code.
    pub code_command: Option<String>,
}

impl NewSecret {
    fn checked(&self) -> std::result::Result<Secret, String> {
        self.check()?;
        let user = self.user.as_deref().map(str::trim);
        if user.is_some_and(|user| !fits_user(user)) {
            return Err("a user name is one line without a colon; give the name alone".into());
        }
        if user.is_some_and(|user| self.shows_in(user)) {
            return Err("agents see the user name, so it cannot hold the password; leave it out".into());
        }
        let site = self.site.parse::<Site>().map_err(|error| error.to_string())?;
        let key = self.env.as_deref().map(|env| self.key(env.trim(), &site)).transpose()?;
        Ok(Secret {
            name: self.name.trim().into(),
            site: key.as_ref().and_then(|key| Site::of(&key.address)).unwrap_or(site),
            one_time_code: self.seed.is_some() || self.code_command.is_some(),
            user: user.map(String::from),
            key,
            command: self.command.as_deref().map(|line| line.trim().into()),
            code_command: self.code_command.as_deref().map(|line| line.trim().into()),
            added: Timestamp::now(),
        })
    }

    fn key(&self, env: &str, site: &Site) -> std::result::Result<CommandKey, String> {
        if !is_free_variable(env) || self.shows_in(env) {
            return Err("a key's variable is letters, digits and _, and not one that the sandbox sets \
                        itself; choose a name like FORGE_TOKEN"
                .into());
        }
        let is_here = site.loopback_port().is_some();
        let given = Site::address_in(&self.site, if is_here { "http" } else { "https" });
        let is_safe = |given: &Url| given.scheme() == "https" || given.scheme() == "http" && is_here;
        let Some(given) = given.filter(is_safe) else {
            return Err("a key goes only by HTTPS or to this machine; give the site's https address".into());
        };
        let address = Url::parse(&(given.origin().ascii_serialization() + given.path()));
        let address = address.map_err(|error| error.to_string())?;
        let host = host_of(&address);
        let has_fellows =
            address.domain().is_some_and(|name| name.contains('.') && !name.starts_with("api."));
        let fellows = FELLOW_HOSTS.iter().filter(|_| has_fellows).map(|fellow| format!("{fellow}{host}"));
        // Under an ending such as github.io, they would be other people's.
        let fellows = fellows.filter(|fellow| fellow.parse().ok().as_ref() == Some(site));
        let hosts = [host.clone()].into_iter().chain(fellows).collect();
        Ok(CommandKey { env: env.into(), address, hosts })
    }

    fn check(&self) -> std::result::Result<(), String> {
        let name = self.name.trim();
        if !name.chars().all(fits_name)
            || !name.contains(char::is_alphanumeric)
            || name.chars().count() > LONGEST_NAME
        {
            return Err(format!(
                "a secret's name is 1 to {LONGEST_NAME} letters, digits, spaces and - _ . @ +, like work-mail"
            ));
        }
        match (&self.value, &self.command) {
            (Some(value), None) => check_password(value.expose_secret(), self.env.is_some())?,
            (None, Some(_)) => {}
            _ => return Err("give either the password or the command that prints it".into()),
        }
        if self.shows_in(name) {
            Err("agents see the name, so it cannot hold the password; choose another name".into())
        } else if self.seed.is_some() && self.code_command.is_some() {
            Err("give either the seed of the one-time codes or the command that prints one".into())
        } else {
            let seed = self.seed.as_ref().map(|seed| seed.expose_secret().parse::<Seed>());
            seed.transpose().map(drop).map_err(|error| error.to_string())
        }
    }

    fn shows_in(&self, text: &str) -> bool {
        self.value.as_ref().is_some_and(|value| text.contains(value.expose_secret()))
    }
}

fn fits_name(character: char) -> bool {
    character.is_alphanumeric() || " -_.@+".contains(character)
}

fn fits_user(user: &str) -> bool {
    (1..=LONGEST_USER).contains(&user.len()) && !user.contains(|c: char| c == ':' || c.is_control())
}

fn check_password(value: &str, is_key: bool) -> std::result::Result<(), String> {
    if value.is_empty() {
        Err("the password is empty; enter it again".into())
    } else if value.trim().chars().count() < SHORTEST {
        Err(format!("a password of under {SHORTEST} characters cannot be masked; choose a longer one"))
    } else if value.len() > LONGEST_VALUE || value.contains(char::is_control) {
        Err(format!("a password is one line of at most {LONGEST_VALUE} bytes; check what was pasted"))
    } else if is_key && value.len() < SHORTEST_KEY {
        Err(format!("a key has at least {SHORTEST_KEY} characters; check what was pasted"))
    } else {
        Ok(())
    }
}

/// As in [`CommandKey::hosts`].
pub(crate) fn host_of(url: &Url) -> String {
    let port = url.port_or_known_default().filter(|port| *port != 443);
    format!(
        "{}{}",
        url.host_str().unwrap_or_default(),
        port.map(|port| format!(":{port}")).unwrap_or_default()
    )
}

impl Engine {
    pub fn secrets(&self) -> Result<Vec<Secret>> {
        Ok(self.store.secrets()?)
    }

    /// For an agent: the names of the passwords for one site, or of all. `None` if there are none.
    pub(crate) fn list_secrets(&self, only: Option<&Site>) -> Option<String> {
        let line = |Secret { name, site, one_time_code, user, .. }: Secret| {
            let user = user.filter(|_| only.is_some()).map(|user| format!(" as user {user:?}"));
            let codes = if one_time_code { " (password and one-time code)" } else { "" };
            format!("\"{name}\" for {site}{}{codes}", user.unwrap_or_default())
        };
        let secrets = self.secrets().ok()?.into_iter().filter(|it| it.key.is_none());
        let secrets = secrets.filter(|it| only.is_none_or(|site| it.site == *site));
        let mut lines: Vec<String> = secrets.map(line).collect();
        if let more @ 1.. = lines.len().saturating_sub(MOST_LISTED) {
            lines.splice(MOST_LISTED.., [format!("and {more} more")]);
        }
        lines.into_iter().reduce(|list, line| format!("{list}, {line}"))
    }

    /// How many tasks, and how many rules, saving these would rewrite for good.
    pub fn history_with(&self, new: &[NewSecret]) -> Result<(usize, usize)> {
        block_in_place(|| Ok(self.store.history_with(&self.check_secrets(new)?)?))
    }

    /// All or none. Each replaces the one of its name, and the history is rewritten with them.
    pub fn save_secrets(&self, owner: &Owner, new: &[NewSecret]) -> Result<Vec<Secret>> {
        let all = self.check_secrets(new)?;
        block_in_place(|| self.store.save_secrets(&all))?;
        // The store has masked them in the other rules.
        self.load_rules(owner)?;
        Ok(all.into_iter().map(|saving| saving.secret).collect())
    }

    fn check_secrets(&self, all: &[NewSecret]) -> Result<Vec<Saving>> {
        self.unlock()?;
        let (mut others, mut checked) = (self.secrets()?, Vec::new());
        others.retain(|other| all.iter().all(|new| new.name.trim() != other.name));
        if others.len() + all.len() > MOST_SECRETS {
            let problem = format!("there can be {MOST_SECRETS} secrets; remove some, or save fewer");
            return Err(EngineError::Invalid(problem));
        }
        for new in all {
            let named =
                |problem| if all.len() > 1 { format!("“{}”: {problem}", new.name) } else { problem };
            let secret =
                self.check_secret(new, &others).map_err(|problem| EngineError::Invalid(named(problem)))?;
            others.push(secret.clone());
            checked.push(Saving { secret, password: new.value.clone(), seed: new.seed.clone() });
        }
        Ok(checked)
    }

    fn check_secret(&self, new: &NewSecret, others: &[Secret]) -> std::result::Result<Secret, String> {
        let secret = new.checked()?;
        let keys = || others.iter().filter_map(|other| Some((&other.name, other.key.as_ref()?)));
        if let Some(CommandKey { env, .. }) = &secret.key {
            if let Some((name, _)) = keys().find(|(_, other)| other.env == *env) {
                return Err(format!(
                    "the key “{name}” is in {env} already; choose another variable, or remove that key"
                ));
            }
            if keys().count() >= MOST_KEYS {
                return Err(format!("there are {MOST_KEYS} keys already; remove one"));
            }
        }
        for line in secret.command.iter().chain(&secret.code_command) {
            self.owners_command(line).map_err(|problem| problem.to_string())?;
        }
        // Masking it there would switch that rule off, without a word.
        let holds_it =
            |rule: &&Rule| new.value.as_ref().is_some_and(|it| guards_with(rule, it.expose_secret()));
        if let Some(rule) = self.rules().iter().find(holds_it) {
            return Err(format!(
                "rule {} contains this password, which no rule may; remove that rule first",
                rule.id
            ));
        }
        Ok(secret)
    }

    /// Fails while anything sealed cannot be opened, and so cannot be masked. A key that was put back is taken up.
    pub fn unlock(&self) -> Result<()> {
        if self.store.unlock()? {
            self.load_apps()?;
            self.publish(Update::Configuration);
        }
        Ok(())
    }

    /// Gives up the passwords and keys that the sealing key does not open, so that agents can run again.
    pub fn drop_unreadable(&self, _: &Owner) -> Result<Vec<String>> {
        let dropped = self.store.drop_unreadable()?;
        self.unlock()?;
        self.publish(Update::Configuration);
        Ok(dropped)
    }

    pub fn remove_secret(&self, _: &Owner, name: &str) -> Result<()> {
        if !self.store.remove_secret(name)? {
            return Err(EngineError::NoSuchSecret(name.into()));
        }
        self.publish(Update::Configuration);
        Ok(())
    }
}

/// Whether this is an Ask or Deny rule that goes by a text with the password in it.
fn guards_with(Rule { effect, scope, .. }: &Rule, password: &str) -> bool {
    let mut texts = (scope.command.iter().chain(&scope.tool).map(String::as_str))
        .chain(scope.recipients.iter().map(|recipient| recipient.as_str()))
        .chain(scope.file_types.iter().map(|file_type| file_type.as_str()))
        .chain(scope.site.as_ref().map(Site::as_str));
    *effect != Effect::Allow
        && texts.any(|text| text.to_lowercase().contains(&password.trim().to_lowercase()))
}
