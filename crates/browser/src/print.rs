//! A page as a PDF, without its secrets and card numbers. The page's side is `page/src/print.ts`.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::try_join_all;
use memchr::memmem;
use serde::Deserialize;
use serde_json::json;
use tapfirst_classify::mask_card_numbers;
use tapfirst_secrets::Mask;

use crate::{
    Profile, Window,
    action::Action,
    error::{BrowserError, Result},
    reader::Reader,
};

/// Each leaves out the innermost elements that show something, which may clear those around them.
const ROUNDS: usize = 6;
const METHOD: &str = "Page.printToPDF";

/// The page's scripts run as it is printed, so its text still has to be checked.
pub struct Printout {
    pub bytes: Vec<u8>,
    /// How many elements are blank in it.
    pub left_out: usize,
}

/// A document that called `print()`. By the time of printing, it has often been changed back or closed.
pub(crate) struct PrintRequest {
    /// Its id, if it is a top document.
    pub document: Option<u64>,
    pub profile: Profile,
    /// As it was, unless that was too large.
    pub copy: Option<String>,
}

#[derive(Deserialize)]
struct Printed {
    data: String,
}

impl Window {
    pub async fn print(&self) -> Result<Printout> {
        self.attend()?.print().await
    }

    /// Prints what a page has asked to since this was last called.
    pub async fn print_as_asked(&self) -> Option<Result<Printout>> {
        let asked = {
            let mut state = self.shared.state.lock();
            let has_dialog = state.current(&self.task).is_some_and(|tab| tab.dialog.is_some());
            state.desk(&self.task).asked_to_print.take_if(|_| !has_dialog)?
        };
        let is_on_screen = async {
            let action = self.attend()?;
            Ok::<_, BrowserError>(
                action.look(|tab| Some(tab.document.id) == asked.document)?
                    && action.call::<bool>(&action.top().await?, "isAsPrinted", json!([])).await?,
            )
        };
        Some(match (is_on_screen.await, asked.copy) {
            (Ok(true), _) => self.print().await,
            (_, Some(copy)) => self.print_copy(&copy, asked.profile).await,
            (_, None) => Err(BrowserError::NotPrinted("what it wanted to print is over 8 MB")),
        })
    }

    async fn print_copy(&self, copy: &str, profile: Profile) -> Result<Printout> {
        self.check_free(&self.shared.state.lock())?;
        self.open_tab(profile).await?;
        let action = self.attend()?;
        let printed = async {
            let frame = action.look(|tab| tab.target.clone())?;
            action.send([("Page.setDocumentContent", json!({ "frameId": frame, "html": copy }))]).await?;
            action.call::<()>(&action.top().await?, "loaded", json!([])).await?;
            action.print().await
        };
        let printed = printed.await;
        self.shared.close_tabs(|tab| tab.id == action.tab).await;
        printed
    }
}

impl Action<'_> {
    async fn print(&self) -> Result<Printout> {
        let session = self.top().await?.session;
        let mask = self.shared.state.lock().secrets.shared_mask();
        let (document, readers): (_, Vec<_>) = self.look(|tab| (tab.document.id, tab.readers().collect()))?;
        let printed = async {
            let left_out = try_join_all(readers.iter().map(|reader| self.leave_out(reader, &mask))).await?;
            // Tags would repeat the names and values of hidden elements.
            let wanted =
                json!({ "printBackground": true, "preferCSSPageSize": true, "generateTaggedPDF": false });
            let Printed { data } =
                self.bounded(&session, self.shared.cdp.ask(&session, METHOD, wanted)).await?;
            Ok::<_, BrowserError>((data, left_out.into_iter().sum()))
        };
        let printed = printed.await;
        readers.iter().for_each(|reader| self.shared.tell_reader(reader, "putBack", &json!([])));
        let (data, left_out) = printed?;
        self.check(&self.shared.state.lock())?;
        if self.look(|tab| tab.document.id != document)? {
            return Err(BrowserError::PageChanged);
        }
        let bytes = BASE64_STANDARD.decode(data);
        let mut bytes =
            bytes.map_err(|error| BrowserError::Protocol { method: METHOD, message: error.to_string() })?;
        clear_metadata(&mut bytes, &mask);
        Ok(Printout { bytes, left_out })
    }

    /// Returns how many elements of the frame are left out.
    async fn leave_out(&self, reader: &Reader, mask: &Mask) -> Result<usize> {
        // Attributes come after a zero. They are full of long ids, some of which would pass for card numbers.
        let shows = |writing: &str| {
            mask.shows_in(writing) || has_card_number(writing.split('\0').next().unwrap_or_default())
        };
        for _ in 0..ROUNDS {
            let writings: Vec<String> = self.call(reader, "writings", json!([true])).await?;
            let showing: Vec<_> =
                (0..).zip(&writings).filter(|(_, it)| shows(it)).map(|(at, _): (usize, _)| at).collect();
            let left_out = self.call(reader, "leaveOut", json!([showing])).await?;
            if showing.is_empty() {
                return Ok(left_out);
            }
        }
        Err(BrowserError::NotPrinted("it keeps showing a secret or a card number"))
    }
}

fn has_card_number(text: &str) -> bool {
    matches!(mask_card_numbers(text), Cow::Owned(_))
}

/// Blanks the title, which is the page's address if it has none, and links that hold a secret. Chromium writes
/// each on a line of its own, and nothing may move, since a PDF lists where its objects are.
fn clear_metadata(pdf: &mut [u8], mask: &Mask) {
    let starts = memmem::find_iter(pdf, b"<</Title ").map(|at| at + "<<".len());
    let starts: Vec<_> = starts.chain(memmem::find_iter(pdf, b"/URI (")).collect();
    for start in starts {
        let line = pdf.get_mut(start..).and_then(|rest| rest.split_mut(|byte| *byte == b'\n').next());
        let Some(line) = line else { continue };
        if line.starts_with(b"/Title") {
            line.fill(b' ');
        } else if mask.shows_in(&String::from_utf8_lossy(line).replace('\\', "")) {
            let end = line.iter().rposition(|byte| *byte == b')').unwrap_or_default();
            line.get_mut("/URI (".len()..end).unwrap_or_default().fill(b' ');
        }
    }
}
