//! Files of the snapshots' own, each of which is whole or absent.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::error::{Result, at};

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => bytes.and_then(|bytes| postcard::from_bytes(&bytes).map(Some).map_err(io::Error::other)),
    }
    .map_err(at(path))
}

pub(crate) fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let draft = path.with_extension("draft");
    let write = || {
        let mut file = File::create(&draft)?;
        file.write_all(&postcard::to_stdvec(value).map_err(io::Error::other)?)?;
        file.sync_data()?;
        fs::rename(&draft, path)
    };
    write().map_err(at(path))
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).map_err(at(path))
}
