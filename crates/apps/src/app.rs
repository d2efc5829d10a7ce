//! What every kind of app provides, and what it is given.

use std::{
    ffi::{OsStr, OsString},
    fmt,
    fs::File,
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use async_trait::async_trait;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapfirst_classify::Nature;
use url::Url;
use utoipa::ToSchema;

use crate::{AppError, Call, error::Result, oauth::Provider};

pub type Arguments = serde_json::Map<String, Value>;

#[async_trait]
pub trait App: Send + Sync {
    /// Its tools as they are now, starting or reaching the app if need be. This runs before every call, so
    /// it gives the same `Arc` at once while there is no reason to think that they changed.
    async fn tools(&self) -> Result<Arc<[Tool]>>;

    /// Tries what [`App::tools`] does not need, when the owner connects, signs in to or checks the app.
    async fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Makes the next [`App::tools`] ask the app itself.
    fn doubt_tools(&self) {}

    /// Whether [`App::tools`] would find it started or connected already.
    fn is_running(&self) -> bool {
        false
    }

    /// Works out what a call would do, and changes nothing.
    async fn prepare(
        self: Arc<Self>,
        tool: &Tool,
        arguments: Arguments,
        files: Arc<dyn Files>,
    ) -> Result<Call>;

    /// Where the owner signs in, for an app that uses OAuth. `redirect` is where they come back.
    async fn provider(&self, _redirect: &Url) -> Result<Provider> {
        Err(AppError::Invalid("this app has no sign-in".into()))
    }

    /// Ends its processes and connections. A later call starts them again.
    async fn close(&self);
}

/// One tool's definition. If any of it changes, the owner's setting for the tool no longer holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    /// The app's own name for it.
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    pub nature: Nature,
}

/// What the installation does for one app.
pub trait Host: Send + Sync {
    /// The app's sign-in, as it was last sealed.
    fn unseal(&self) -> Result<Option<SecretString>>;

    /// Keeps the app's sign-in. `keys` are the parts of it that must never show anywhere.
    fn seal(&self, sign_in: &SecretString, keys: &[&str]) -> Result<()>;

    /// The app says that its tools have changed.
    fn tools_changed(&self);

    /// This `PATH` without the folders in which an agent may have left a program.
    fn search_path(&self, wanted: &OsStr) -> OsString;
}

/// The files that the calling agent may use.
#[async_trait]
pub trait Files: Send + Sync {
    /// Opens a file that it may read.
    async fn open(&self, path: &Path) -> Result<File>;

    /// Fails if a saved password or key shows in what would be sent.
    fn check_for_secrets(&self, bytes: &[u8]) -> Result<()>;

    /// Writes a file in its own folder, and gives the full path.
    async fn save(&self, name: &Path, bytes: &[u8]) -> Result<PathBuf>;
}

/// The `APP` of `APP__TOOL`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct AppName(String);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} cannot name an app: use 1 to 32 of a-z, 0-9 and '-', with single '_' between them")]
pub struct BadAppName(String);

impl AppName {
    const LONGEST: usize = 32;

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The nearest name to one that another program allowed.
    pub(crate) fn nearest(text: &str) -> std::result::Result<Self, BadAppName> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let plain: String = words.collect::<Vec<_>>().join("-").chars().take(Self::LONGEST).collect();
        text.parse().or_else(|error| plain.parse().map_err(|_| error))
    }
}

impl FromStr for AppName {
    type Err = BadAppName;

    fn from_str(text: &str) -> std::result::Result<Self, BadAppName> {
        let name = text.trim().to_ascii_lowercase();
        let plain =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if name.len() <= Self::LONGEST && name.split('_').all(plain) {
            Ok(Self(name))
        } else {
            Err(BadAppName(text.into()))
        }
    }
}

impl TryFrom<String> for AppName {
    type Error = BadAppName;

    fn try_from(text: String) -> std::result::Result<Self, BadAppName> {
        text.parse()
    }
}

impl fmt::Display for AppName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
