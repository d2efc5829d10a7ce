//! Reading a PDF, in lines like those of an outline. One that the browser downloaded needs no sandbox.

use std::{fs::File, path::Path};

use tapfirst_browser::{Search, quote};
use tapfirst_pdf::{Line, Pdf, PdfError};

use super::ToolError;
use crate::{task::Task, web::Browsing};

const PART_BYTES: usize = 16_000;

/// Which lines to show. Parts and lines count from one.
#[derive(Clone, Copy)]
pub(super) enum Excerpt<'a> {
    Part(usize),
    FromLine(usize),
    Holding(&'a Search),
}

pub(super) fn is_pdf(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pdf"))
}

/// The start of the latest PDF that has arrived since the last result.
pub(super) async fn newly_arrived(browsing: &Browsing) -> Option<String> {
    let arrived = browsing.window()?.take_new_downloads();
    let name = arrived.iter().rfind(|name| is_pdf(name))?;
    Some(read_download(browsing, name, Excerpt::Part(1)).await.unwrap_or_else(|error| error.to_string()))
}

pub(super) async fn read_download(
    browsing: &Browsing,
    path: &str,
    wanted: Excerpt<'_>,
) -> Result<String, ToolError> {
    let name = path.rsplit('/').next().unwrap_or_default();
    if !browsing.window().is_some_and(|window| window.has_downloaded(name)) {
        return Err(ToolError::Mistake(format!(
            "This task has downloaded no {}. Open its address, or use read_file.",
            quote(name)
        )));
    }
    let task = &browsing.task;
    let file = task.engine.open_file(&task.agent, name.as_ref());
    excerpt_of(task, file.map_err(|error| ToolError::Mistake(error.to_string()))?, name, wanted).await
}

pub(super) async fn excerpt_of(
    task: &Task,
    file: File,
    name: &str,
    wanted: Excerpt<'_>,
) -> Result<String, ToolError> {
    let name = quote(name);
    let unreadable = |error: PdfError| ToolError::Mistake(format!("Cannot read {name}: {error}."));
    let mut pdf = Pdf::open(file).await.map_err(unreadable)?;
    let (mut shown, mut heading) = (String::new(), None);
    let (mut number, mut part, mut bytes, mut count) = (0, 1, 0, 0);
    let foot = loop {
        let text = match pdf.next_line().await {
            // Masked before it is searched, or a secret could be guessed letter by letter.
            Ok(Some(Line::Text(text))) => String::from(task.engine.store.mask().text(text)),
            Ok(Some(Line::Page(page))) => {
                heading = Some(page);
                continue;
            }
            Ok(None) if number == 0 => break "It has no text. Its pages may be scanned pictures.".into(),
            Ok(None) if shown.is_empty() => break format!("There is no such line in its {part} parts."),
            Ok(None) => break String::new(),
            Err(error) if shown.is_empty() => return Err(unreadable(error)),
            Err(error) => break format!("The rest cannot be read: {error}."),
        };
        let line = format!("- text {}\n", quote(&text));
        (number, bytes) = (number + 1, bytes + line.len());
        if bytes > PART_BYTES {
            (part, bytes) = (part + 1, line.len());
        }
        let is_full = shown.len() > PART_BYTES;
        match wanted {
            Excerpt::Part(wanted) if part > wanted => {
                break format!(
                    "There is more: use browser_snapshot with target {name} and part {part}, or browser_find with that target."
                );
            }
            Excerpt::FromLine(_) if is_full => {
                break format!("[There is more: read on with line {number}.]");
            }
            Excerpt::Holding(search) if is_full && !search.whole || search.most == Some(count) => {
                break format!("There may be more, from part {part} on.");
            }
            Excerpt::Part(wanted) if part < wanted => continue,
            Excerpt::FromLine(first) if number < first => continue,
            Excerpt::Holding(search) if !search.pattern.fits(&text) => continue,
            _ => {}
        }
        match (heading.take(), wanted) {
            (Some(page), Excerpt::Holding(_)) => shown += &format!("(page {page}, in part {part})\n"),
            (Some(page), _) => shown += &format!("(page {page})\n"),
            (None, _) => {}
        }
        shown += &line;
        count += 1;
    };
    Ok(format!("PDF: {name}\nPages: {}\n{shown}{foot}", pdf.pages()).trim_end().into())
}
