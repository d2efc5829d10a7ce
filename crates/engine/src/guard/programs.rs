//! Where the guarded program is installed. That is often a hidden folder, which a sandbox does not show.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use tapfirst_computer::Programs;

use crate::computer::is_program;

/// npm, pnpm, Bun and Yarn keep a package's dependencies beside it, in or near a folder of this name.
const PACKAGES: &str = "node_modules";

/// `installs` are under the home folder. Relative paths start from the `folder`.
pub(super) fn of_caller(
    program: &OsStr,
    installs: &[String],
    search_path: &OsStr,
    folder: &Path,
) -> Programs {
    let search_path: Vec<PathBuf> = env::split_paths(search_path).collect();
    let named = if program.as_encoded_bytes().contains(&b'/') {
        Some(folder.join(program))
    } else {
        search_path.iter().map(|place| folder.join(place).join(program)).find(|path| path.is_file())
    };
    let real = named.as_ref().and_then(|named| named.canonicalize().ok()).filter(|real| is_program(real));
    let packages =
        real.iter().flat_map(|real| real.ancestors()).filter(|above| above.ends_with(PACKAGES)).last();
    let installs =
        env::home_dir().into_iter().flat_map(|home| installs.iter().map(move |name| home.join(name)));
    // A link is followed now and never again, since it may lead through a folder that the agent can change.
    let named = named.filter(|named| real.is_some() && !named.is_symlink());
    let installed = installs.chain(packages.map(PathBuf::from)).chain(real.clone()).chain(named).collect();
    Programs { search_path, installed }
}
