//! The log, on standard error, at the level that `RUST_LOG` sets.

use std::io;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{EnvFilter, filter::filter_fn, fmt, prelude::*};

/// Libraries log headers, bodies and messages as they pass, keys and typed text included. So at every level
/// only tapfirst's own events are written.
pub fn start() {
    let level = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into()).from_env_lossy();
    let own = filter_fn(|event| event.target().starts_with("tapfirst"));
    let lines = fmt::layer().with_writer(io::stderr).with_ansi(false).log_internal_errors(false);
    // Not `init`, which would also make libraries format their `log` records, only for those to be dropped.
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(own).with(level).with(lines))
        .ok();
}
