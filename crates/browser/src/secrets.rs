//! The passwords and card numbers that the owner typed, kept only to mask them.

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use url::{Url, form_urlencoded};

const MASK: &str = "••••";
/// Anything shorter is masked only in its own field: it would turn up in every other word and price.
const SHORTEST: usize = 4;
const LIMIT: usize = 256;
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

/// Document, world and element.
type Field = (u64, i64, u32);

struct Secret {
    field: Field,
    /// As typed, but a number without its spaces.
    value: String,
    spellings: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Secrets(Vec<Secret>);

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes a field's value after each key. A page that empties the field does not make us forget it.
    pub fn learn(&mut self, field: Field, typed: String) {
        let digits: String = typed.chars().filter(|character| !is_separator(*character)).collect();
        let value = if is_number(&digits) { digits } else { typed };
        if value.is_empty() {
            return;
        }
        let one_key_less = |old: &str| old.strip_prefix(&value).is_some_and(|rest| rest.chars().count() == 1);
        self.0
            .retain(|old| old.field != field || !(value.starts_with(&old.value) || one_key_less(&old.value)));
        if self.0.len() >= LIMIT {
            self.0.remove(0);
        }
        self.0.push(Secret { field, spellings: spellings(&value), value });
    }

    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        for secret in self.0.iter().filter(|secret| secret.value.chars().count() >= SHORTEST) {
            if is_number(&secret.value) {
                places.extend(number_places(text, &secret.value));
            }
            for spelling in &secret.spellings {
                places.extend(text.match_indices(spelling).map(|(at, found)| at..at + found.len()));
            }
        }
        places
    }

    pub fn shows_in(&self, text: &str) -> bool {
        !self.places(text).is_empty()
    }

    pub fn mask(&self, text: String) -> String {
        let mut places = self.places(&text);
        if places.is_empty() {
            return text;
        }
        places.sort_by_key(|place| place.start);
        let (mut masked, mut done) = (String::new(), 0);
        for place in places {
            if let Some(between) = text.get(done..place.start) {
                masked.extend([between, MASK]);
            }
            done = done.max(place.end);
        }
        masked + text.get(done..).unwrap_or_default()
    }

    pub fn mask_url(&self, url: Url) -> Option<Url> {
        if self.shows_in(url.as_str()) { Url::parse(&self.mask(url.into())).ok() } else { Some(url) }
    }

    /// Masks every string in a value.
    pub fn mask_all<T: Serialize + DeserializeOwned + Default>(&self, value: T) -> T {
        if self.is_empty() {
            return value;
        }
        let masked = serde_json::to_value(value).map(|value| self.mask_json(value));
        masked.and_then(serde_json::from_value).unwrap_or_default()
    }

    fn mask_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.mask(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.mask_json(item)).collect(),
            Value::Object(members) => {
                // These are our own words, which a poor password must not garble.
                let ours = |key: &str| matches!(key, "motion" | "role" | "kind");
                members
                    .into_iter()
                    .map(
                        |(key, member)| {
                            if ours(&key) { (key, member) } else { (key, self.mask_json(member)) }
                        },
                    )
                    .collect()
            }
            other => other,
        }
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, '-' | '+' | '.')
}

fn spellings(value: &str) -> Vec<String> {
    let base64 = BASE64_STANDARD_NO_PAD.encode(value);
    if is_number(value) {
        return vec![base64];
    }
    let json = Value::from(value).to_string();
    let mut spellings = vec![
        value.into(),
        value.split_whitespace().collect::<Vec<_>>().join(" "),
        json.get(1..json.len() - 1).unwrap_or(value).into(),
        value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
        form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        utf8_percent_encode(value, URL_COMPONENT).collect(),
        base64,
    ];
    spellings.retain(|spelling| spelling.len() >= SHORTEST);
    spellings.sort();
    spellings.dedup();
    spellings
}

/// Where the number stands, in groups or not. A short one counts only on its own.
fn number_places<'a>(text: &'a str, number: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let digit_at =
        |at: Option<usize>| at.and_then(|at| text.as_bytes().get(at)).is_some_and(u8::is_ascii_digit);
    let long = number.len() >= 12;
    text.match_indices(number.get(..1).unwrap_or_default()).filter_map(move |(start, _)| {
        let mut rest = text.get(start..)?;
        for digit in number.chars() {
            let gap = rest.strip_prefix(is_separator).or(rest.strip_prefix("%20")).filter(|_| long);
            rest = gap.unwrap_or(rest).strip_prefix(digit)?;
        }
        let end = text.len() - rest.len();
        (long || !(digit_at(start.checked_sub(1)) || digit_at(Some(end)))).then_some(start..end)
    })
}
