//! Keeps passwords and card numbers off the card.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::{content::Entry, evidence::Evidence, mask_card_numbers, words::Sense};

pub(crate) const HIDDEN: &str = "••••••••";
/// Secrets are looked for inside other values too, and this bounds that work.
const MOST_SECRETS: usize = 16;

pub(super) struct Mask<'e> {
    secrets: Vec<&'e str>,
    values: Vec<Cow<'e, str>>,
    hides_any: bool,
}

impl<'e> Mask<'e> {
    pub fn of(evidence: &'e Evidence) -> Self {
        let entries = &evidence.content.entries;
        let mut hidden: Vec<_> = entries.iter().map(|entry| evidence.is_secret(entry)).collect();
        let in_page = evidence.page_fields().iter().filter(|field| field.kind == "password");
        let sent = entries.iter().zip(&hidden).filter(|(_, hidden)| **hidden).map(|(entry, _)| &entry.value);
        let values = in_page.map(|field| &field.value).chain(sent).map(String::as_str);
        let secrets = values.filter(|secret| secret.len() >= 4).take(MOST_SECRETS).collect();
        let mut has_card_number = false;
        for number in evidence.card_numbers() {
            has_card_number = true;
            if number.values.len() > 1 {
                hidden.get_mut(number.values).unwrap_or_default().fill(true);
            }
        }
        // A card field is masked even if what it holds is mistyped.
        for (entry, hidden) in entries.iter().zip(&mut hidden) {
            *hidden |= entry.lineage().has(Sense::Card)
                && entry.value.bytes().filter(u8::is_ascii_digit).count() >= 12
                && matches!(mask_card_numbers(&entry.value), Cow::Borrowed(_));
        }
        let mut mask =
            Self { secrets, values: Vec::new(), hides_any: has_card_number || hidden.contains(&true) };
        mask.hides_any |= !mask.secrets.is_empty();
        let shown = |(entry, hidden): (&'e Entry, bool)| match (hidden, mask.hides_any) {
            (true, _) => HIDDEN.into(),
            (_, true) => mask.text(&entry.value),
            _ => entry.value.as_str().into(),
        };
        mask.values = entries.iter().zip(hidden).map(shown).collect();
        mask
    }

    /// Whether the bytes as sent hold something to hide, in whatever encoding.
    pub fn hides_any(&self) -> bool {
        self.hides_any
    }

    /// The value of each entry, fit to be shown.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|value| &**value)
    }

    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for secret in &self.secrets {
            if text.contains(secret) {
                text = text.replace(secret, HIDDEN).into();
            } else if text.contains('%')
                && percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().contains(secret)
            {
                text = HIDDEN.into();
            }
        }
        match mask_card_numbers(&text) {
            Cow::Owned(masked) => masked.into(),
            Cow::Borrowed(_) => text,
        }
    }
}
