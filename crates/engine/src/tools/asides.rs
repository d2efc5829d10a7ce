//! What a page did that its outline does not show: it copied text, threw an error, or asked to be printed.

use tapfirst_browser::{Copied, Window, quote_within};
use tapfirst_classify::mask_card_numbers;
use tapfirst_gate::{Observed, Site};

use super::{ToolOutput, printing};
use crate::web::Browsing;

const LONGEST_COPIED: usize = 8_000;
const LONGEST_ERROR: usize = 200;

pub(super) async fn with_asides(browsing: &Browsing, mut output: ToolOutput) -> ToolOutput {
    let Some(window) = browsing.window() else { return output };
    let asides = [
        window.take_copied().map(|copied| tell_copied(browsing, copied)),
        new_error(browsing, &window).await,
        // Boxed, so that no other call carries its size.
        Box::pin(printing::as_page_asked(browsing, &window)).await,
    ];
    output.text.insert_str(0, &asides.into_iter().flatten().map(|aside| aside + "\n").collect::<String>());
    output
}

/// A link counts as given only if it stays on the page's site. An editor copies whatever is selected, so the agent
/// could cut any other address out of a text of its own.
fn tell_copied(browsing: &Browsing, Copied { site, text }: Copied) -> String {
    let Some(text) = text else {
        return "The page copied some text, which is not shown because it may be part of a secret.".into();
    };
    let text = mask_card_numbers(&text);
    browsing.observe_unshown(site.as_ref(), &text);
    if let (Some(site), Ok(url)) = (&site, text.trim().parse())
        && Site::of(&url).as_ref() == Some(site)
    {
        browsing.door.observe(Observed::Linked { source: site.as_str(), url: &url });
    }
    format!("The page copied: {}", quote_within(&text, LONGEST_COPIED))
}

async fn new_error(browsing: &Browsing, window: &Window) -> Option<String> {
    let error = window.take_new_error().await?;
    browsing.observe_unshown(error.page.as_deref().and_then(Site::of).as_ref(), &error.text);
    Some(format!("The page's script threw: {}", quote_within(&error.text, LONGEST_ERROR)))
}
