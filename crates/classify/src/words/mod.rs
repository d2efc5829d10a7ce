//! Finds the senses of the words in a label or a name. The words themselves are data, in `words/`.

mod fold;
mod sense;

use std::sync::LazyLock;

use fold::{Style, fold, is_unspaced};
pub(crate) use sense::{Sense, Senses, senses};

const LABEL_LISTS: [&str; 7] = [
    include_str!("../../words/labels/germanic.txt"),
    include_str!("../../words/labels/romance.txt"),
    include_str!("../../words/labels/slavic.txt"),
    include_str!("../../words/labels/europe.txt"),
    include_str!("../../words/labels/west-asia-africa.txt"),
    include_str!("../../words/labels/south-asia.txt"),
    include_str!("../../words/labels/east-asia.txt"),
];
const ADDRESS_LIST: &str = include_str!("../../words/addresses.txt");
const FIELD_LIST: &str = include_str!("../../words/fields.txt");
const LOGIN_LIST: &str = include_str!("../../words/logins.txt");
const TOOL_LIST: &str = include_str!("../../words/tools.txt");
const RECEIPT_LIST: &str = include_str!("../../words/receipts.txt");
const OBSTACLE_LIST: &str = include_str!("../../words/obstacles.txt");

/// What people read, in any language.
pub(crate) static LABELS: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::new(&LABEL_LISTS, Style::Prose));
/// What programmers call operations.
pub(crate) static ADDRESSES: LazyLock<Lexicon> =
    LazyLock::new(|| Lexicon::new(&[ADDRESS_LIST], Style::Identifier));
/// What programmers call fields.
pub(crate) static FIELDS: LazyLock<Lexicon> =
    LazyLock::new(|| Lexicon::new(&[FIELD_LIST], Style::Identifier));
/// What they call those that prove who is signed in.
pub(crate) static LOGINS: LazyLock<Lexicon> =
    LazyLock::new(|| Lexicon::new(&[LOGIN_LIST], Style::Identifier));
/// What apps say of their tools.
pub(crate) static TOOLS: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::new(&[TOOL_LIST], Style::Identifier));
/// What a page says after a change.
pub(crate) static RECEIPTS: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::new(&[RECEIPT_LIST], Style::Prose));
/// What a page says when it wants a person.
pub(crate) static OBSTACLES: LazyLock<Lexicon> =
    LazyLock::new(|| Lexicon::new(&[OBSTACLE_LIST], Style::Prose));

/// Articles and prepositions that Arabic and Hebrew attach to the next word.
const CLITICS: [&str; 12] = ["ال", "وال", "بال", "لل", "و", "ل", "ب", "ה", "וה", "ו", "ל", "ב"];

/// What a text was found to say.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Words {
    pub senses: Senses,
    /// The senses of its first and of its last word.
    pub first: Senses,
    pub last: Senses,
    /// Entries matched.
    pub known: usize,
    /// Words that matched nothing, numbers aside.
    pub unknown: usize,
}

impl Words {
    pub fn count(&self) -> usize {
        self.known + self.unknown
    }
}

/// Sorted tables searched byte by byte, like a trie: quick to set up, and small.
pub(crate) struct Lexicon {
    style: Style,
    keys: String,
    /// Entries that match from the start of a word.
    initial: Vec<Entry>,
    /// Entries that match anywhere.
    inner: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    len: u16,
    reach: Reach,
    sense: Sense,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    WholeText,
    WholeWord,
    Stem,
}

/// The length of the longest entry at some place, and its senses.
type Match = (usize, Senses);

impl Lexicon {
    fn new(lists: &[&str], style: Style) -> Self {
        let mut lexicon = Self { style, keys: String::new(), initial: Vec::new(), inner: Vec::new() };
        for (sense, entries) in lists.iter().flat_map(|list| lines(list)) {
            if let Ok(sense) = sense.parse() {
                entries.split(',').for_each(|entry| lexicon.add(entry.trim(), sense));
            }
        }
        let Self { keys, initial, inner, .. } = &mut lexicon;
        for table in [initial, inner] {
            table.sort_unstable_by_key(|entry| entry.key(keys));
        }
        lexicon
    }

    fn add(&mut self, entry: &str, sense: Sense) {
        let mut key = String::new();
        fold(entry, self.style, &mut key);
        let anywhere = entry.starts_with('*') || key.starts_with(is_unspaced);
        let reach = match entry {
            _ if entry.starts_with('=') => Reach::WholeText,
            _ if anywhere || entry.ends_with('*') => Reach::Stem,
            _ => Reach::WholeWord,
        };
        let joined = key.contains(' ').then(|| key.replace(' ', ""));
        for key in [key].into_iter().chain(joined).filter(|key| !key.is_empty()) {
            let table = if anywhere { &mut self.inner } else { &mut self.initial };
            table.push(Entry { start: self.keys.len() as u32, len: key.len() as u16, reach, sense });
            self.keys.push_str(&key);
        }
    }

