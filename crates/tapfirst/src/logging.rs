//! The log, on standard error, at the level that `RUST_LOG` sets.

use std::{
    io::{self, Write},
    sync::OnceLock,
};

use tapfirst_secrets::Mask;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{EnvFilter, filter::filter_fn, fmt, prelude::*};

static MASK: OnceLock<Mask> = OnceLock::new();

/// Libraries log headers, bodies and messages as they pass, keys and typed text included. So at every level
/// only tapfirst's own events are written.
pub fn start() {
    let level = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into()).from_env_lossy();
    let own = filter_fn(|event| event.target().starts_with("tapfirst"));
    let lines = fmt::layer().with_writer(|| Masked).with_ansi(false).log_internal_errors(false);
    // Not `init`, which would also make libraries format their `log` records, only for those to be dropped.
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(own).with(level).with(lines))
        .ok();
}

pub fn mask_with(mask: &Mask) {
    MASK.get_or_init(|| mask.clone());
}

/// Standard error. It is given each event whole.
struct Masked;

impl Write for Masked {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        let text = MASK.get().map_or(text.clone(), |mask| mask.text(text));
        io::stderr().write_all(text.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
