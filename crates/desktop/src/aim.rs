//! Input for one window, as it was when the owner was asked.

use std::{thread::sleep, time::Duration};

use x11rb::{
    CURRENT_TIME,
    protocol::{
        xproto::{
            BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ConnectionExt, KeyButMask, MOTION_NOTIFY_EVENT, Window,
        },
        xtest::ConnectionExt as _,
    },
    wrapper::ConnectionExt as _,
};

use crate::{
    Chord, Desktop, DesktopError, Result,
    keyboard::Keyboard,
    keys::ENTER,
    own,
    picture::{Area, Pixels},
    window::Described,
};

/// How long a window gets to come forward and draw itself, and the owner to let go of the keys.
const TRIES: usize = 20;
const PAUSE: Duration = Duration::from_millis(100);
/// This far around a spot, the screen must still look the same.
const AROUND: i32 = 24;
const RING: std::ops::Range<i32> = 12 * 12..16 * 16;
const RED: [u8; 3] = [230, 0, 40];

#[derive(Clone, Debug)]
pub enum Input {
    /// At a spot in the screenshot.
    Click {
        x: u16,
        y: u16,
        is_right: bool,
        is_double: bool,
    },
    Keys(Vec<Chord>),
}

pub struct Aim {
    input: Input,
    window: Described,
    /// The part of the screen that the input is about, as it looked.
    looked: Pixels,
    neighbours: Vec<Window>,
}

impl Aim {
    /// Its title and its program.
    pub fn window(&self) -> String {
        match (self.window.title.as_str(), self.window.program.as_str()) {
            ("", "") => "(no name)".into(),
            ("", name) | (name, "") => name.into(),
            (title, program) => format!("{title} ({program})"),
        }
    }
}

impl Desktop {
    pub fn aim(&self, input: Input) -> Result<Aim> {
        let spot = self.spot(&input);
        if spot.is_some_and(|(x, y)| !self.screen.holds(x, y)) {
            return Err(DesktopError::OffScreen(self.size().0, self.size().1));
        }
        let window = self.describe(self.receiver(&input)?.ok_or(DesktopError::NoFocus)?)?;
        if window.is_own(&own::terminals()) {
            return Err(DesktopError::OwnWindow);
        }
        let around = |(x, y)| Area { x: x - AROUND, y: y - AROUND, width: 2 * AROUND, height: 2 * AROUND };
        let area = match spot {
            Some((x, y)) if window.area.holds(x, y) => around((x, y)).within(window.area),
            Some(on_frame) => around(on_frame),
            None => window.area,
        };
        Ok(Aim { input, window, looked: self.pixels(area)?, neighbours: self.shown_windows()? })
    }

    /// A PNG of the window, with a ring around the spot.
    pub fn picture_of(&self, aim: &Aim) -> Result<Vec<u8>> {
        let spot = self.spot(&aim.input);
        let is_inside = spot.is_none_or(|(x, y)| aim.window.area.holds(x, y));
        let mut pixels = self.pixels(if is_inside { aim.window.area } else { self.screen })?;
        if let Some((at_x, at_y)) = spot {
            let scale = i32::from(self.scale);
            pixels.paint(RED, |x, y| {
                RING.contains(&(((x - at_x) / scale).pow(2) + ((y - at_y) / scale).pow(2)))
            });
        }
        pixels.png(self.scale)
    }

    /// Whether the window is still shown, with the same title, place and size.
    pub fn is_unchanged(&self, Aim { window, .. }: &Aim) -> bool {
        self.is_shown(window.top) && self.describe(window.top).is_ok_and(|now| now == *window)
    }

