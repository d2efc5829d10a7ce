//! What a view says of its working folders.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    path::{Path, PathBuf},
};

use super::{
    Seeds,
    leads::{Leads, way_to},
    protected::{self, Protection},
};
use crate::view::Step;

#[derive(Clone, Default)]
pub(super) struct Layout {
    pub roots: Vec<PathBuf>,
    /// Places inside them that show something else, such as a withheld folder.
    voids: Vec<PathBuf>,
    /// What must stay where it is: all that is hidden or covered, and the links that lead there.
    pub kept: BTreeSet<PathBuf>,
    pub stand_ins: BTreeSet<PathBuf>,
    seeds: Seeds,
    /// Protected files that the task has changed, which a view may be too old to know of.
    pub later: BTreeSet<PathBuf>,
    leads: Leads,
}

impl Layout {
    pub fn new(steps: &BTreeMap<PathBuf, Step>, seeds: Seeds, later: BTreeSet<PathBuf>) -> Self {
        let with = |wanted: fn(&Step) -> bool| {
            steps.iter().filter(move |(_, step)| wanted(step)).map(|(path, _)| path.clone())
        };
        let roots: Vec<_> = with(|step| *step == Step::Work).collect();
        let is_inside = |path: &PathBuf| roots.iter().any(|root| path.starts_with(root) && path != root);
        let ways = seeds.hidden_links.iter().flat_map(|link| way_to(link).0);
        let mut layout = Self {
            voids: with(|step| matches!(step, Step::Empty | Step::Own)).filter(is_inside).collect(),
            kept: with(|_| true).chain(ways).filter(is_inside).collect(),
            stand_ins: with(|step| matches!(step, Step::StandIn(_))).filter(is_inside).collect(),
            roots,
            seeds,
            later,
            leads: Leads::default(),
        };
        layout.follow_leads();
        layout
    }

    pub fn follow_leads(&mut self) {
        self.leads = Leads::new(&self.seeds, &self.later, &self.roots);
    }

    /// The working folder that this real path is in.
    pub fn root_of(&self, path: &Path) -> Option<&Path> {
        let root = self.roots.iter().filter(|root| path.starts_with(root)).max()?;
        let is_void = self.voids.iter().any(|void| path.starts_with(void) && void.starts_with(root));
        (!is_void).then_some(root)
    }

    pub fn is_in_package(&self, path: &Path) -> bool {
        let inside = self.root_of(path).and_then(|root| path.parent()?.strip_prefix(root).ok());
        inside.is_some_and(|inside| inside.iter().any(protected::is_package_folder))
    }

    pub fn protection(
        &self,
        path: &Path,
        is_link: bool,
        is_repository: &dyn Fn(&Path) -> bool,
    ) -> Option<Protection> {
        let depth = self.root_of(path).map_or(0, |root| root.iter().count());
        protected::by_name(path, depth, is_link, is_repository).max(self.leads.protection(path, is_link))
    }

    /// Whether this `.git` file could make Git run hooks from ordinary files beside it.
    pub fn may_take_hooks_from(&self, git_file: &Path) -> bool {
        self.leads.has_relative_hooks || self.is_in_package(git_file)
    }

    pub fn kept_beneath<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let after = self.kept.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.take_while(move |path| path.starts_with(folder))
    }

    /// Whether the next view would hide or protect less if this folder could not be searched.
    pub fn must_be_searched(&self, folder: &Path) -> bool {
        self.kept_beneath(folder).next().is_some() || self.leads.passes_through(folder)
    }
}
