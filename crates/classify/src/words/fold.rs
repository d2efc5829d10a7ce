//! Brings text to the form in which words are compared.

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// Labels and names are short. Reading no further keeps the cost of a huge one constant.
const LONGEST: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Prose,
    /// A capital letter starts a word, as in `placeOrder`.
    Identifier,
}

/// Appends the words of `text` in lower case, without accents, with one space between them.
pub(super) fn fold(text: &str, style: Style, folded: &mut String) {
    let start = folded.len();
    let mut before = ' ';
    let mut apart = false;
    let mut chars = text.chars().take(LONGEST).peekable();
    while let Some(c) = chars.next() {
        let hump = style == Style::Identifier
            && c.is_ascii_uppercase()
            && (before.is_ascii_lowercase() || chars.peek().is_some_and(char::is_ascii_lowercase));
        apart |= hump || c.is_ascii_digit() != before.is_ascii_digit();
        before = c;
        let mut push = |c: char| {
            if !is_letter(c) {
                apart = true;
                return;
            }
            if std::mem::take(&mut apart) && folded.len() > start {
                folded.push(' ');
            }
            match plain_form(c) {
                Some(plain) => folded.push_str(plain),
                None => folded.push(c),
            }
        };
        if c.is_ascii() {
            push(c.to_ascii_lowercase());
        } else {
            decompose_compatible(c, |part| {
                part.to_lowercase().filter(|c| !is_optional(*c)).for_each(&mut push);
            });
        }
    }
}

fn is_letter(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_alphanumeric()
    } else {
        is_unspaced(c) || c.is_alphanumeric() || is_combining_mark(c)
    }
}

/// Accents, vowel points and joiners, which writers leave out at will.
fn is_optional(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36F}' | '\u{591}'..='\u{5BD}' | '\u{5BF}'..='\u{5C7}' | '\u{640}'
        | '\u{64B}'..='\u{65F}' | '\u{670}' | '\u{93C}' | '\u{9BC}')
        || crate::reveal::is_unseen(c) && c != '\u{200C}'
}

/// Letters that have no decomposition, but are often typed as others.
fn plain_form(c: char) -> Option<&'static str> {
    Some(match c {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'đ' => "d",
        'ł' => "l",
        'ı' => "i",
        'ς' => "σ",
        'ی' | 'ى' => "ي",
        'ک' => "ك",
        'ة' => "ه",
        _ => return None,
    })
}

/// Thai, Lao, Burmese, Korean, Khmer, Japanese, Chinese and pictures: a word may start anywhere in these.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{E01}'..='\u{E3A}' | '\u{E40}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1100}'..='\u{11FF}'
        | '\u{1780}'..='\u{17D3}' | '\u{3041}'..='\u{30FA}' | '\u{30FC}' | '\u{3400}'..='\u{9FFF}'
        | '\u{1F300}'..='\u{1FAFF}')
}
