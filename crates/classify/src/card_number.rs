//! Finds payment card numbers, and tells them from other long numbers.

use std::{borrow::Cow, ops::Range};

use crate::{
    Control,
    words::{FIELDS, LABELS, Sense, Senses},
};

pub(crate) const SHORTEST: usize = 14;
const LONGEST: usize = 19;

/// Whether typing `text` into `control` would enter a payment card number, alone or with `earlier` pieces.
pub fn types_card_number(text: &str, earlier: &[String], control: &Control) -> bool {
    if !text.chars().any(|c| digit(c).is_some()) {
        return false;
    }
    let own = control.fields.iter().filter(|field| !field.label.is_empty() && field.label == control.name);
    let names =
        own.flat_map(|field| [&field.name, &field.autocomplete]).chain([&control.name, &control.hints]);
    let senses: Senses = names.map(|name| LABELS.senses(name) | FIELDS.senses(name)).collect();
    let is_for_other_number = senses.has(Sense::OtherNumber);
    // A form's expiry and security code fields are often labelled "credit card" too.
    let is_for_card_number =
        senses.has(Sense::Card) && !is_for_other_number && !senses.has(Sense::CardDetail);
    let pieces = earlier.iter().rev().take(4 * LONGEST).filter_map(|text| piece(text));
    is_for_card_number
        || !find(text).is_empty()
        || !is_for_other_number && piece(text).is_some_and(|last| completed(last, pieces).is_some())
}

/// Replaces all but the last four digits of each card number.
pub fn mask_card_numbers(text: &str) -> Cow<'_, str> {
    let found = find(text);
    if found.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for Number { place, digits } in found {
        masked.push_str(text.get(done..place.start).unwrap_or_default());
        masked.push_str("•••• ");
        masked.push_str(digits.get(digits.len() - 4..).unwrap_or_default());
        done = place.end;
    }
    masked.push_str(text.get(done..).unwrap_or_default());
    Cow::Owned(masked)
}

/// Digits in a text, and where they stand.
struct Number {
    place: Range<usize>,
    digits: String,
}

/// The ASCII form of a decimal digit in any common script.
pub(crate) fn digit(c: char) -> Option<char> {
    const ZEROS: [u32; 17] = [
        0x660, 0x6F0, 0x966, 0x9E6, 0xA66, 0xAE6, 0xB66, 0xBE6, 0xC66, 0xCE6, 0xD66, 0xE50, 0xED0, 0xF20,
        0x1040, 0x17E0, 0xFF10,
    ];
    if c.is_ascii() {
        return c.is_ascii_digit().then_some(c);
    }
    ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10))
}

fn separates(c: char) -> bool {
    c.is_whitespace() || matches!(c, '-' | '.' | '_' | '/' | ',' | '‐'..='―') || crate::reveal::is_unseen(c)
}

/// The card numbers in a text, in order.
fn find(text: &str) -> Vec<Number> {
    let mut found = Vec::new();
    if text.chars().filter_map(digit).nth(SHORTEST - 1).is_none() {
        return found;
    }
    let mut run: Vec<Number> = Vec::new();
    let mut gap = 0;
    for (at, c) in text.char_indices().chain([(text.len(), 'x')]) {
        match (digit(c), run.last_mut()) {
            (Some(digit), Some(group)) if gap == 0 => {
                group.digits.push(digit);
                group.place.end = at + c.len_utf8();
            }
            (Some(digit), _) => {
                // A table of figures would otherwise be held whole.
                if run.len() == 4096 {
                    find_in_run(text, &std::mem::take(&mut run), &mut found);
                }
                run.push(Number { place: at..at + c.len_utf8(), digits: digit.into() });
                gap = 0;
            }
            (None, None) => {}
            (None, Some(_)) if separates(c) && gap < 3 => gap += 1,
            (None, Some(_)) => {
                find_in_run(text, &run, &mut found);
                run.clear();
            }
        }
    }
    found
}

/// Looks among groups of digits that only separators divide.
fn find_in_run(text: &str, run: &[Number], found: &mut Vec<Number>) {
    if run.iter().map(|group| group.digits.len()).sum::<usize>() < SHORTEST {
        return;
    }
    let mut rest = run;
    let mut previous = 0;
    while let Some(first) = rest.first() {
        // Amid groups like its own, such as those of a tracking number, a match would be chance.
        let stands_out = previous != first.digits.len() || previous > 8;
        let mut digits = String::new();
        let last = rest.iter().take(if stands_out { LONGEST } else { 0 }).position(|group| {
            digits.push_str(group.digits.get(..LONGEST + 1).unwrap_or(&group.digits));
            is_card_number(&digits)
        });
        let place = last.and_then(|last| rest.get(last)).map(|last| first.place.start..last.place.end);
        let taken = match place.filter(|place| !is_other_number(text, place, digits.len())) {
            Some(place) => {
                found.push(Number { place, digits });
                previous = 0;
                last.unwrap_or_default() + 1
            }
            None => {
                previous = first.digits.len();
                1
            }
        };
        rest = rest.get(taken..).unwrap_or_default();
    }
}

