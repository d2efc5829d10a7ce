//! What must hold of each parser, whatever it is given.
//!
//! A target is a plain function that panics on a finding. `run` feeds it with libFuzzer, and a test feeds it
//! its files in `seeds/`. An input's first lines say how to use the rest, so that seeds can be read.

// INVARIANT: all of this is test code, where a panic is the report.
#![allow(clippy::unwrap_used, clippy::panic)]

mod apps;
mod command;
mod disk;
mod request;
mod secret;
mod text;
mod wire;

use std::{borrow::Cow, io::Write, sync::LazyLock};

use flate2::{Compression, write::GzEncoder};
use tokio::runtime::{Builder, Runtime};

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 7] = [
    ("apps", apps::check),
    ("command", command::check),
    ("disk", disk::check),
    ("request", request::check),
    ("secret", secret::check),
    ("text", text::check),
    ("wire", wire::check),
];

/// With one thread, an input takes the same path each time.
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

pub fn named(name: &str) -> Target {
    let found = TARGETS.iter().find(|(own, _)| *own == name);
    found.unwrap_or_else(|| panic!("{name:?} is no target; use the name of a folder in fuzz/seeds")).1
}

/// The first lines as text, and the rest as it is.
fn head<const LINES: usize>(input: &[u8]) -> ([Cow<'_, str>; LINES], &[u8]) {
    let mut pieces = input.splitn(LINES + 1, |byte| *byte == b'\n');
    let lines = std::array::from_fn(|_| String::from_utf8_lossy(pieces.next().unwrap_or_default()));
    (lines, pieces.next().unwrap_or_default())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::none());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}
