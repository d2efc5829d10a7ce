//! The names of files that other programs run unasked.

use std::{
    borrow::Cow,
    collections::HashMap,
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use crate::names::words_under;

const LISTS: &str = include_str!("../../data/protected-names.txt");

static ANYWHERE: LazyLock<Patterns> = LazyLock::new(|| Patterns::under("anywhere"));
static EVERYWHERE: LazyLock<Patterns> = LazyLock::new(|| Patterns::under("everywhere"));
static IN_REPOSITORY: LazyLock<Patterns> = LazyLock::new(|| Patterns::under("in a repository"));
static PACKAGE_FOLDERS: LazyLock<Vec<&str>> =
    LazyLock::new(|| words_under("package folders", LISTS).collect());

/// Of two that apply, the later counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Protection {
    /// A repository's main settings, some of which are harmless.
    Settings,
    Whole,
}

/// For a file or link at this real path. Package folders count only below its first `depth` names.
pub(crate) fn by_name(
    path: &Path,
    depth: usize,
    is_link: bool,
    is_repository: &dyn Fn(&Path) -> bool,
) -> Option<Protection> {
    let names = folded_names(path);
    let (mut found, mut is_in_package, mut rest) = (None, false, names.as_slice());
    while let [name, below @ ..] = rest {
        if EVERYWHERE.fit(rest, is_link) || !is_in_package && ANYWHERE.fit(rest, is_link) {
            return Some(Protection::Whole);
        }
        let is_sample = matches!(rest, [folder, file] if folder == "hooks" && file.ends_with(".sample"));
        let leads_worktree_away = is_link && name == "worktrees" && below.len() <= 1;
        if (!is_sample && IN_REPOSITORY.fit(rest, is_link) || leads_worktree_away)
            && path
                .ancestors()
                .nth(rest.len())
                .is_some_and(|folder| is_named_git(folder) || is_repository(folder))
        {
            let is_settings = name == "config" && !is_link;
            found = found.max(Some(if is_settings { Protection::Settings } else { Protection::Whole }));
        }
        is_in_package |= names.len() - rest.len() >= depth && PACKAGE_FOLDERS.contains(&name.as_ref());
        rest = below;
    }
    found
}

pub(super) fn is_package_folder(name: &OsStr) -> bool {
    PACKAGE_FOLDERS.contains(&folded(name).as_ref())
}

/// Whether an entry of this name is, or may hold, what is protected only in a repository.
pub(super) fn matters_in_repository(name: &OsStr) -> bool {
    IN_REPOSITORY.fit(&[folded(name)], true)
}

pub(super) fn is_named_git(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| folded(name) == ".git")
}

pub(super) fn folded_names(path: &Path) -> Vec<Cow<'_, str>> {
    path.iter().map(folded).collect()
}

/// One spelling for all that some file system takes for the same name.
pub(super) fn folded(name: &OsStr) -> Cow<'_, str> {
    let name = name.to_string_lossy();
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) && !name.ends_with(['.', ' ']) {
        return name;
    }
    let is_invisible = |letter: &char| matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}');
    let letters = name.chars().filter(|letter| !is_invisible(letter));
    let plain: String = letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect();
    plain.trim_end_matches(['.', ' ']).to_owned().into()
}

/// All that is in a folder, at any depth. No link is followed.
pub(super) fn beneath(folder: &Path) -> io::Result<Vec<(PathBuf, fs::FileType)>> {
    let (mut found, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            pending.extend(kind.is_dir().then(|| entry.path()));
            found.push((entry.path(), kind));
        }
    }
    Ok(found)
}

#[derive(Default)]
struct Patterns {
    by_first_name: HashMap<&'static str, Vec<Pattern>>,
    /// What a file's name starts with, and what it ends with.
    starred: Vec<(&'static str, &'static str)>,
}

struct Pattern {
    names: Vec<&'static str>,
    is_folder: bool,
}

impl Patterns {
    fn under(heading: &str) -> Self {
        let mut patterns = Self::default();
        for word in words_under(heading, LISTS) {
            let names: Vec<_> = word.split_terminator('/').collect();
            match (word.split_once('*'), names.first()) {
                (None, Some(&first)) => {
                    let pattern = Pattern { names, is_folder: word.ends_with('/') };
                    patterns.by_first_name.entry(first).or_default().push(pattern);
                }
                (ends, _) => patterns.starred.extend(ends),
            }
        }
        patterns
    }

