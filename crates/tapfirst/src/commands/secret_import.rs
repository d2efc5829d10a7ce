//! `tapfirst secret import`.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anstream::{eprint, println};
use anyhow::{Context, Result, bail, ensure};
use tapfirst_engine::Importable;
use tapfirst_gate::Site;
use tapfirst_secrets::{BadExport, LARGEST_EXPORT};
use tapfirst_server::api::{Export, Import};
use tapfirst_store::Secret;

use super::secret::confirmed;
use crate::{
    client::Client,
    terminal::{Format, Keyboard, Table, line},
};

#[derive(clap::Args)]
pub struct ImportSecrets {
    /// The CSV file, or - for standard input
    file: PathBuf,
    /// Which to save: numbers from the list, ranges, sites or `all`, as in 1,4-6,shop.example
    #[arg(long, value_name = "WHICH")]
    pick: Option<String>,
    /// Do not ask before masking them for good in earlier tasks and rules that hold one
    #[arg(long, short)]
    yes: bool,
}

impl ImportSecrets {
    pub async fn run(self, client: &Client, format: Format) -> Result<()> {
        let export = Export::of(&read(&self.file)?);
        let entries: Vec<Importable> = client.post("/api/secret-imports/preview", &export).await?;
        let pick = match self.pick {
            Some(pick) => pick,
            None => match list_and_ask(&entries, format).await? {
                Some(pick) => pick,
                None => return Ok(()),
            },
        };
        let numbers = picked(&pick, &entries)?;
        let import =
            |mask_history| Import { file: export.file.clone(), numbers: numbers.clone(), mask_history };
        let saved: Vec<Secret> = confirmed(client, "/api/secret-imports", self.yes, import).await?;
        format.print(&saved, |saved| {
            saved.iter().for_each(|secret| println!("Saved {} for {}.", line(&secret.name), secret.site));
            for entry in &entries {
                let is_picked = numbers.contains(&entry.number);
                if entry.drops_seed && is_picked || entry.problem.is_some() && is_all(&pick) {
                    println!("Entry {} ({}): {}.", entry.number, line(&entry.name), line(&note(entry)));
                }
            }
            println!("Now delete the export: it holds all its passwords in the clear.");
        })
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut take = |from: &mut dyn Read| from.take(LARGEST_EXPORT as u64 + 1).read_to_end(&mut bytes);
    let read = match path == Path::new("-") {
        true => take(&mut io::stdin()),
        false => File::open(path).and_then(|mut file| take(&mut file)),
    };
    read.with_context(|| format!("cannot read {}; give the path of the CSV export", path.display()))?;
    ensure!(bytes.len() <= LARGEST_EXPORT, BadExport::TooLarge);
    Ok(bytes)
}

async fn list_and_ask(entries: &[Importable], format: Format) -> Result<Option<String>> {
    let table =
        Table { headings: ["#", "SECRET", "SITE", "USER", "NOTE"], empty: "The file has no entries." };
    format.list(entries, table, |entry| {
        let site = entry.site.as_ref().map(Site::to_string).unwrap_or_default();
        [
            entry.number.to_string(),
            entry.name.clone(),
            site,
            entry.user.clone().unwrap_or_default(),
            note(entry),
        ]
    })?;
    if format.json || entries.iter().all(|entry| entry.problem.is_some()) {
        return Ok(None);
    }
    let Some(mut keyboard) = Keyboard::new() else {
        println!("Nothing is saved yet. Add --pick with numbers, sites or all.");
        return Ok(None);
    };
    keyboard.forget();
    eprint!("Which may agents ask for? (such as 1,4-6,shop.example or all) ");
    let pick = keyboard.line().await.filter(|pick| !pick.trim().is_empty());
    if pick.is_none() {
        println!("Nothing was saved.");
    }
    Ok(pick)
}

fn note(entry: &Importable) -> String {
    if let Some(problem) = &entry.problem {
        return format!("left out: {problem}");
    }
    let notes = [
        (entry.one_time_code, "one-time codes"),
        (entry.drops_seed, "without its seed, which gives no ordinary codes"),
        (entry.replaces, "replaces the saved one"),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect::<Vec<_>>().join("; ")
}

fn is_all(pick: &str) -> bool {
    pick.trim().eq_ignore_ascii_case("all")
}

/// A number stands for its entry whatever is wrong with it. The others pass over what cannot be imported.
fn picked(pick: &str, entries: &[Importable]) -> Result<Vec<usize>> {
    let mut numbers = BTreeSet::new();
    for word in pick.split([',', ' ']).filter(|word| !word.is_empty()) {
        let range =
            word.split_once('-').and_then(|(from, to)| Some(from.parse::<usize>().ok()?..=to.parse().ok()?));
        let site = word.parse::<Site>().ok().filter(|_| range.is_none());
        if let Ok(number) = word.parse() {
            numbers.insert(number);
            continue;
        }
        let fits = |entry: &&Importable| {
            let is_in_range = range.as_ref().is_some_and(|range| range.contains(&entry.number));
            entry.problem.is_none() && (is_all(word) || is_in_range || site.is_some() && entry.site == site)
        };
        let fitting: Vec<_> = entries.iter().filter(fits).map(|entry| entry.number).collect();
        if fitting.is_empty() {
            bail!(
                "{word:?} fits no entry that can be imported; give numbers from the list, a range, a site or all"
            );
        }
        numbers.extend(fitting);
    }
    Ok(numbers.into_iter().collect())
}