/// A phone number with its country code, or a stretch of an IBAN.
fn is_other_number(text: &str, place: &Range<usize>, digits: usize) -> bool {
    let before = text.get(..place.start).unwrap_or_default();
    let nearby = before.char_indices().rev().take(24);
    before.ends_with('+') && digits <= 15
        || nearby
            .filter_map(|(at, _)| Some((at, iban_length(text.get(at..)?)?)))
            .any(|(at, length)| at + length >= place.end)
}

/// The length in bytes of the IBAN that a text starts with.
pub(crate) fn iban_length(text: &str) -> Option<usize> {
    let [a, b, c, d, ..] = *text.as_bytes() else { return None };
    if !(a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && c.is_ascii_digit() && d.is_ascii_digit()) {
        return None;
    }
    let push = |rest: u32, byte: u8| {
        let value = char::from(byte).to_digit(36).unwrap_or_default();
        (rest * if value > 9 { 100 } else { 10 } + value) % 97
    };
    let account = text.bytes().enumerate().skip(4).take(40).filter(|(_, byte)| *byte != b' ');
    let mut rest = 0;
    let mut length = None;
    for (count, (at, byte)) in account.take_while(|(_, byte)| byte.is_ascii_alphanumeric()).enumerate() {
        rest = push(rest, byte);
        let ends = text.as_bytes().get(at + 1).is_none_or(|next| !next.is_ascii_alphanumeric());
        if ends && (10..30).contains(&count) && [a, b, c, d].into_iter().fold(rest, push) == 1 {
            length = Some(at + 1);
        }
    }
    length
}

/// The digits of a text that holds nothing else but separators.
fn piece(text: &str) -> Option<String> {
    let digits: String =
        text.chars().filter(|c| !separates(*c)).take(40).map(digit).collect::<Option<_>>()?;
    (1..=LONGEST).contains(&digits.len()).then_some(digits)
}

/// The card number that `digits` ends and the pieces before it began, with how many of those it took.
fn completed(mut digits: String, latest_first: impl Iterator<Item = String>) -> Option<(String, usize)> {
    let taken = latest_first.take(LONGEST).position(|piece| {
        digits.insert_str(0, &piece);
        is_card_number(&digits)
    })?;
    Some((digits, taken + 1))
}

/// A card number, and the values that hold it.
pub(crate) struct Spread {
    pub digits: String,
    pub values: Range<usize>,
}

/// The card numbers in a request's values, whole or in groups over neighbouring ones.
pub(crate) fn among<'v>(values: impl Iterator<Item = &'v str>) -> Vec<Spread> {
    let mut found = Vec::new();
    let mut groups: Vec<String> = Vec::new();
    for (at, value) in values.enumerate() {
        found.extend(
            find(value).into_iter().map(|number| Spread { digits: number.digits, values: at..at + 1 }),
        );
        let Some(group) = piece(value).filter(|group| (3..=8).contains(&group.len())) else {
            groups.clear();
            continue;
        };
        if let Some((digits, taken)) = completed(group.clone(), groups.iter().rev().take(4).cloned()) {
            found.push(Spread { digits, values: at - taken..at + 1 });
        }
        groups.push(group);
    }
    found
}

/// A length that its network issues, and a sound check digit.
fn is_card_number(digits: &str) -> bool {
    let issuer: u32 = digits.get(..4).and_then(|start| start.parse().ok()).unwrap_or_default();
    let issued = match digits.len() {
        14 => matches!(issuer, 3000..=3059 | 3600..=3699 | 3800..=3999),
        15 => matches!(issuer, 3400..=3499 | 3700..=3799),
        16 => matches!(issuer, 2200..=2720 | 3000..=3099 | 3500..=3699 | 3800..=6999 | 8100..=8299 | 9792),
        18 | 19 => {
            matches!(issuer, 5018 | 5020 | 5038 | 5893 | 6011 | 6200..=6399 | 6700..=6799)
                || digits.len() == 19 && matches!(issuer, 4000..=4999)
        }
        _ => false,
    };
    let weigh = |(place, byte): (usize, u8)| {
        let value = u32::from(byte - b'0') << (place % 2);
        value / 10 + value % 10
    };
    issued && digits.bytes().rev().enumerate().map(weigh).sum::<u32>() % 10 == 0
}
