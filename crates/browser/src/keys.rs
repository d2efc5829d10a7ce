//! Keys by their Playwright names, as events of a US keyboard.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use unicode_segmentation::UnicodeSegmentation;
use utoipa::ToSchema;

use crate::error::{BrowserError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Modifier {
    Alt,
    #[serde(alias = "ControlOrMeta")]
    Control,
    Meta,
    Shift,
}

impl Modifier {
    fn parse(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "alt" => Some(Self::Alt),
            "control" | "ctrl" | "controlormeta" => Some(Self::Control),
            "meta" | "cmd" => Some(Self::Meta),
            "shift" => Some(Self::Shift),
            _ => None,
        }
    }

    pub(crate) fn bits(held: &[Self]) -> u8 {
        held.iter().fold(0, |bits, modifier| bits | 1 << *modifier as u8)
    }
}

/// Of one character. The longest emoji has ten.
const MOST_PARTS: usize = 16;

/// Name, code and virtual key code.
const NAMED: [(&str, &str, u32); 20] = [
    ("Backspace", "Backspace", 8),
    ("Tab", "Tab", 9),
    ("Enter", "Enter", 13),
    ("Shift", "ShiftLeft", 16),
    ("Control", "ControlLeft", 17),
    ("Alt", "AltLeft", 18),
    ("CapsLock", "CapsLock", 20),
    ("Escape", "Escape", 27),
    ("PageUp", "PageUp", 33),
    ("PageDown", "PageDown", 34),
    ("End", "End", 35),
    ("Home", "Home", 36),
    ("ArrowLeft", "ArrowLeft", 37),
    ("ArrowUp", "ArrowUp", 38),
    ("ArrowRight", "ArrowRight", 39),
    ("ArrowDown", "ArrowDown", 40),
    ("Insert", "Insert", 45),
    ("Delete", "Delete", 46),
    ("Meta", "MetaLeft", 91),
    ("ContextMenu", "ContextMenu", 93),
];

/// The character without and with Shift, code and virtual key code.
const SIGNS: [(char, char, &str, u32); 12] = [
    (' ', ' ', "Space", 32),
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];

/// The keys that type a character, in the shape of [`SIGNS`].
fn printing() -> impl Iterator<Item = (char, char, String, u32)> {
    let letters =
        ('a'..='z').zip('A'..='Z').map(|(plain, big)| (plain, big, format!("Key{big}"), big.into()));
    let digits = ('0'..='9').zip(")!@#$%^&*(".chars());
    let digits = digits.map(|(digit, sign)| (digit, sign, format!("Digit{digit}"), digit.into()));
    letters
        .chain(digits)
        .chain(SIGNS.map(|(plain, shifted, code, number)| (plain, shifted, code.into(), number)))
}

pub(crate) struct Key {
    name: String,
    code: String,
    number: u32,
    held: Vec<Modifier>,
}

pub(crate) type Command = (&'static str, Value);

impl Key {
    /// A key with its modifiers, such as `Control+Shift+a`.
    pub fn parse(chord: &str) -> Result<Self> {
        let (mut rest, mut held) = (chord, Vec::new());
        while let Some((modifier, key)) =
            rest.split_once('+').and_then(|(name, key)| Some((Modifier::parse(name)?, key)))
        {
            held.push(modifier);
            rest = key;
        }
        Self::named(rest, held).ok_or_else(|| BrowserError::UnknownKey(chord.chars().take(100).collect()))
    }

    /// One key, or one for each part of a character such as a letter with marks or a joined emoji.
    pub fn strokes(chord: &str) -> Result<Vec<Self>> {
        if is_composed(chord) {
            return Ok(chord.chars().map(|part| Self::typing(part, Vec::new())).collect());
        }
        Ok(vec![Self::parse(chord)?])
    }

    pub fn named(name: &str, held: Vec<Modifier>) -> Option<Self> {
        let mut characters = name.chars();
        if let (Some(character), None) = (characters.next(), characters.next()) {
            return Some(Self::typing(character, held));
        }
        if let Some((plain, ..)) = printing().find(|(_, _, code, _)| code.eq_ignore_ascii_case(name)) {
            return Some(Self::typing(plain, held));
        }
        if let Some(row @ 1..=12) = name.strip_prefix('F').and_then(|digits| digits.parse().ok()) {
            return Some(Self { name: name.into(), code: name.into(), number: 111 + row, held });
        }
        let name = match name {
            "Return" | "NumpadEnter" => "Enter",
            "Esc" => "Escape",
            other => other,
        };
        let (name, code, number) =
            NAMED.iter().find(|(known, code, _)| known.eq_ignore_ascii_case(name) || *code == name)?;
        Some(Self { name: (*name).into(), code: (*code).into(), number: *number, held })
    }

    pub fn typing(character: char, mut held: Vec<Modifier>) -> Self {
        if matches!(character, '\n' | '\r') {
            return Self { name: "Enter".into(), code: "Enter".into(), number: 13, held };
        }
        let Some((plain, shifted, code, number)) =
            printing().find(|key| key.0 == character || key.1 == character)
        else {
            return Self { name: character.into(), code: String::new(), number: 0, held };
        };
        if character != plain && held.is_empty() {
            held.push(Modifier::Shift);
        }
        let name = if held.contains(&Modifier::Shift) { shifted } else { character };
        Self { name: name.into(), code, number, held }
    }

    pub fn is_enter(&self) -> bool {
        self.name == "Enter"
    }

    /// Whether it is an arrow, a page key, Home or End.
    pub fn moves(&self) -> bool {
        (33..=40).contains(&self.number)
    }

    /// Whether it only scrolls when no control has the focus.
    pub fn scrolls(&self) -> bool {
        self.held.is_empty() && self.moves()
    }

    fn event(&self, kind: &str, text: &str) -> Command {
        let event = json!({
            "type": kind,
            "key": self.name,
            "code": self.code,
            "windowsVirtualKeyCode": self.number,
            "modifiers": Modifier::bits(&self.held),
            "text": text,
        });
        ("Input.dispatchKeyEvent", event)
    }

    pub fn down(&self) -> Command {
        match self.name.as_str() {
            _ if self.held.iter().any(|modifier| *modifier != Modifier::Shift) => {
                self.event("rawKeyDown", "")
            }
            "Enter" => self.event("keyDown", "\r"),
            name if name.chars().count() == 1 => self.event("keyDown", name),
            _ => self.event("rawKeyDown", ""),
        }
    }

    pub fn up(&self) -> Command {
        self.event("keyUp", "")
    }

    /// The whole stroke, with its modifiers going down before it and up after it.
    pub fn press(&self) -> Vec<Command> {
        let modifier = |held: &Modifier, others: Vec<Modifier>| Self::named(&format!("{held:?}"), others);
        let down = self.held.iter().filter_map(|held| Some(modifier(held, self.held.clone())?.down()));
        let up = self.held.iter().filter_map(|held| Some(modifier(held, Vec::new())?.up()));
        down.chain([self.down(), self.up()]).chain(up).collect()
    }
}

/// The character that pressing a key such as `a`, `Shift+7` or `Digit4` would give a page.
pub fn character_of(chord: &str) -> Option<String> {
    // With Control held nothing is entered, but the page still sees which key it was.
    let names = Key::strokes(chord).ok()?.into_iter().map(|key| key.name);
    names.map(|name| Some(name).filter(|name| name.chars().count() == 1)).collect()
}

fn is_composed(text: &str) -> bool {
    let parts = 2..=MOST_PARTS;
    !text.is_ascii() && parts.contains(&text.chars().count()) && text.graphemes(true).count() == 1
}
