//! Files with ordinary names that are protected because a protected link or one of Git's settings leads to them.

use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

use super::protected::{Protection, beneath, by_name, folded_names, is_named_git};
use crate::{calls::MOST_LINKS, git};

/// Where the search for such files starts, as a view knows it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seeds {
    pub home: Option<PathBuf>,
    /// Links with protected names, and Git's settings that include a file or name a folder of hooks.
    pub files: Vec<PathBuf>,
    /// The repositories in working folders.
    pub repositories: Vec<PathBuf>,
    pub hidden_links: Vec<PathBuf>,
}

#[derive(Clone, Default)]
pub(super) struct Leads {
    targets: Vec<Target>,
    /// Each link and file of settings that was followed.
    ways: BTreeSet<PathBuf>,
    links: BTreeSet<Vec<String>>,
    /// A setting names a folder of hooks that each worktree has its own of, and whose name does not protect it.
    pub has_relative_hooks: bool,
}

#[derive(Clone)]
struct Target {
    names: Vec<String>,
    /// The name that it also has. Without one, all of it is protected.
    alias: Option<PathBuf>,
}

impl Leads {
    pub fn new(seeds: &Seeds, later: &BTreeSet<PathBuf>, roots: &[PathBuf]) -> Self {
        let mut leads = Self::default();
        for file in seeds.files.iter().chain(later) {
            if file.is_symlink() {
                leads.follow(file, Some(file.clone()), roots);
            }
            if let Some(repository) = file.parent().filter(|folder| git::is_repository(folder)) {
                leads.follow_settings(file, &tops_of(repository), seeds, roots);
            }
        }
        let tops: Vec<_> =
            seeds.repositories.iter().flat_map(|it| tops_of(it)).chain(roots.to_vec()).collect();
        let owners = seeds.home.iter().flat_map(|home| git::OWNERS_SETTINGS.map(|file| home.join(file)));
        for file in owners.chain(["/etc/gitconfig".into()]) {
            leads.follow_settings(&file, &tops, seeds, roots);
        }
        leads
    }

    pub fn protection(&self, path: &Path, is_link: bool) -> Option<Protection> {
        if self.targets.is_empty() {
            return None;
        }
        let names = key_of(path);
        let through = |target: &Target| match (names.starts_with(&target.names), &target.alias) {
            _ if is_link && target.names.starts_with(&names) => Some(Protection::Whole),
            (false, _) => None,
            (true, None) => Some(Protection::Whole),
            (true, Some(alias)) => {
                let other: PathBuf = alias.iter().chain(path.iter().skip(target.names.len())).collect();
                by_name(&other, usize::MAX, is_link, &git::is_repository)
            }
        };
        let on_a_way = self.links.contains(&names).then_some(Protection::Whole);
        self.targets.iter().map(through).fold(on_a_way, Option::max)
    }

    pub fn passes_through(&self, folder: &Path) -> bool {
        self.ways.iter().any(|way| way.starts_with(folder))
    }

    /// `tops` are the folders that hooks are run from.
    fn follow_settings(&mut self, file: &Path, tops: &[PathBuf], seeds: &Seeds, roots: &[PathBuf]) {
        let expanded = |path: PathBuf| match (path.strip_prefix("~"), &seeds.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path,
        };
        let (mut pending, mut read) = (vec![file.to_owned()], BTreeSet::new());
        while let Some(file) = pending.pop() {
            let real = way_to(&file).1;
            if !read.insert(real.clone()) {
                continue;
            }
            let reading = git::read(&file);
            self.ways.extend(reading.leads_on().then_some(real));
            for hooks in reading.hooks.into_iter().filter(|it| !it.as_os_str().is_empty()).map(expanded) {
                let is_protected = !hooks.iter().any(|name| name == "..")
                    && by_name(&hooks.join("hook"), 0, false, &|_| false).is_some();
                self.has_relative_hooks |= hooks.is_relative() && !is_protected;
                tops.iter().for_each(|top| self.follow(&top.join(&hooks), None, roots));
            }
            for included in reading.leads_to.into_iter().map(expanded) {
                self.follow(&included, None, roots);
                pending.push(included);
            }
        }
    }

    fn follow(&mut self, path: &Path, alias: Option<PathBuf>, roots: &[PathBuf]) {
        let mut pending = vec![(path.to_owned(), alias)];
        while let Some((path, alias)) = pending.pop() {
            let (links, real) = way_to(&path);
            let is_inside = |path: &Path| roots.iter().any(|root| path.starts_with(root));
            let names = key_of(&real);
            let is_near = is_inside(&real) || links.iter().any(|link| is_inside(link));
            if !is_near || self.targets.iter().any(|known| known.names == names && known.alias == alias) {
                continue;
            }
            self.targets.push(Target { names, alias: alias.clone() });
            self.links.extend(links.iter().map(|link| key_of(link)));
            self.ways.extend(links);
            // A hook that is a link is protected in its turn. Each is followed once, since links can make a circle.
            let inside = if is_inside(&real) { beneath(&real).unwrap_or_default() } else { Vec::new() };
            for (link, _) in
                inside.into_iter().filter(|(path, kind)| kind.is_symlink() && !self.ways.contains(path))
            {
                let other = alias.as_ref().map(|alias| alias.join(link.strip_prefix(&real).unwrap_or(&link)));
                if other
                    .as_ref()
                    .is_none_or(|it| by_name(it, usize::MAX, true, &git::is_repository).is_some())
                {
                    pending.push((link, other));
                }
            }
        }
    }
}

fn key_of(path: &Path) -> Vec<String> {
    folded_names(path).into_iter().map(String::from).collect()
}

/// The folders that Git runs this repository's hooks from.
fn tops_of(repository: &Path) -> Vec<PathBuf> {
    let worktrees =
        fs::read_dir(repository.join("worktrees")).into_iter().flatten().flatten().map(|it| it.path());
    let linked = worktrees.chain([repository.into()]).filter_map(|it| git::top_of(&it));
    let beside = repository.parent().filter(|_| is_named_git(repository));
    linked.chain(beside.map(PathBuf::from)).chain([repository.into()]).collect()
}

/// The links that a path passes, and the real path where it ends, which need not exist.
pub(super) fn way_to(path: &Path) -> (Vec<PathBuf>, PathBuf) {
    let (mut links, mut real, mut rest) = (Vec::new(), PathBuf::new(), path.to_owned());
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return (links, real),
            Some(Component::ParentDir) => drop(real.pop()),
            Some(Component::CurDir) => {}
            Some(part) => real.push(part),
        }
        rest = parts.as_path().into();
        if let Some(target) = real.read_link().ok().filter(|_| links.len() < MOST_LINKS) {
            links.push(real.clone());
            real.pop();
            rest = target.join(rest);
        }
    }
}
