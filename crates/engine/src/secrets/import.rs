//! Logins from a password manager's export. The owner picks which, and the file is not kept.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use tapfirst_gate::Site;
use tapfirst_secrets::{Exported, ExportedLogin, read_export};
use tapfirst_store::Secret;
use utoipa::ToSchema;

use super::{LONGEST_NAME, NewSecret, fits_name, fits_user};
use crate::{Engine, EngineError, error::Result};

/// Room for what tells two entries of one title apart.
const LONGEST_TITLE: usize = LONGEST_NAME - 6;

/// One entry of an export, without its password.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Importable {
    /// Its place among the entries, from one.
    pub number: usize,
    /// Where it starts in the file.
    pub line: u64,
    /// What it would be saved as.
    pub name: String,
    pub site: Option<Site>,
    pub user: Option<String>,
    pub one_time_code: bool,
    /// It has a seed that gives no ordinary codes, which is left out.
    pub drops_seed: bool,
    /// A password of this name, site and user is saved already.
    pub replaces: bool,
    /// Why it cannot be imported.
    pub problem: Option<String>,
}

impl Engine {
    pub fn importable(&self, file: &[u8]) -> Result<Vec<Importable>> {
        Ok(self.read_export(file)?.into_iter().map(|(entry, _)| entry).collect())
    }

    /// The entries with these numbers, to be saved.
    pub fn picked_from(&self, file: &[u8], numbers: &[usize]) -> Result<Vec<NewSecret>> {
        let (all, mut wanted) = (self.read_export(file)?, numbers.iter().collect::<HashSet<_>>());
        let mut picked = Vec::new();
        for (Importable { number, line, problem, .. }, new) in all {
            match problem.filter(|_| wanted.contains(&number)) {
                Some(problem) => {
                    let problem = format!("entry {number}, on line {line}, cannot be imported: {problem}");
                    return Err(EngineError::Invalid(problem));
                }
                None => picked.extend(new.filter(|_| wanted.remove(&number))),
            }
        }
        match wanted.into_iter().min() {
            Some(number) => {
                Err(EngineError::Invalid(format!("the file has no entry {number}; pick from its list")))
            }
            None if picked.is_empty() => Err(EngineError::Invalid("nothing is picked; pick an entry".into())),
            None => Ok(picked),
        }
    }

    fn read_export(&self, file: &[u8]) -> Result<Vec<(Importable, Option<NewSecret>)>> {
        let rows = read_export(file).map_err(|error| EngineError::Invalid(error.to_string()))?;
        let saved = self.secrets()?.into_iter().map(|secret| (secret.name.clone(), secret)).collect();
        let mut names = Names { saved, given: HashSet::new(), tried: HashMap::new() };
        Ok(rows.into_iter().zip(1..).map(|(row, number)| names.entry(row, number)).collect())
    }
}

struct Names {
    saved: HashMap<String, Secret>,
    given: HashSet<String>,
    /// For each title, how many of its names are used up.
    tried: HashMap<String, usize>,
}

impl Names {
    fn entry(&mut self, row: Exported, number: usize) -> (Importable, Option<NewSecret>) {
        let user = Some(row.user).filter(|user| !user.is_empty());
        let title =
            row.title.split(|c| !fits_name(c)).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
        let title = title.chars().take(LONGEST_TITLE).collect::<String>().trim_end().to_owned();
        let mut entry = Importable {
            number,
            line: row.line,
            name: title,
            site: None,
            user: user.clone().filter(|user| fits_user(user)),
            one_time_code: false,
            drops_seed: false,
            replaces: false,
            problem: None,
        };
        let ExportedLogin { site, password, seed, drops_seed } = match row.login {
            Ok(login) => login,
            Err(problem) => return (Importable { problem: Some(problem.into()), ..entry }, None),
        };
        if !entry.name.contains(char::is_alphanumeric) {
            entry.name =
                site.as_str().replace(|c| !fits_name(c), " ").trim().chars().take(LONGEST_TITLE).collect();
        }
        (entry.one_time_code, entry.drops_seed) = (seed.is_some(), drops_seed);
        entry.name = self.free(&entry, &site);
        entry.replaces = self.saved.contains_key(&entry.name);
        let new = NewSecret {
            name: entry.name.clone(),
            site: site.to_string(),
            user,
            value: Some(password),
            seed,
            ..NewSecret::default()
        };
        (Importable { site: Some(site), problem: new.checked().err(), ..entry }, Some(new))
    }

    /// A saved secret's name is taken only by the same login, so that importing again brings it up to date.
    /// Never by one that lacks its seed, which may be the only copy.
    fn free(&mut self, entry: &Importable, site: &Site) -> String {
        let Importable { name: title, user, one_time_code, .. } = entry;
        let is_same = |saved: &Secret| {
            (&saved.site, &saved.user) == (site, user)
                && (saved.key.is_none() && saved.command.is_none())
                && (*one_time_code || !saved.one_time_code)
        };
        let nth = |count| if count == 1 { title.to_owned() } else { format!("{title} {count}") };
        let used_up = self.tried.entry(title.into()).or_default();
        while self.given.contains(&nth(*used_up + 1)) {
            *used_up += 1;
        }
        let is_free = |name: &String| !self.given.contains(name) && self.saved.get(name).is_none_or(is_same);
        let name = (*used_up + 1..).map(nth).find(is_free).unwrap_or_default();
        self.given.insert(name.clone());
        name
    }
}
