//! Lets Git work around hidden files, which it cannot read.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use super::Content;
use crate::{View, git, view::Step};

const IGNORED: &str = "/run/tapfirst/git/ignore";
/// Git is to know a file by its size and time alone. A mask has those of the file that it hides, and a protected
/// file those of the copy that Git wrote.
const SETTINGS: &str =
    "'core.checkstat=minimal' 'core.trustctime=false' 'core.excludesfile=/run/tapfirst/git/ignore'";
const VARIABLE: &str = "GIT_CONFIG_PARAMETERS";

/// Keeps what the variable already says, such as how to log in to a forge.
pub(crate) fn add_git_settings(environment: &mut Vec<(String, OsString)>) {
    match environment.iter_mut().rfind(|(name, _)| name == VARIABLE) {
        Some((_, settings)) => settings.push(format!(" {SETTINGS}")),
        None => environment.push((VARIABLE.into(), SETTINGS.into())),
    }
}

/// Adds a list for Git to ignore, so that `git add -A` and `git stash -u` pass them by: what the owner has Git
/// ignore everywhere, and the hidden files.
pub(crate) fn keep_git_from_hidden(view: &View, steps: &mut BTreeMap<PathBuf, Step>) {
    let hidden = steps.iter().filter(|(path, step)| **step == Step::Hide && view.is_worked_in(path));
    let owners = view.seeds.home.as_deref().and_then(|home| Content::at(&git::list_to_ignore(home)?).ok());
    let owners = owners.map(|list| format!("{}\n", String::from_utf8_lossy(list.bytes())));
    let list = owners.into_iter().chain(hidden.filter_map(|(path, _)| line_for(path))).collect();
    steps.extend([(Path::new(IGNORED).with_file_name(""), Step::Empty), (IGNORED.into(), Step::Text(list))]);
}

fn line_for(path: &Path) -> Option<String> {
    let top = path.ancestors().skip(1).find(|above| above.join(".git").exists())?;
    let inside = path.strip_prefix(top).ok()?.to_str().filter(|inside| !inside.contains('\n'))?;
    let escaped = inside
        .chars()
        .flat_map(|letter| "*?[\\ ".contains(letter).then_some('\\').into_iter().chain([letter]));
    Some(format!("/{}\n", escaped.collect::<String>()))
}
