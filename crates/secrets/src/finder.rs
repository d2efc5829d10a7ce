//! Finds every spelling of every secret, in one pass over each layer of a text.

use std::{collections::BTreeMap, ops::Range};

use aho_corasick::AhoCorasick;

use crate::{
    escapes::layers,
    spellings::{Extent, LONG_NUMBER, Spelling, is_number, spellings},
};

/// Only this much of each spelling is indexed, which keeps the index small. The rest is compared on a hit.
const HEAD: usize = 8;
const LONGEST_NUMBER: usize = 32;

pub(crate) struct Finder {
    heads: AhoCorasick,
    /// For each head, the spellings that begin with it and the position of their secret.
    spellings: Vec<Vec<(Spelling, usize)>>,
    long_numbers: Vec<(String, usize)>,
}

pub(crate) struct Found {
    pub secret: usize,
    pub place: Range<usize>,
}

impl Finder {
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let (mut by_head, mut long_numbers) = (BTreeMap::<Vec<u8>, Vec<_>>::new(), Vec::new());
        for (secret, value) in values.enumerate() {
            for spelling in spellings(value) {
                let head = spelling.bytes.iter().take(HEAD).copied().collect();
                by_head.entry(head).or_default().push((spelling, secret));
            }
            if is_number(value) && (LONG_NUMBER..=LONGEST_NUMBER).contains(&value.len()) {
                long_numbers.push((value.into(), secret));
            }
        }
        // INVARIANT: building fails only past two billion states, and a secret adds a few hundred.
        #[allow(clippy::expect_used)]
        let heads = AhoCorasick::new(by_head.keys()).expect("the index is small");
        Self { heads, spellings: by_head.into_values().collect(), long_numbers }
    }

    /// The places may overlap, and are in no order.
    pub fn find(&self, bytes: &[u8]) -> Vec<Found> {
        let mut found = Vec::new();
        for layer in layers(bytes).iter().rev() {
            self.find_as_is(&layer.bytes, &mut found);
            found.iter_mut().for_each(|found| found.place = layer.above(found.place.clone()));
        }
        self.find_as_is(bytes, &mut found);
        found
    }

    fn find_as_is(&self, bytes: &[u8], found: &mut Vec<Found>) {
        for head in self.heads.find_overlapping_iter(bytes) {
            for (spelling, secret) in self.spellings.get(head.pattern().as_usize()).into_iter().flatten() {
                let place = place_of(spelling, bytes, head.start());
                found.extend(place.map(|place| Found { secret: *secret, place }));
            }
        }
        for (number, secret) in &self.long_numbers {
            found.extend(in_groups(number.as_bytes(), bytes).map(|place| Found { secret: *secret, place }));
        }
    }
}

/// Only a whole secret counts. If a part did, a page could find the rest one character at a time, by seeing
/// which of its guesses are masked or refused.
fn place_of(spelling: &Spelling, bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let end = start + spelling.bytes.len();
    if bytes.get(start..end)? != spelling.bytes {
        return None;
    }
    let neighbours = [start.checked_sub(1).and_then(|at| bytes.get(at)), bytes.get(end)];
    match spelling.extent {
        Extent::Word if neighbours.into_iter().flatten().any(u8::is_ascii_alphanumeric) => None,
        Extent::Number if neighbours.into_iter().flatten().any(u8::is_ascii_digit) => None,
        Extent::Base64 => {
            let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
            let [before, after] = neighbours.map(|byte| usize::from(byte.is_some_and(is_digit)));
            Some(start - before..end + after)
        }
        _ => Some(start..end),
    }
}

/// Where the digits stand, with or without a separator between any two.
fn in_groups<'a>(number: &'a [u8], bytes: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    const SEPARATORS: [&str; 8] = [" | ", " ", "-", "+", ".", "\u{a0}", "\u{2009}", "\u{202f}"];
    memchr::memchr_iter(number.first().copied().unwrap_or_default(), bytes).filter_map(move |start| {
        let mut rest = bytes.get(start..)?;
        for digit in number {
            let gap = SEPARATORS.iter().find_map(|separator| rest.strip_prefix(separator.as_bytes()));
            rest = gap.unwrap_or(rest).strip_prefix(&[*digit])?;
        }
        Some(start..bytes.len() - rest.len())
    })
}
