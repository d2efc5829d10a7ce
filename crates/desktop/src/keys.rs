//! Keys by the names that the browser tools use, as X11's key symbols.

use std::str::FromStr;

use x11rb::protocol::xproto::Keysym;

use crate::DesktopError;

pub(crate) const SHIFT: Keysym = 0xffe1;
pub(crate) const ENTER: Keysym = 0xff0d;
const TAB: Keysym = 0xff09;
const F1: Keysym = 0xffbe;
/// A character beyond Latin-1 has its own number plus this.
const UNICODE: Keysym = 0x0100_0000;
const MODIFIERS: &[(&str, Keysym)] = &[
    ("Shift", SHIFT),
    ("Control", 0xffe3),
    ("Ctrl", 0xffe3),
    ("Alt", 0xffe9),
    ("Meta", 0xffeb),
    ("Super", 0xffeb),
];
const NAMED: &[(&str, Keysym)] = &[
    ("Space", 0x20),
    ("Backspace", 0xff08),
    ("Tab", TAB),
    ("Enter", ENTER),
    ("Return", ENTER),
    ("Escape", 0xff1b),
    ("Home", 0xff50),
    ("ArrowLeft", 0xff51),
    ("ArrowUp", 0xff52),
    ("ArrowRight", 0xff53),
    ("ArrowDown", 0xff54),
    ("PageUp", 0xff55),
    ("PageDown", 0xff56),
    ("End", 0xff57),
    ("Insert", 0xff63),
    ("Delete", 0xffff),
];

/// One key, and the modifiers held down with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chord {
    pub(crate) held: Vec<Keysym>,
    pub(crate) key: Keysym,
}

impl Chord {
    pub fn typing(character: char) -> Result<Self, DesktopError> {
        let key = match character {
            '\n' => ENTER,
            '\t' => TAB,
            _ if character.is_control() => return Err(DesktopError::NoSuchKey(character.into())),
            ..='\u{ff}' => character.into(),
            _ => UNICODE + Keysym::from(character),
        };
        Ok(Self { held: Vec::new(), key })
    }

    /// The character that it enters, if it does.
    pub fn character(&self) -> Option<char> {
        let code = match self.key {
            ENTER => '\n'.into(),
            key @ ..=0xff => key,
            key => key.checked_sub(UNICODE)?,
        };
        char::from_u32(code).filter(|_| self.held.iter().all(|held| *held == SHIFT))
    }
}

impl FromStr for Chord {
    type Err = DesktopError;

    fn from_str(text: &str) -> Result<Self, DesktopError> {
        let find = |table: &[(&str, Keysym)], name: &str| {
            table.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, key)| *key)
        };
        let (mut held, mut name) = (Vec::new(), text);
        while let Some((modifier, rest)) =
            name.split_once('+').and_then(|(it, rest)| Some((find(MODIFIERS, it)?, rest)))
        {
            held.push(modifier);
            name = rest;
        }
        let function = || name.strip_prefix('F')?.parse::<Keysym>().ok().filter(|n| (1..=12).contains(n));
        let key = match name.parse::<char>() {
            // Control+C means the key, not the capital.
            Ok(character) if !held.is_empty() => Some(Self::typing(character.to_ascii_lowercase())?.key),
            Ok(character) => Some(Self::typing(character)?.key),
            Err(_) => {
                find(NAMED, name).or_else(|| find(MODIFIERS, name)).or_else(|| Some(F1 + function()? - 1))
            }
        };
        let unknown = || DesktopError::NoSuchKey(text.chars().take(40).collect());
        Ok(Self { held, key: key.ok_or_else(unknown)? })
    }
}
