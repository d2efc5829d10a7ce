//! Sees and drives the owner's X11 desktop. Every call blocks, and none asks the owner: the engine does.
//!
//! [`Desktop::aim`] finds the window that an [`Input`] would go to, and [`Desktop::send`] gives it to that window
//! or to none.

mod aim;
mod keyboard;
mod keys;
mod own;
mod picture;
mod window;

use std::env;

pub use aim::{Aim, Input};
pub use keys::Chord;
pub use own::calls_tapfirst;
use x11rb::{
    connection::Connection,
    errors::{ConnectError, ConnectionError, ReplyError},
    protocol::xproto::{ConnectionExt, Window},
    rust_connection::RustConnection,
};

/// A wider screen is shown at a half or a third of its size. Spots are counted in that picture.
const WIDEST_PICTURE: u16 = 1920;

#[derive(Debug, thiserror::Error)]
pub enum DesktopError {
    #[error(
        "tapfirst has no desktop: its server was started without DISPLAY. To give it one, run `tapfirst quit` and \
         start it again from a terminal in an X11 session"
    )]
    NoDisplay,
    #[error(
        "this is a Wayland desktop, and tapfirst can only see and drive X11. Choose an X11 (Xorg) session when \
         logging in, and start tapfirst again there"
    )]
    Wayland,
    #[error("the desktop cannot be reached ({0}); start tapfirst again from a terminal on that desktop")]
    Unreachable(#[from] ConnectError),
    #[error("the desktop failed ({0})")]
    Failed(#[from] ReplyError),
    #[error("the screen does not use 24-bit colour, which is all that tapfirst can read")]
    Colours,
    #[error("the picture could not be made ({0})")]
    Picture(#[from] png::EncodingError),
    #[error("that spot is off the screen, which is {0} by {1}")]
    OffScreen(u16, u16),
    #[error("no window has the keyboard; click in one first")]
    NoFocus,
    #[error("that window may show tapfirst's own cards, which only the owner may operate")]
    OwnWindow,
    #[error("the window has changed; take a new screenshot")]
    Changed,
    #[error("Caps Lock is on or a key is held down, which would change the input")]
    KeyHeld,
    #[error("the keyboard's layout has no free key for a character that it lacks")]
    NoSpareKey,
    #[error("{0:?} is not a key; write it like Enter, F5, a or Control+Shift+t")]
    NoSuchKey(String),
    #[error("it stopped after {sent} keys, because {cause}")]
    CutShort { sent: usize, cause: Box<Self> },
    #[error("the task has ended")]
    Stopped,
}

impl From<ConnectionError> for DesktopError {
    fn from(error: ConnectionError) -> Self {
        Self::Failed(error.into())
    }
}

type Result<T> = std::result::Result<T, DesktopError>;

pub struct Desktop {
    x: RustConnection,
    root: Window,
    screen: picture::Area,
    /// Screen pixels to one of the picture's.
    scale: u16,
}

impl Desktop {
    /// Whether this program was started on a desktop that it can drive.
    pub fn is_there() -> Result<()> {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        // Wayland also offers a DISPLAY, which shows only some of the windows.
        if is_set("WAYLAND_DISPLAY") {
            Err(DesktopError::Wayland)
        } else if is_set("DISPLAY") {
            Ok(())
        } else {
            Err(DesktopError::NoDisplay)
        }
    }

    pub fn open() -> Result<Self> {
        Self::is_there()?;
        let (x, number) = x11rb::connect(None)?;
        if x.query_extension(b"XWAYLAND")?.reply()?.present {
            return Err(DesktopError::Wayland);
        }
        let screen = x.setup().roots.get(number).ok_or(ConnectError::InvalidScreen)?;
        let (root, width, height) = (screen.root, screen.width_in_pixels, screen.height_in_pixels);
        let screen = picture::Area { x: 0, y: 0, width: width.into(), height: height.into() };
        Ok(Self { x, root, screen, scale: width.div_ceil(WIDEST_PICTURE).max(1) })
    }

    /// The size of a screenshot.
    pub fn size(&self) -> (u16, u16) {
        (self.screen.width as u16 / self.scale, self.screen.height as u16 / self.scale)
    }

    /// A PNG of the whole screen, in which tapfirst's own windows are blank: they can show a sign-in link.
    pub fn screenshot(&self) -> Result<Vec<u8>> {
        let mut pixels = self.pixels(self.screen)?;
        let (terminals, mut blank) = (own::terminals(), Vec::new());
        // From the bottom up, so that a window in front of one of ours shows. One may close meanwhile.
        for top in self.shown_windows()? {
            let window = match self.describe(top) {
                Err(_) if !self.is_shown(top) => continue,
                described => described?,
            };
            let is_own = window.is_own(&terminals);
            if is_own || !blank.is_empty() && window.is_opaque {
                blank.push((window.area, is_own));
            }
        }
        pixels
            .paint([128; 3], |x, y| blank.iter().rfind(|(area, _)| area.holds(x, y)).is_some_and(|it| it.1));
        pixels.png(self.scale)
    }
}
