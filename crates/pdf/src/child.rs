//! The parser's process: a PDF comes in, and lines go out.

use std::{
    io::{self, Read, Write},
    process,
};

use hayro_interpret::{
    Context, InterpreterCache, InterpreterSettings, RectExt,
    hayro_syntax::{LoadPdfError, Pdf},
    interpret_page,
    kurbo::Affine,
};
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::{ARGUMENT, PAGE_MARK, STATUS_INVALID, STATUS_LOCKED, layout::Layout};

/// It waits for nothing but its reader, so processor time bounds its life.
const LIMITS: [(Resource, u64); 5] = [
    (Resource::Cpu, 20),
    (Resource::Data, 512 << 20),
    (Resource::Core, 0),
    (Resource::Nofile, 0),
    (Resource::Nproc, 0),
];

/// Call it first in `main`. It returns unless this process was started to read a PDF.
pub fn read_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        process::exit(read().unwrap_or(1));
    }
}

fn read() -> io::Result<i32> {
    for (resource, limit) in LIMITS {
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })?;
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let pdf = match Pdf::new(bytes) {
        Ok(pdf) => pdf,
        Err(LoadPdfError::Decryption(_)) => return Ok(STATUS_LOCKED),
        Err(LoadPdfError::Invalid) => return Ok(STATUS_INVALID),
    };
    let (mut output, cache) = (io::stdout().lock(), InterpreterCache::new());
    writeln!(output, "{}", pdf.pages().len())?;
    for page in pdf.pages().iter() {
        let (area, settings) = (page.media_box().to_kurbo(), InterpreterSettings::default());
        let mut layout = Layout::default();
        interpret_page(
            page,
            &mut Context::new(Affine::IDENTITY, area, &cache, pdf.xref(), settings),
            &mut layout,
        );
        writeln!(output, "{PAGE_MARK}")?;
        for line in layout.lines() {
            writeln!(output, "{line}")?;
        }
    }
    Ok(0)
}
