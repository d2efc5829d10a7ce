//! The forms of a secret that undoing escapes would not bring back to the plain one.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use url::form_urlencoded;

use crate::{SHORTEST, escapes::layers};

/// Anything shorter would turn up by chance: inside other words, or in any large encoded file.
const DISTINCT: usize = 6;
/// From this length on, a secret is also recognised in upper or lower case, as a style or a host name has it.
const DISTINCT_IN_ANY_CASE: usize = 10;
/// From this many digits on, a number counts inside a longer one, and written in groups.
pub(crate) const LONG_NUMBER: usize = 12;

/// What JavaScript's `encodeURIComponent` escapes.
const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spelling {
    pub bytes: Vec<u8>,
    pub extent: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    Anywhere,
    /// Only with no letter or digit next to it.
    Word,
    /// Only with no digit next to it.
    Number,
    /// The Base64 digit on either side holds a few bits of the secret too.
    Base64,
}

pub(crate) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn spellings(value: &str) -> Vec<Spelling> {
    if value.trim().chars().count() < SHORTEST {
        return Vec::new();
    }
    let mut all: Vec<Spelling> = as_text(value).chain(encoded(value)).collect();
    // A secret that itself looks escaped changes when the text around it is decoded.
    let decoded = |spelling: &Spelling| {
        let extent = spelling.extent;
        layers(&spelling.bytes).into_iter().map(move |layer| Spelling { bytes: layer.bytes, extent })
    };
    all.extend(all.iter().flat_map(decoded).collect::<Vec<_>>());
    all.retain(|spelling| spelling.bytes.len() >= SHORTEST);
    all.sort();
    all.dedup();
    all
}

fn as_text(value: &str) -> impl Iterator<Item = Spelling> {
    let extent = match value.len() {
        ..LONG_NUMBER if is_number(value) => Extent::Number,
        ..DISTINCT => Extent::Word,
        _ => Extent::Anywhere,
    };
    // Pages collapse spaces, and forms write them as plus signs.
    let collapsed = value.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut texts = vec![value.into(), collapsed, value.replace(' ', "+")];
    if value.len() >= DISTINCT_IN_ANY_CASE {
        texts.extend([value.to_lowercase(), value.to_uppercase()]);
    }
    let legacy = latin1(value).into_iter().chain(latin1(&value.replace(' ', "+")));
    texts.into_iter().map(String::into_bytes).chain(legacy).map(move |bytes| Spelling { bytes, extent })
}

/// In Base64 and hexadecimal. Pages often escape a value before they encode it.
fn encoded(value: &str) -> impl Iterator<Item = Spelling> {
    let json = Value::from(value).to_string();
    let inner = [
        value.into(),
        json.get(1..json.len() - 1).unwrap_or(value).into(),
        form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        utf8_percent_encode(value, URL_COMPONENT).collect(),
        html_escape::encode_double_quoted_attribute(value).into_owned(),
    ];
    let base64 = inner.into_iter().map(String::into_bytes).chain(latin1(value)).flat_map(base64_forms);
    let hex: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
    let hex = [hex.to_uppercase(), hex].map(|hex| Spelling { bytes: hex.into(), extent: Extent::Anywhere });
    let hex = hex.into_iter().filter(|hex| hex.bytes.len() >= 2 * DISTINCT);
    base64.filter(|form| form.bytes.len() >= DISTINCT).chain(hex)
}

/// For each of the three alignments, the digits that do not depend on what comes before or after.
fn base64_forms(bytes: Vec<u8>) -> Vec<Spelling> {
    let mut forms = Vec::new();
    for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        for before in 0..3_usize {
            let digits = alphabet.encode([vec![0; before], bytes.clone()].concat());
            let own = (before * 8).div_ceil(6)..(before + bytes.len()) * 8 / 6;
            forms.extend(digits.get(own).map(String::from));
        }
        // A very short secret is distinct only with its last digit.
        forms.extend((bytes.len() < DISTINCT).then(|| alphabet.encode(&bytes)));
    }
    forms.into_iter().map(|form| Spelling { bytes: form.into(), extent: Extent::Base64 }).collect()
}

/// As `btoa` and older sites encode it.
fn latin1(value: &str) -> Option<Vec<u8>> {
    value.chars().map(|character| character.try_into().ok()).collect()
}
