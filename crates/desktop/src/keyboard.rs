//! Pressing keys, whatever the keyboard's layout.

use std::{thread::sleep, time::Duration};

use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    protocol::{
        xproto::{ConnectionExt, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, Keycode, Keysym},
        xtest::ConnectionExt as _,
    },
    wrapper::ConnectionExt as _,
};

use crate::{Chord, Desktop, DesktopError, Result, keys::SHIFT};

/// A program looks a key up only when it gets round to it, so a borrowed key keeps its meaning for this long.
const LOOKUP_TIME: Duration = Duration::from_millis(300);
/// In the keyboard's state, the number of the layout in use.
const LAYOUT_BITS: u16 = 0x6000;
/// From here on, symbols are keys such as Enter, which are the same in every layout.
const FUNCTION_KEYS: std::ops::RangeInclusive<Keysym> = 0xff00..=0xffff;

pub(crate) struct Keyboard<'a> {
    desktop: &'a Desktop,
    /// Each key's symbols, without and with Shift, in the first layout.
    keys: Vec<(Keycode, [Keysym; 2])>,
    is_first_layout: bool,
    spare: Vec<Keycode>,
    borrowed: Vec<(Keycode, Keysym)>,
}

impl<'a> Keyboard<'a> {
    pub fn of(desktop: &'a Desktop) -> Result<Self> {
        let (first, last) = (desktop.x.setup().min_keycode, desktop.x.setup().max_keycode);
        let mapping = desktop.x.get_keyboard_mapping(first, last - first + 1)?.reply()?;
        let rows = (first..=last).zip(mapping.keysyms.chunks(mapping.keysyms_per_keycode.max(1).into()));
        let unused = rows.clone().filter(|(_, symbols)| symbols.iter().all(|symbol| *symbol == NONE));
        let state = u16::from(desktop.x.query_pointer(desktop.root)?.reply()?.mask);
        Ok(Self {
            desktop,
            keys: rows.filter_map(|(code, symbols)| Some((code, *symbols.first_chunk()?))).collect(),
            is_first_layout: state & LAYOUT_BITS == 0,
            spare: unused.map(|(code, _)| code).collect(),
            borrowed: Vec::new(),
        })
    }

    pub fn press(&mut self, Chord { held, key }: &Chord) -> Result<()> {
        let (code, is_shifted) = self.find(*key)?;
        let held = held.iter().chain(is_shifted.then_some(&SHIFT));
        let mut codes = held.map(|symbol| Ok(self.find(*symbol)?.0)).collect::<Result<Vec<_>>>()?;
        codes.push(code);
        let down = codes.iter().map(|code| (KEY_PRESS_EVENT, code));
        for (event, code) in down.chain(codes.iter().rev().map(|code| (KEY_RELEASE_EVENT, code))) {
            self.desktop.x.xtest_fake_input(event, *code, CURRENT_TIME, NONE, 0, 0, 0)?;
        }
        Ok(self.desktop.x.sync()?)
    }

    /// The key for the symbol, and whether it takes Shift. One that the layout lacks borrows an unused key.
    fn find(&mut self, symbol: Keysym) -> Result<(Keycode, bool)> {
        let keys = self.keys.iter().filter(|_| self.is_first_layout || FUNCTION_KEYS.contains(&symbol));
        let plain = keys.clone().find(|(_, [plain, _])| *plain == symbol).map(|(code, _)| (*code, false));
        let shifted =
            || keys.clone().find(|(_, [_, shifted])| *shifted == symbol).map(|(code, _)| (*code, true));
        let borrowed =
            || self.borrowed.iter().find(|(_, lent)| *lent == symbol).map(|(code, _)| (*code, false));
        if let Some(found) = plain.or_else(shifted).or_else(borrowed) {
            return Ok(found);
        } else if self.spare.is_empty() {
            self.give_back()?;
        }
        let code = self.spare.pop().ok_or(DesktopError::NoSpareKey)?;
        self.borrowed.push((code, symbol));
        self.desktop.x.change_keyboard_mapping(1, code, 2, &[symbol; 2])?.check()?;
        Ok((code, false))
    }

    fn give_back(&mut self) -> Result<()> {
        if !self.borrowed.is_empty() {
            sleep(LOOKUP_TIME);
        }
        for (code, _) in self.borrowed.drain(..) {
            self.desktop.x.change_keyboard_mapping(1, code, 2, &[NONE; 2])?.check()?;
            self.spare.push(code);
        }
        Ok(())
    }
}

impl Drop for Keyboard<'_> {
    fn drop(&mut self) {
        // This fails only when the desktop is gone.
        self.give_back().ok();
    }
}
