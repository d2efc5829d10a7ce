//! The text of a PDF that anybody may have made.
//!
//! The parser never runs in the server. It runs in this same program, entered again through [`read_if_asked`],
//! with limits on memory and time and no means to open a file or a connection.

mod child;
mod layout;

use std::{fs::File, io, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStdout, Command},
};

pub use crate::child::read_if_asked;

const ARGUMENT: &str = "--read-pdf";
const LARGEST_MB: u64 = 100;
/// In bytes. A longer line is broken.
const LONGEST_LINE: usize = 990;
/// The parser writes the number of pages, then their lines, with this as a line before each page.
const PAGE_MARK: char = '\u{c}';
const STATUS_INVALID: i32 = 2;
const STATUS_LOCKED: i32 = 3;

#[derive(Debug, thiserror::Error)]
pub enum PdfError {
    #[error("it is over {LARGEST_MB} MB")]
    TooLarge,
    #[error("it is damaged, or not a PDF")]
    Invalid,
    #[error("it is locked with a password. Ask the owner for a copy without one")]
    Locked,
    #[error("it is damaged, or takes too much time or memory")]
    GaveUp,
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Debug)]
pub enum Line {
    /// The start of this page, counting from one.
    Page(usize),
    Text(String),
}

/// A PDF that is being read. Dropping it ends the parser.
pub struct Pdf {
    parser: Child,
    output: BufReader<ChildStdout>,
    pages: usize,
    page: usize,
}

impl Pdf {
    pub async fn open(file: File) -> Result<Self, PdfError> {
        if file.metadata()?.len() > LARGEST_MB << 20 {
            return Err(PdfError::TooLarge);
        }
        let mut parser = Command::new("/proc/self/exe")
            .arg(ARGUMENT)
            .env_clear()
            .stdin(file)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let output = BufReader::new(parser.stdout.take().ok_or(PdfError::GaveUp)?);
        let mut pdf = Self { parser, output, pages: 0, page: 0 };
        pdf.pages = pdf.read().await?.and_then(|count| count.parse().ok()).ok_or(PdfError::GaveUp)?;
        Ok(pdf)
    }

    pub fn pages(&self) -> usize {
        self.pages
    }

    pub async fn next_line(&mut self) -> Result<Option<Line>, PdfError> {
        Ok(self.read().await?.map(|text| match text.starts_with(PAGE_MARK) {
            true => {
                self.page += 1;
                Line::Page(self.page)
            }
            false => Line::Text(text),
        }))
    }

    async fn read(&mut self) -> Result<Option<String>, PdfError> {
        let mut line = Vec::new();
        if (&mut self.output).take(2 * LONGEST_LINE as u64).read_until(b'\n', &mut line).await? > 0 {
            return Ok(Some(String::from_utf8_lossy(&line).trim_end_matches('\n').into()));
        }
        match self.parser.wait().await?.code() {
            Some(0) => Ok(None),
            Some(STATUS_INVALID) => Err(PdfError::Invalid),
            Some(STATUS_LOCKED) => Err(PdfError::Locked),
            _ => Err(PdfError::GaveUp),
        }
    }
}
