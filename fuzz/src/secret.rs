//! The mask, and the escapes that it undoes.
//!
//! Lines: the secret, and a letter for each encoding that is applied in turn. The rest stands around it.

use std::sync::LazyLock;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tapfirst_secrets::{Bound, Carried, MASKED, Mask, Source};

use crate::head;

/// Learning a secret takes far longer than looking for it, and most inputs keep the last one's.
static LEARNED: LazyLock<Mutex<(String, Mask)>> = LazyLock::new(Mutex::default);

pub fn check(input: &[u8]) {
    let ([secret, encodings], around) = head(input);
    let around = String::from_utf8_lossy(around);
    // A shorter secret counts only as a word of its own, and the mask's own sign cannot be masked.
    if !(12..=64).contains(&secret.trim().chars().count()) || secret.contains('•') {
        return;
    }
    let mask = mask_of(&secret);
    let plain = format!("{around}{secret}{around}");
    assert!(!mask.text(&plain).contains(&*secret), "the secret survives");

    let mut letters = encodings.chars().take(3).peekable();
    let mut text = format!("{around} {secret} {around}");
    match letters.next_if(|letter| "bB".contains(*letter)) {
        Some('b') => text = BASE64_STANDARD.encode(text),
        Some(_) => text = BASE64_URL_SAFE_NO_PAD.encode(text),
        None => {}
    }
    let text = letters.fold(text, escaped);
    assert!(mask.text(&text).contains(MASKED) && mask.shows_in(&text), "the secret survives in {text:?}");
    let carried = mask.carried(text.as_bytes(), &"other.example".parse().unwrap());
    assert!(carried.ok().is_none_or(|carried| carried == Carried::Foreign), "it may go to another site");
}

fn escaped(text: String, letter: char) -> String {
    match letter {
        'u' => utf8_percent_encode(&text, NON_ALPHANUMERIC).collect(),
        'j' => serde_json::to_string(&text).unwrap(),
        'J' => text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
        'h' => html_escape::encode_quoted_attribute(&text).into(),
        _ => text,
    }
}

fn mask_of(secret: &str) -> Mask {
    let (learned, mask) = &mut *LEARNED.lock();
    if learned != secret {
        secret.clone_into(learned);
        mask.learn(Source::Sealed("shop".into()), secret, Bound::To("shop.example".parse().unwrap()));
    }
    mask.clone()
}