    pub fn senses(&self, text: &str) -> Senses {
        self.read(text).senses
    }

    pub fn read(&self, text: &str) -> Words {
        let mut folded = String::with_capacity(text.len().min(256) + 8);
        fold(text, self.style, &mut folded);
        let mut words = Words::default();
        let mut rest = folded.as_str();
        while !rest.is_empty() {
            let (taken, senses) = self.next_word(rest, rest.len() == folded.len());
            if !senses.is_empty() || !rest.starts_with(|c: char| c.is_ascii_digit()) {
                words.first = if words.count() == 0 { senses } else { words.first };
                words.last = senses;
                words.senses |= senses;
                *(if senses.is_empty() { &mut words.unknown } else { &mut words.known }) += 1;
            }
            rest = rest.get(taken..).unwrap_or_default().trim_start();
        }
        words
    }

    /// How far the word or phrase that starts `text` reaches, and what it means.
    fn next_word(&self, text: &str, opens: bool) -> Match {
        let behind_clitic = || {
            CLITICS.iter().filter(|_| !text.starts_with(|c: char| c.is_ascii())).find_map(|clitic| {
                let (len, senses) = self.longest(&self.initial, text.strip_prefix(clitic)?, false)?;
                Some((clitic.len() + len, senses))
            })
        };
        let at_start = self.longest(&self.initial, text, opens).or_else(behind_clitic);
        let inner = self.longest(&self.inner, text, false);
        if let Some((len, senses)) = [inner, at_start].into_iter().flatten().max_by_key(|(len, _)| *len) {
            let (matched, rest) = text.split_at_checked(len).unwrap_or((text, ""));
            let ending = rest.find(|c| c == ' ' || is_unspaced(c)).unwrap_or(rest.len());
            return (if matched.ends_with(is_unspaced) { len } else { len + ending }, senses);
        }
        let word = text.split(' ').next().unwrap_or(text);
        let mut places = word.char_indices().skip(1).map(|(at, _)| at);
        let known_from = places
            .find(|at| text.get(*at..).is_some_and(|rest| self.longest(&self.inner, rest, false).is_some()));
        (known_from.unwrap_or(word.len()), Senses::NONE)
    }

    fn longest(&self, mut table: &[Entry], text: &str, opens: bool) -> Option<Match> {
        let mut longest = None;
        for (at, byte) in text.bytes().enumerate() {
            let byte_at = |entry: &Entry| entry.key(&self.keys).get(at).copied();
            table = table.split_at(table.partition_point(|entry| byte_at(entry) < Some(byte))).1;
            table = table.split_at(table.partition_point(|entry| byte_at(entry) == Some(byte))).0;
            if table.is_empty() {
                break;
            }
            let len = at + 1;
            let fits = |entry: &&Entry| match (entry.reach, text.get(len..)) {
                (Reach::Stem, _) => true,
                (Reach::WholeText, rest) => opens && rest == Some(""),
                (Reach::WholeWord, rest) => {
                    rest.and_then(|rest| rest.chars().next()).is_none_or(|c| c == ' ' || is_unspaced(c))
                }
            };
            let ending_here = table.iter().take_while(|entry| usize::from(entry.len) == len);
            let senses: Senses = ending_here.filter(fits).map(|entry| entry.sense.into()).collect();
            if !senses.is_empty() {
                longest = Some((len, senses));
            }
        }
        longest
    }
}

impl Entry {
    fn key<'k>(&self, keys: &'k str) -> &'k [u8] {
        let start = self.start as usize;
        keys.as_bytes().get(start..start + usize::from(self.len)).unwrap_or_default()
    }
}

fn lines(list: &str) -> impl Iterator<Item = (&str, &str)> {
    let holds_words = |line: &&str| !line.is_empty() && !line.starts_with(['#', '[']);
    list.lines().filter(holds_words).map(|line| line.split_once(':').unwrap_or((line, "")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_lists_names_a_sense() {
        for (sense, entries) in LABEL_LISTS
            .into_iter()
            .chain([ADDRESS_LIST, FIELD_LIST, LOGIN_LIST, TOOL_LIST, RECEIPT_LIST, OBSTACLE_LIST])
            .flat_map(lines)
        {
            assert!(sense.parse::<Sense>().is_ok() && !entries.is_empty(), "{sense}");
        }
    }

    #[test]
    fn no_language_turns_anothers_word_for_buying_into_something_harmless() {
        let harmless =
            senses!(Cancel | Delete | Edit | Look | Search | Preview | Basket | Partial | Draft | Consent);
        let buys = |(sense, _): &(&str, &str)| {
            ["buy", "pay", "donate", "bid", "deal", "payment", "finish"].contains(sense)
        };
        let entries =
            LABEL_LISTS.into_iter().flat_map(lines).filter(buys).flat_map(|(_, entries)| entries.split(','));
        let clashes: Vec<_> = entries.filter(|entry| LABELS.senses(entry).has(harmless)).collect();
        assert!(clashes.is_empty(), "{clashes:?}");
    }
}
