//! What the terminal shows and reads. Text from a page or a model passes [`safe`] or [`line`] on its way.

pub mod card;
pub mod entry;
mod keyboard;
mod list;

use anstyle::{AnsiColor, Style};
use jiff::{Timestamp, tz::TimeZone};
pub use keyboard::Keyboard;
pub use list::{Format, Table};
pub use tapfirst_classify::reveal as safe;
use textwrap::core::display_width;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const HEED: Style = AnsiColor::Yellow.on_default();

/// Safe, and on one line.
pub fn line(text: &str) -> String {
    safe(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// As [`line`], and at most this wide.
pub fn clipped(text: &str, width: usize) -> String {
    let text = line(text);
    if display_width(&text) <= width {
        return text;
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += display_width(c.encode_utf8(&mut [0; 4]));
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// How wide a line of prose may be.
pub fn width() -> usize {
    let columns = rustix::termios::tcgetwinsize(std::io::stderr()).map_or(0, |size| size.ws_col);
    if columns == 0 { 100 } else { usize::from(columns).clamp(30, 100) }
}

/// In the owner's time zone.
pub fn local(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string()
}
