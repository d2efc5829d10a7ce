//! Shows text and host names for what they are.

use std::{borrow::Cow, fmt::Write};

use unicode_security::{RestrictionLevel, RestrictionLevelDetection, skeleton};

/// Spells out direction overrides and invisible and control characters, as in `⟨U+202E⟩`.
///
/// Line breaks, tabs, emoji sequences and the joiners that some scripts are written with stay as they are.
pub fn reveal(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unseen) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 16);
    let mut before = ' ';
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let flag = REGIONAL_FLAGS.iter().find(|flag| rest.starts_with(**flag));
        let (taken, after) = rest.split_at(flag.map_or(c.len_utf8(), |flag| flag.len()));
        if is_unseen(c) && !belongs(before, c, after.chars().next().unwrap_or(' ')) {
            let _ = write!(shown, "⟨U+{:04X}⟩", u32::from(c));
        } else {
            shown.push_str(taken);
        }
        (before, rest) = (c, after);
    }
    Cow::Owned(shown)
}

/// The only emoji spelled with tag characters, which otherwise carry hidden text.
const REGIONAL_FLAGS: [&str; 3] = [
    "🏴\u{E0067}\u{E0062}\u{E0065}\u{E006E}\u{E0067}\u{E007F}",
    "🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}",
    "🏴\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}",
];

pub(crate) fn is_unseen(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{2800}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}'
            | '\u{FFA0}' | '\u{FFF0}'..='\u{FFFB}' | '\u{1BCA0}'..='\u{1BCA3}' | '\u{1D173}'..='\u{1D17A}'
            | '\u{E0000}'..='\u{E0FFF}')
}

/// Whether an unseen character does its ordinary job between these two.
fn belongs(before: char, c: char, after: char) -> bool {
    let joins = |c| matches!(c, '\u{620}'..='\u{DFF}' | '\u{1000}'..='\u{109F}' | '\u{1820}'..='\u{18AF}');
    let unspaced = |c| matches!(c, '\u{E00}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}');
    let pictured = |c| {
        matches!(c, '©' | '®' | '‼' | '⁉' | '\u{2100}'..='\u{27FF}' | '\u{2900}'..='\u{2BFF}'
            | '\u{1F000}'..='\u{1FAFF}')
    };
    match c {
        '\r' => after == '\n',
        '\u{200B}' => unspaced(before) && unspaced(after),
        '\u{200C}' => joins(before),
        '\u{200D}' => joins(before) || (pictured(before) || before == '\u{FE0F}') && pictured(after),
        '\u{FE0E}' | '\u{FE0F}' => pictured(before) || after == '\u{20E3}',
        _ => false,
    }
}

/// The Unicode form of a punycode host that mixes scripts or could be taken for an ASCII name.
pub fn looks_alike(host: &str) -> Option<String> {
    let (unicode, _) = idna::domain_to_unicode(host);
    let deceives = |label: &str| {
        let letters: String = label.chars().filter(|c| *c != '-').collect();
        !letters.is_ascii()
            && (!letters.as_str().check_restriction_level(RestrictionLevel::HighlyRestrictive)
                || skeleton(&letters).all(|c| c.is_ascii() || c == '\u{323}'))
    };
    // A top-level domain cannot be registered at will, and some real ones resemble ASCII.
    let registered = unicode.rsplit_once('.').map_or(unicode.as_str(), |(name, _)| name);
    registered.split('.').any(deceives).then_some(unicode)
}
