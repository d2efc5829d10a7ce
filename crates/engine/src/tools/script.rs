//! The agent's own script, in a page that has none of the owner's sign-ins to lose.

use serde::Deserialize;
use tapfirst_browser::{Evaluated, Notation, Profile, Realm, quote, quote_within};
use tapfirst_classify::mask_card_numbers;
use tapfirst_gate::{Digest, Observed, Site};
use tapfirst_store::ActionSummary;
use url::Url;

use super::{Found, ToolError, arguments::Reference, looking::Filename, typing::clear_script};
use crate::web::Browsing;

const LONGEST_RESULT: usize = 16_000;
const NOT_HERE: &str = "scripts run only on a page that this task serves, or on a development site that was opened by \
                        its address, and not in a frame of any other site. Read this one with browser_snapshot or \
                        browser_find";
const HAS_SECRET: &str =
    "a password or card number of the owner's is for that site, and a script could read it";
const INTERRUPTED: &str = "The script has no result: its page was left, or opened a dialog.";

#[derive(Debug, Deserialize)]
pub(super) struct Evaluate {
    function: String,
    target: Option<Reference>,
    #[serde(default)]
    format: Notation,
    #[serde(default)]
    filename: Filename,
}

/// `call` is the digest of the tool call.
#[expect(clippy::disallowed_methods, reason = "the executor of the agent's scripts")]
pub(super) async fn evaluate(
    browsing: &Browsing,
    script: Evaluate,
    call: Digest,
) -> Result<Found, ToolError> {
    let Evaluate { function, target, format, filename } = script;
    let window = browsing.open_window().await?;
    let realm = window.realm(target.as_ref().map(|target| target.0.as_str()).filter(|it| !it.is_empty()))?;
    let (origin, site) = place_of(browsing, &realm).map_err(|reason| {
        let site = realm.origin.as_ref().and_then(Site::of);
        let title =
            format!("Run a script on {}", site.as_ref().map_or("a page without an address", Site::as_str));
        browsing.door.refuse(&ActionSummary { title, site, ..ActionSummary::default() }, reason)
    })?;
    clear_script(browsing, origin, &function, call).await?;
    browsing.runs_script(&site, &function);

    let (evaluated, mut seen) = window.evaluate(&realm, &function, format).await?;
    // Like a command's output, it can hold whatever the site keeps.
    browsing.door.observe(Observed::SomethingPrivate);
    let read = |text: &str| {
        let text = mask_card_numbers(text).into_owned();
        browsing.observe_unshown(Some(&site), &text);
        text
    };
    let head = match evaluated {
        Evaluated::Returned(text) if filename.path().is_some() => {
            filename.divert(browsing, read(&text)).await?
        }
        Evaluated::Returned(text) => format!("Result: {}", as_one_line(&read(&text), format)),
        Evaluated::Threw(text) => {
            return Err(ToolError::Mistake(format!("The script threw {}", quote(&read(&text)))));
        }
        Evaluated::TooLarge => "The script ran, but its result is over 8 MB. Return less.".into(),
        Evaluated::Interrupted => INTERRUPTED.into(),
    };
    seen.text = format!("{head}\n{}", seen.text);
    Ok(Found::Page(seen))
}

/// The error is a reason to refuse.
fn place_of<'r>(browsing: &Browsing, realm: &'r Realm) -> Result<(&'r Url, Site), &'static str> {
    let engine = &browsing.task.engine;
    let is_open = |site: &Site| browsing.has_served(site) || engine.gate.read().is_development_site(site);
    let (origin, site) = realm.origin.as_ref().and_then(|url| Some((url, Site::of(url)?))).ok_or(NOT_HERE)?;
    if realm.profile != Profile::Empty || !is_open(&site) || !realm.page.as_ref().is_some_and(is_open) {
        return Err(NOT_HERE);
    }
    if engine.store.mask().concerns(&site) { Err(HAS_SECRET) } else { Ok((origin, site)) }
}

/// JSON has its own quotes. Anything else gets some.
fn as_one_line(text: &str, format: Notation) -> String {
    let is_json = format != Notation::String && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    if text.len() > LONGEST_RESULT {
        format!(
            "{}\n(That is the start of {} bytes. Return less, or use `filename`.)",
            quote_within(text, LONGEST_RESULT),
            text.len()
        )
    } else if is_json && !text.contains(|c: char| c.is_control() || c.is_whitespace() && c != ' ') {
        text.replace("[ref=", "[ref\\u003d")
    } else {
        quote_within(text, LONGEST_RESULT)
    }
}