    /// Gets the window ready for its input. The owner may have left it to answer, so it is brought forward.
    pub fn return_to(&self, aim: &Aim) -> Result<()> {
        let terminals = own::terminals();
        if !self.is_unchanged(aim) {
            return Err(DesktopError::Changed);
        } else if aim.window.is_own(&terminals) {
            return Err(DesktopError::OwnWindow);
        }
        let front = self.receiver(&aim.input)?;
        if front != Some(aim.window.top) {
            let is_new = |front: &Window| !aim.neighbours.contains(front);
            if front
                .filter(is_new)
                .is_some_and(|new| !self.describe(new).is_ok_and(|it| it.is_own(&terminals)))
            {
                return Err(DesktopError::Changed);
            }
            self.bring_forward(&aim.window)?;
        }
        for _ in 1..TRIES {
            if self.check_ready(aim).is_ok() {
                return Ok(());
            }
            sleep(PAUSE);
        }
        self.check_ready(aim)
    }

    /// Each key goes only while the window still has the keyboard, and has not become tapfirst's own.
    pub fn send(&self, aim: &Aim, is_stopped: impl Fn() -> bool) -> Result<()> {
        let mut terminals = own::terminals();
        let check = |terminals: &_| match self.receiver(&aim.input)? {
            _ if is_stopped() => Err(DesktopError::Stopped),
            Some(top) if top == aim.window.top && self.describe(top)?.is_own(terminals) => {
                Err(DesktopError::OwnWindow)
            }
            Some(top) if top == aim.window.top => Ok(()),
            _ => Err(DesktopError::Changed),
        };
        let chords = match &aim.input {
            Input::Keys(chords) => chords,
            Input::Click { is_right, is_double, .. } => {
                check(&terminals)?;
                return self.click(self.spot(&aim.input).unwrap_or_default(), *is_right, *is_double);
            }
        };
        let mut keyboard = Keyboard::of(self)?;
        for (sent, chord) in chords.iter().enumerate() {
            let pressed = check(&terminals).and_then(|()| keyboard.press(chord));
            pressed.map_err(|cause| {
                if sent == 0 { cause } else { DesktopError::CutShort { sent, cause: cause.into() } }
            })?;
            if chord.key == ENTER {
                // It may have started a program or opened a page.
                sleep(PAUSE);
                terminals = own::terminals();
            }
        }
        Ok(())
    }

    fn check_ready(&self, aim: &Aim) -> Result<()> {
        let held = KeyButMask::SHIFT | KeyButMask::CONTROL | KeyButMask::MOD1 | KeyButMask::MOD4;
        let held = if matches!(aim.input, Input::Keys(_)) { held | KeyButMask::LOCK } else { held };
        if self.x.query_pointer(self.root)?.reply()?.mask.intersects(held) {
            return Err(DesktopError::KeyHeld);
        }
        let is_ready = self.receiver(&aim.input)? == Some(aim.window.top)
            && self.is_unchanged(aim)
            && self.pixels(aim.looked.area)?.resembles(&aim.looked);
        if is_ready { Ok(()) } else { Err(DesktopError::Changed) }
    }

    fn click(&self, (x, y): (i32, i32), is_right: bool, is_double: bool) -> Result<()> {
        let fake = |event, detail| {
            self.x.xtest_fake_input(event, detail, CURRENT_TIME, self.root, x as i16, y as i16, 0)
        };
        fake(MOTION_NOTIFY_EVENT, 0)?;
        for event in [BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT].repeat(1 + usize::from(is_double)) {
            fake(event, if is_right { 3 } else { 1 })?;
        }
        Ok(self.x.sync()?)
    }

    /// In the screen's own pixels.
    fn spot(&self, input: &Input) -> Option<(i32, i32)> {
        let on_screen = |at: &u16| i32::from(*at) * i32::from(self.scale);
        if let Input::Click { x, y, .. } = input { Some((on_screen(x), on_screen(y))) } else { None }
    }

    fn receiver(&self, input: &Input) -> Result<Option<Window>> {
        match self.spot(input) {
            Some((x, y)) => self.window_at(x, y).map(Some),
            None => self.window_with_keyboard(),
        }
    }
}
