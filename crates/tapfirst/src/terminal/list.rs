//! Lists, as a table or as JSON.

use std::io::{self, ErrorKind, Write};

use anstream::println;
use anyhow::{Result, bail};
use serde::Serialize;
use textwrap::core::display_width;

use super::{DIM, clipped, columns, line, safe};

/// Ids and dates are no wider, so they are never cut.
const NARROWEST_CUT: usize = 20;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Format {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Table<const N: usize> {
    pub headings: [&'static str; N],
    /// What to say instead, when there are no rows.
    pub empty: &'static str,
}

impl Format {
    /// Prints the value as JSON if that was asked for, and otherwise leaves it to `in_words`.
    pub fn print<T: Serialize + ?Sized>(self, value: &T, in_words: impl FnOnce(&T)) -> Result<()> {
        if self.json {
            match writeln!(io::stdout(), "{}", json(value)?) {
                Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                    bail!("the output is incomplete: {error}")
                }
                _ => {}
            }
        } else {
            in_words(value);
        }
        Ok(())
    }

    pub fn list<T: Serialize, const N: usize>(
        self,
        items: &[T],
        table: Table<N>,
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        self.print(items, |items| table.print(items.iter().map(row)))
    }
}

impl<const N: usize> Table<N> {
    pub fn print(&self, rows: impl Iterator<Item = [String; N]>) {
        let rows: Vec<_> = rows.map(|row| row.map(|cell| line(&cell))).collect();
        if rows.is_empty() {
            println!("{}", self.empty);
            return;
        }
        let mut widths = self.headings.map(display_width);
        for row in &rows {
            widths.iter_mut().zip(row).for_each(|(width, cell)| *width = display_width(cell).max(*width));
        }
        let room = columns(io::stdout()).unwrap_or(usize::MAX).saturating_sub(2 * (N - 1));
        widths = widths.map(|width| width.min(room.max(NARROWEST_CUT)));
        for _ in room..widths.iter().sum() {
            widths
                .iter_mut()
                .filter(|width| **width > NARROWEST_CUT)
                .max()
                .into_iter()
                .for_each(|width| *width -= 1);
        }
        let aligned = |row: &[String; N]| {
            let cells = row.iter().zip(widths).map(|(cell, width)| {
                let cell = clipped(cell, width);
                format!("{cell}{}", " ".repeat(width.saturating_sub(display_width(&cell))))
            });
            cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        println!("{DIM}{}{DIM:#}", aligned(&self.headings.map(String::from)));
        for row in &rows {
            println!("{}", aligned(row));
        }
    }
}

/// With the characters that a terminal would obey or hide written as escapes, which leaves the value as it is.
fn json(value: &(impl Serialize + ?Sized)) -> Result<String> {
    let plain = serde_json::to_string_pretty(value)?;
    let (mut text, mut bytes) = (String::with_capacity(plain.len()), [0; 4]);
    for c in plain.chars() {
        let alone = &*c.encode_utf8(&mut bytes);
        if c < '\u{7f}' || safe(alone) == alone {
            text.push(c);
        } else {
            text.extend(alone.encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    Ok(text)
}
