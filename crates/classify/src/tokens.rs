//! Hides what could sign somebody in, in a page's addresses and in what it logs. In doubt it hides.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::{
    card::HIDDEN,
    evidence::is_token,
    mask_card_numbers,
    words::{FIELDS, LOGINS, Sense, senses},
};

/// Prose has names such as `Uint8Array`, so a code there is longer.
const SHORTEST_IN_PROSE: usize = 12;
const SHORTEST_IN_ADDRESS: usize = 6;
/// What stands between a name and its value, as in `\"token\": \"`.
const LONGEST_LINK: usize = 8;
/// Only in an address do these name a credential.
const PARAMETERS: [&str; 4] = ["code", "key", "state", "ticket"];
const SCHEMES: [&str; 3] = ["basic ", "bearer ", "token "];

/// Hides codes, the values of names such as `password`, and the tokens in addresses.
pub fn hide_tokens(text: &str) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while !rest.is_empty() {
        let (gap, from) = cut(rest, is_in_word);
        let (word, after) = cut(from, |c| !is_in_word(c));
        shown += gap;
        if after.starts_with("://") {
            let (address, after) = cut(from, |c| c.is_whitespace() || "\"'<>)".contains(c));
            shown += &hide_tokens_in_address(address);
            rest = after;
            continue;
        }
        shown += if is_code(word, SHORTEST_IN_PROSE) { HIDDEN } else { word };
        rest = after;
        if let Some((link, after)) = credential_after(word, after) {
            shown.extend([link, HIDDEN]);
            rest = after;
        }
    }
    shown
}

/// Leaves the host, and the words of the path and the query.
pub fn hide_tokens_in_address(address: &str) -> String {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + "://".len()));
    let (authority, rest) = cut(rest, |c| "/?#".contains(c));
    let (path, query) = cut(rest, |c| "?#".contains(c));
    let mut shown = format!("{scheme}{}", authority.rsplit('@').next().unwrap_or_default());
    for (part, separators) in [(path, &['/', ';'][..]), (query, &['?', '#', '&', ';'])] {
        for piece in part.split_inclusive(separators) {
            let bare = piece.trim_end_matches(separators);
            match bare.split_once('=') {
                Some((name, value)) if !value.is_empty() => {
                    let is_hidden = is_credential_parameter(&decoded(name)) || holds_credential(value);
                    shown.extend([without_codes(name).as_str(), "=", if is_hidden { HIDDEN } else { value }]);
                }
                _ => shown += &without_codes(bare),
            }
            shown += piece.get(bare.len()..).unwrap_or_default();
        }
    }
    shown
}

/// Before and from the first character that fits.
fn cut(text: &str, fits: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(fits).unwrap_or(text.len()))
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_".contains(c)
}

/// Random letters and digits, as opposed to a programmer's long name.
fn is_code(word: &str, shortest: usize) -> bool {
    let count = |fits: fn(&u8) -> bool| word.bytes().filter(fits).count();
    let (digits, capitals, small) =
        (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    let letters = capitals + small;
    match (digits, capitals.min(small)) {
        _ if word.len() < shortest => false,
        (1.., _) => is_token(word) || word.len() >= 32 && digits >= 8,
        (0, 0) => letters >= 24 && letters == word.len(),
        (0, fewer) => letters >= SHORTEST_IN_PROSE && fewer * 10 >= letters * 3,
    }
}

fn is_credential(name: &str) -> bool {
    LOGINS.read(name).last.has(senses!(Token | Session)) || FIELDS.senses(name).has(senses!(Secret | Forgery))
}

fn is_credential_parameter(name: &str) -> bool {
    is_credential(name)
        || FIELDS.senses(name).has(Sense::Token)
        || PARAMETERS.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// If a credential follows this word: what leads up to it, and the text after it.
fn credential_after<'t>(name: &str, text: &'t str) -> Option<(&'t str, &'t str)> {
    let (link, value) = cut(text, |c| !"\"'\\ :=".contains(c));
    let is_named = link.contains([':', '=']) && is_credential(name) || name.eq_ignore_ascii_case("bearer");
    if !is_named || link.len() > LONGEST_LINK {
        return None;
    }
    let has_scheme =
        |scheme: &&str| value.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme));
    let value = value.get(SCHEMES.into_iter().find(has_scheme).map_or(0, str::len)..)?;
    let (hidden, after) = match link.chars().next_back() {
        Some(quote @ ('"' | '\'')) => cut(value, |c| c == quote),
        _ if name.to_ascii_lowercase().ends_with("cookie") => cut(value, |c| c == '\n'),
        _ => cut(value, char::is_whitespace),
    };
    (!hidden.is_empty()).then_some((link, after))
}

fn decoded(text: &str) -> String {
    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into()
}

/// For a piece of an address, which may itself be an address.
fn holds_credential(piece: &str) -> bool {
    let text = decoded(piece);
    let is_telling = |word: &str| {
        let bare = word.trim_end_matches(|c| !is_in_word(c));
        is_code(bare, SHORTEST_IN_ADDRESS) || word.ends_with(['=', '"']) && is_credential_parameter(bare)
    };
    text.split_inclusive(|c| !is_in_word(c)).any(is_telling)
        || matches!(mask_card_numbers(&text), Cow::Owned(_))
}

/// Keeps what is around them, such as a file's ending.
fn without_codes(piece: &str) -> String {
    piece
        .split('.')
        .map(|part| if holds_credential(part) { HIDDEN } else { part })
        .collect::<Vec<_>>()
        .join(".")
}
