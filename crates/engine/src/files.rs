//! Which of the owner's files an agent may read.

use std::path::{Path, PathBuf};

use tapfirst_classify::File;
use tapfirst_gate::AgentName;

use crate::Engine;

/// One name a line; `*` at either end stands for anything.
const CREDENTIAL_NAMES: &str = include_str!("../data/credential-names.txt");

impl Engine {
    /// The real path of a file in the agent's folder, or in the owner's home outside its hidden folders.
    pub(crate) fn readable_file(&self, agent: &AgentName, path: &Path) -> Result<(PathBuf, File), String> {
        let folder = self.folder_of(agent);
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let given = match (path.strip_prefix("~"), &home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => folder.join(path),
        };
        let in_view = |real: &PathBuf| {
            let in_home = home.as_ref().and_then(|home| real.strip_prefix(home).ok());
            let ordinary = in_home.is_some_and(|rest| {
                !rest.to_string_lossy().starts_with('.')
                    && !rest.starts_with("snap")
                    && !rest.iter().any(names_credentials)
            });
            real.starts_with(&folder) || ordinary && !real.starts_with(&self.home)
        };
        // One message for both, so that it does not tell which hidden files exist.
        let found =
            given.canonicalize().ok().filter(in_view).and_then(|real| Some((real.metadata().ok()?, real)));
        let (metadata, real) = found.filter(|(metadata, _)| metadata.is_file()).ok_or_else(|| {
            format!(
                "Refused: {} is not a file that this agent may read. It can read its own folder, {}, and the \
                 owner's home folder apart from hidden folders and logins.",
                path.display(),
                folder.display()
            )
        })?;
        let name = real.file_name().unwrap_or_default().to_string_lossy().into();
        Ok((real, File { name, size: metadata.len() }))
    }
}

fn names_credentials(name: &std::ffi::OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    CREDENTIAL_NAMES.lines().any(|pattern| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => name.ends_with(end),
        (_, Some(start)) => name.starts_with(start),
        _ => name == pattern,
    })
}
