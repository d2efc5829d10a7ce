use std::borrow::Cow;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::{prelude::*, test_runner::RngSeed};
use serde::{Deserialize, Serialize};
use tapfirst_gate::{Kind, Site};
use tapfirst_secrets::{Bound, MASKED, Mask, Source};

use crate::{PASSWORD, knowing, site};

const ESCAPERS: [fn(&str) -> String; 8] = [
    |text| text.into(),
    |text| utf8_percent_encode(text, NON_ALPHANUMERIC).collect(),
    |text| text.bytes().map(|byte| format!("%{byte:02x}")).collect(),
    |text| serde_json::to_string(text).unwrap().strip_prefix('"').unwrap().strip_suffix('"').unwrap().into(),
    |text| text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
    |text| html_escape::encode_safe(text).replace('é', "&eacute;"),
    |text| text.chars().map(|character| format!("&#{};", u32::from(character))).collect(),
    |text| text.chars().map(|character| format!("&#x{:X};", u32::from(character))).collect(),
];

fn form(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[test]
fn a_password_is_masked_under_any_two_layers_of_escapes() {
    let mask = knowing(PASSWORD);
    for inner in ESCAPERS.into_iter().chain([form as fn(&str) -> String]) {
        for outer in ESCAPERS {
            let text = format!("¿one ({}) two?", outer(&inner(PASSWORD)));
            assert_eq!(mask.text(&text), format!("¿one ({MASKED}) two?"), "{text}");
        }
    }
}

#[test]
fn base64_is_masked_at_every_alignment_also_around_and_inside_escapes() {
    let mask = knowing(PASSWORD);
    for inner in [PASSWORD.into(), form(PASSWORD), serde_json::to_string(PASSWORD).unwrap()] {
        for user in ["", "a", "ab", "ann:"] {
            for alphabet in [BASE64_STANDARD, BASE64_URL_SAFE] {
                let encoded = alphabet.encode(format!("{user}{inner}!"));
                for text in [form(&encoded), encoded] {
                    let masked = mask.text(&text);
                    assert!(masked.contains(MASKED) && masked.chars().count() < 24, "{text} became {masked}");
                }
            }
        }
    }
}

#[test]
fn a_password_is_masked_in_upper_case_and_hexadecimal_but_no_part_of_it_is() {
    let mask = knowing("correct horse 9");
    assert_eq!(mask.text("CORRECT HORSE 9!"), "••••!");
    assert_eq!(mask.text("0x636f727265637420686f7273652039"), "0x••••");
    assert_eq!(mask.text("correct horse…"), "correct horse…");
}

#[test]
fn a_short_password_is_masked_only_where_it_stands_alone() {
    assert_eq!(knowing("tree").text("street, tree"), "street, ••••");
    assert_eq!(knowing("4711").text("147110 pin4711"), "147110 pin••••");
}

#[test]
fn a_placeholder_for_a_key_is_not_masked() {
    let mask = Mask::default();
    mask.learn(Source::Used, "test", Bound::Nowhere);
    assert!(mask.is_empty());
    assert!(matches!(mask.text("a test"), Cow::Borrowed("a test")));
}

#[test]
fn a_typed_card_number_is_masked_in_any_grouping_and_its_beginnings_are_not() {
    let (mask, number) = (Mask::default(), "4242 4242 4242 4242");
    for length in 1..=number.len() {
        mask.learn(Source::Typed(1), &number[..length], Bound::Free(None));
    }
    mask.learn(Source::Typed(1), "", Bound::Free(None));
    assert_eq!(mask.text("4242-424242-424242, 4242%204242%204242%204242, 4242"), "••••, ••••, 4242");
}

#[test]
fn a_replaced_or_forgotten_secret_is_no_longer_masked() {
    let (mask, source) = (knowing("first value"), Source::Sealed("mail".into()));
    mask.learn(source.clone(), "second value", Bound::Nowhere);
    assert_eq!(mask.text("first value, second value"), "first value, ••••");
    mask.forget(&source);
    assert!(mask.is_empty());
}

#[test]
fn a_record_keeps_its_own_words_when_the_password_is_one_of_them() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Record {
        before: String,
        kind: Kind,
        site: Site,
        after: Vec<String>,
    }
    let record = |word: &str| Record {
        before: word.into(),
        kind: Kind::Delete,
        site: site("delete.example"),
        after: vec![word.into()],
    };
    let mut masked = record("delete");
    assert!(knowing("delete").record(&mut masked));
    assert_eq!(masked, record(MASKED));
}

#[test]
fn a_picture_in_which_a_pin_turns_up_by_chance_stays_whole() {
    let mut record = serde_json::json!({ "$picture": "iVBOR4821w0K", "text": "4821" });
    knowing("4821").record(&mut record);
    assert_eq!(record, serde_json::json!({ "$picture": "iVBOR4821w0K", "text": MASKED }));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_escaped_password_survives(
        password in "[!-~é😀]{3}[ -~é😀]{6,20}[!-~]",
        around in "([%\\\\&#;u0-9a-fé]|&amp;|%25){0,20}",
        escaper in 0..ESCAPERS.len(),
    ) {
        let escaped = ESCAPERS[escaper](&password);
        let masked = knowing(&password).text(format!("{around} {escaped} {around}"));
        prop_assert_eq!(masked, format!("{around} {MASKED} {around}"));
    }
}
