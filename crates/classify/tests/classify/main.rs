#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

#[test]
fn a_direction_override_is_spelled_out() {
    assert_eq!(tapfirst_classify::reveal("a\u{202E}b"), "a⟨U+202E⟩b");
}
