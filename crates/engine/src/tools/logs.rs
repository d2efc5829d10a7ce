//! A page's console and its requests. Both can echo what the agent wrote, so neither gives an address.

use serde::Deserialize;
use tapfirst_browser::{BrowserError, Level, Message, Pattern, quote_within};
use tapfirst_gate::Site;

use super::{Found, ToolError, looking::Filename};
use crate::web::Browsing;

const LONGEST_LIST: usize = 16_000;
const LONGEST_MESSAGE: usize = 2_000;
const LONGEST_ADDRESS: usize = 500;
const FORGOTTEN: &str = "Earlier ones are no longer kept.";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ConsoleMessages {
    level: Level,
    all: bool,
    filename: Filename,
}

pub(super) async fn console(browsing: &Browsing, call: ConsoleMessages) -> Result<Found, ToolError> {
    let ConsoleMessages { level, all, filename } = call;
    let window = browsing.window().ok_or(BrowserError::NoTab)?;
    let (mut messages, forgot) = window.console_messages(all).await?;
    let count = |level| messages.iter().filter(|message| message.level == level).count();
    let mut head = format!(
        "Console messages: {} (errors: {}, warnings: {})",
        messages.len(),
        count(Level::Error),
        count(Level::Warning)
    );
    head.extend(forgot.then(|| format!(". {FORGOTTEN}")));
    messages.retain(|message| message.level <= level);
    let line = |Message { level, text, page }: Message| {
        let level = format!("{level:?}").to_lowercase();
        (page.as_deref().and_then(Site::of), format!("- {level} {}", quote_within(&text, LONGEST_MESSAGE)))
    };
    show(browsing, head, messages.into_iter().map(line).collect(), "level", &filename).await
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct NetworkRequests {
    r#static: bool,
    filter: String,
    all: bool,
    filename: Filename,
}

pub(super) async fn network(browsing: &Browsing, call: NetworkRequests) -> Result<Found, ToolError> {
    let NetworkRequests { r#static, filter, all, filename } = call;
    let (window, pattern) = (browsing.window().ok_or(BrowserError::NoTab)?, Pattern::regex(&filter)?);
    let page = if all { None } else { Some(window.current_page().ok_or(BrowserError::NoTab)?) };
    let (requests, forgot) = browsing.traffic.since(page);
    let (redaction, has_card) =
        (window.redaction().await?, browsing.task.progress.borrow().cards_waiting > 0);
    let (mut lines, mut assets) = (Vec::new(), 0);
    for request in requests {
        // Hidden before it is searched, or a token could be guessed letter by letter.
        let address = redaction.address(&request.address);
        if !pattern.fits(&address) {
            continue;
        } else if request.is_loaded_asset() && !r#static {
            assets += 1;
            continue;
        }
        let (method, fate) = (redaction.text(&request.method), request.fate(has_card));
        lines.push((
            request.page.clone(),
            format!("- {method} {}: {fate}", quote_within(&address, LONGEST_ADDRESS)),
        ));
    }
    let mut head = format!("Requests: {}.", lines.len());
    head.extend(
        (assets > 0).then(|| format!(" `static` adds {assets} loaded pictures, scripts and the like.")),
    );
    head.extend(forgot.then(|| format!(" {FORGOTTEN}")));
    show(browsing, head, lines, "filter", &filename).await
}

/// The latest lines that fit, each with the site of its page. A file gets them all.
async fn show(
    browsing: &Browsing,
    mut text: String,
    lines: Vec<(Option<Site>, String)>,
    narrower: &str,
    filename: &Filename,
) -> Result<Found, ToolError> {
    let mut bytes = 0;
    let is_too_much = |(_, line): &(_, String)| {
        bytes += line.len() + 1;
        bytes > LONGEST_LIST && filename.path().is_none()
    };
    let left_out = lines.iter().rposition(is_too_much).map_or(0, |at| at + 1);
    text.extend(
        (left_out > 0)
            .then(|| format!("\n({left_out} earlier ones are left out. Use `{narrower}` or `filename`.)")),
    );
    for same_site in lines.get(left_out..).unwrap_or_default().chunk_by(|one, other| one.0 == other.0) {
        let said: String = same_site.iter().flat_map(|(_, line)| ["\n", line.as_str()]).collect();
        browsing.observe_unshown(same_site.first().and_then(|(site, _)| site.as_ref()), &said);
        text += &said;
    }
    Ok(Found::prose(filename.divert(browsing, text).await?))
}
