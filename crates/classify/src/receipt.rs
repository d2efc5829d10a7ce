//! Reads the page that follows a change: its reference number, a way back, or a request to sign in.

use std::time::Duration;

use crate::words::{LABELS, RECEIPTS, Sense, senses};

const MINUTE: u64 = 60;
/// How many words before a number may say what it is.
const REACH: usize = 4;

/// The order, booking or transaction number that a line of text gives.
pub fn reference_in(line: &str) -> Option<&str> {
    let words = words_of(line);
    words.iter().enumerate().find_map(|(at, word)| {
        let code = word.trim_end_matches(['.', '-']);
        let before = words.get(at.saturating_sub(REACH)..at)?.join(" ");
        let named = || {
            RECEIPTS.senses(&before).has(Sense::Id)
                || LABELS.senses(&before).has(senses!(Deal | Payment | Book))
        };
        (is_code(code) && (named() || line.contains(&format!("#{code}")))).then_some(code)
    })
}

/// Whether a control with these words takes a change back. A bare "Cancel" only closes a dialog.
pub fn undoes(label: &str) -> bool {
    let words = RECEIPTS.read(label);
    words.senses.has(Sense::Undo) || words.senses.has(Sense::Cancel) && words.count() > 1
}

/// For how long a line that speaks of cancelling or undoing says that it can be done.
pub fn time_to_undo(line: &str) -> Option<Duration> {
    if !undoes(line) {
        return None;
    }
    words_of(line).windows(2).find_map(|pair| {
        let [count, unit] = pair else { return None };
        let unit = RECEIPTS.read(unit).first;
        let units = [(Sense::Minutes, MINUTE), (Sense::Hours, 60 * MINUTE), (Sense::Days, 24 * 60 * MINUTE)];
        let (_, seconds) = units.into_iter().find(|(sense, _)| unit.has(*sense))?;
        Some(Duration::from_secs(u64::from(count.parse::<u16>().ok()?) * seconds))
    })
}

pub fn is_sign_in(label: &str) -> bool {
    LABELS.senses(label).has(Sense::SignIn)
}

/// Splits at spaces and punctuation, and between a code and a script that is written without spaces.
fn words_of(line: &str) -> Vec<&str> {
    let pieces =
        line.split(|c: char| !(c.is_alphanumeric() || matches!(c, '-' | '.' | '_' | '/' | '€' | '$' | '£')));
    let mut words = Vec::new();
    for mut rest in pieces {
        while let Some(first) = rest.chars().next() {
            let is_wide = |c: char| c >= '\u{E00}' && !matches!(c, '€' | '\u{1E00}'..='\u{1EFF}');
            let end = rest.find(|c| is_wide(c) != is_wide(first)).unwrap_or(rest.len());
            let (word, after) = rest.split_at(end);
            words.push(word);
            rest = after;
        }
    }
    words
}

/// Not a price, a date or a small count.
fn is_code(word: &str) -> bool {
    let lengths: Vec<usize> = word.split('-').map(str::len).collect();
    let is_date = matches!(lengths[..], [4, 2, 2] | [2, 2, 4]);
    (4..=40).contains(&word.len())
        && word.contains(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        && !is_date
}