    /// A link on the way to a listed name fits too, since it decides where that name leads.
    fn fit(&self, names: &[Cow<'_, str>], is_link: bool) -> bool {
        let fits = |pattern: &Pattern| {
            let is_long_enough = match names.len().cmp(&pattern.names.len()) {
                std::cmp::Ordering::Less => is_link,
                std::cmp::Ordering::Equal => is_link || !pattern.is_folder,
                std::cmp::Ordering::Greater => pattern.is_folder,
            };
            is_long_enough && names.iter().zip(&pattern.names).all(|(name, listed)| name == listed)
        };
        let Some((first, below)) = names.split_first() else { return false };
        self.by_first_name.get(first.as_ref()).is_some_and(|patterns| patterns.iter().any(fits))
            || below.is_empty()
                && self.starred.iter().any(|(start, end)| first.starts_with(start) && first.ends_with(end))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const ORDINARY: &[&str] = &[
        "src",
        "hooks",
        "config",
        "tasks.json",
        "settings.json",
        "git",
        "a.git.txt",
        "envrc",
        "é",
        "remotes",
    ];

    fn protection(path: &str, is_link: bool) -> Option<Protection> {
        by_name(path.as_ref(), 2, is_link, &|folder| folder.ends_with("bare"))
    }

    fn ordinary(random: &mut Rng) -> String {
        (0..random.usize(0..4)).map(|_| format!("{}/", random.choice(ORDINARY).unwrap())).collect()
    }

    fn disguised(name: &str, random: &mut Rng) -> String {
        let letter = |letter: char| match (letter, random.u8(..6)) {
            ('s', 0) => "ſ".into(),
            ('k', 0) => "\u{212a}".into(),
            (_, 1 | 2) => letter.to_uppercase().collect(),
            ('a'..='z', 3) => format!("{letter}\u{200c}"),
            _ => String::from(letter),
        };
        name.chars().map(letter).collect()
    }

    #[test]
    fn a_listed_name_is_protected_at_any_depth_in_any_spelling_and_so_is_a_link_on_its_way() {
        let in_repository =
            words_under("in a repository", LISTS).flat_map(|word| [".git", "bare"].map(|it| (it, word)));
        let elsewhere = words_under("anywhere", LISTS).chain(words_under("everywhere", LISTS));
        let listed: Vec<_> = elsewhere.map(|word| ("src", word)).chain(in_repository).collect();
        let mut random = Rng::with_seed(1);
        for _ in 0..20_000 {
            let (folder, word) = *random.choice(&listed).unwrap();
            let above = format!("/w/{}{folder}", ordinary(&mut random));
            let name = disguised(&word.replace('*', "x"), &mut random);
            let below = if word.ends_with('/') { ordinary(&mut random) + "x" } else { String::new() };
            let path = format!("{above}/{name}{below}");
            assert!(protection(&path, false).is_some(), "{path}");
            for link in Path::new(&path).ancestors().take_while(|link| *link != Path::new(&above)) {
                assert_eq!(protection(link.to_str().unwrap(), true), Some(Protection::Whole), "{link:?}");
            }
            let is_gits = folder != "src" || words_under("everywhere", LISTS).any(|it| it == word);
            let packaged = path.replacen("/w/", "/w/node_modules/", 1);
            assert_eq!(protection(&packaged, false).is_some(), is_gits, "{packaged}");
            assert!(protection(&path.replacen("/w/", "/node_modules/", 1), false).is_some(), "{path}");
        }
    }

    #[test]
    fn ordinary_files_and_gits_own_records_are_not() {
        let mut random = Rng::with_seed(2);
        for _ in 0..5_000 {
            let path = format!("/w/{}{}", ordinary(&mut random), random.choice(ORDINARY).unwrap());
            assert_eq!(protection(&path, random.bool()), None, "{path}");
        }
        for name in
            ["config.lock", "hooks/update.sample", "refs/heads/config", "refs/remotes/a/hooks/b", "index"]
        {
            assert_eq!(protection(&format!("/w/.git/{name}"), false), None, "{name}");
        }
        assert_eq!(protection("/w/.git/config", false), Some(Protection::Settings));
    }
}
