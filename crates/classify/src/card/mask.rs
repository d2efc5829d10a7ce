//! Keeps passwords and card numbers off the card.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::{evidence::Evidence, mask_card_numbers, words::Sense};

pub(super) const HIDDEN: &str = "••••••••";
/// Secrets are looked for inside other values too, and this bounds that work.
const MOST_SECRETS: usize = 16;

pub(super) struct Mask<'e> {
    evidence: &'e Evidence<'e>,
    secrets: Vec<&'e str>,
    /// For each entry, whether all of its value is hidden.
    hidden: Vec<bool>,
    has_card_number: bool,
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
        Self { evidence, secrets, hidden, has_card_number }
    }

    /// Whether the bytes as sent hold something to hide, in whatever encoding.
    pub fn hides_any(&self) -> bool {
        self.has_card_number || !self.secrets.is_empty() || self.hidden.contains(&true)
    }

    /// The value of each entry, fit to be shown.
    pub fn values(&self) -> impl Iterator<Item = Cow<'e, str>> {
        let entries = self.evidence.content.entries.iter().zip(&self.hidden);
        entries.map(|(entry, hidden)| if *hidden { HIDDEN.into() } else { self.text(&entry.value) })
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
