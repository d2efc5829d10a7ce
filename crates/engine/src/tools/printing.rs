//! A page as a PDF in the agent's folder, at the agent's wish or the page's.

use std::{
    borrow::Cow,
    io::{Seek, Write},
};

use serde::Deserialize;
use tapfirst_browser::{BrowserError, Printout, Window, quote};
use tapfirst_classify::mask_card_numbers;
use tapfirst_gate::Observed;
use tapfirst_pdf::{Line, Pdf, PdfError};
use tokio::task::block_in_place;

use super::{
    Found, ToolError,
    looking::Filename,
    pdf::{Excerpt, read_download},
};
use crate::{Engine, web::Browsing};

const NAME: &str = "page.pdf";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct PdfSave {
    filename: Filename,
}

pub(super) async fn save(browsing: &Browsing, PdfSave { filename }: PdfSave) -> Result<Found, ToolError> {
    let window = browsing.open_window().await?;
    let printout = window.print().await?;
    let about = check(&browsing.task.engine, &printout).await?;
    let saved = match filename.path() {
        Some(_) => filename.save(browsing, printout.bytes).await?,
        None => keep(&window, &printout)?.0,
    };
    Ok(Found::prose(format!("{saved} {about}")))
}

/// What came of a page's own `print()` since the last result.
pub(super) async fn as_page_asked(browsing: &Browsing, window: &Window) -> Option<String> {
    let printout = window.print_as_asked().await?;
    let printed = async {
        let printout = printout?;
        let about = check(&browsing.task.engine, &printout).await?;
        let (saved, name) = keep(window, &printout)?;
        let text = read_download(browsing, &name, Excerpt::Part(1)).await?;
        browsing.door.observe(Observed::Printed { source: "a PDF", text: &text });
        Ok::<_, ToolError>(format!("{saved} {about}\n{text}\n"))
    };
    Some(format!("The page asked to be printed. {}", printed.await.unwrap_or_else(|error| error.to_string())))
}

/// Returns what to tell the agent, and the file's name.
fn keep(window: &Window, printout: &Printout) -> Result<(String, String), ToolError> {
    let place = block_in_place(|| window.keep_as_download(NAME, &printout.bytes))?;
    let name = place.file_name().unwrap_or_default().to_string_lossy().into();
    Ok((format!("Saved as {}.", quote(&place.to_string_lossy())), name))
}

/// Reads the PDF back, as the agent could. Returns what there is to say of it.
async fn check(engine: &Engine, printout: &Printout) -> Result<String, BrowserError> {
    let read = async {
        // It has no name, so nothing else can open it.
        let mut file = tempfile::tempfile_in(&engine.home)?;
        block_in_place(|| file.write_all(&printout.bytes).and_then(|()| file.rewind()))?;
        let mut pdf = Pdf::open(file).await?;
        while let Some(line) = pdf.next_line().await? {
            if let Line::Text(text) = line
                && (engine.store.mask().shows_in(&text) || matches!(mask_card_numbers(&text), Cow::Owned(_)))
            {
                return Ok(None);
            }
        }
        Ok::<_, PdfError>(Some(pdf.pages()))
    };
    let pages =
        read.await.map_err(|_| BrowserError::NotPrinted("its PDF could not be checked for secrets"))?;
    let pages = pages.ok_or(BrowserError::NotPrinted("its PDF would show a secret or a card number"))?;
    let blanks = (printout.left_out > 0)
        .then(|| format!(" Places left blank for a secret or a card number: {}.", printout.left_out));
    Ok(format!("Pages: {pages}.{}", blanks.unwrap_or_default()))
}
