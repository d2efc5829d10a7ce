//! Feeds the target that `FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<tapfirst_fuzz::Target> =
    LazyLock::new(|| tapfirst_fuzz::named(&std::env::var("FUZZ_TARGET").unwrap_or_default()));

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
