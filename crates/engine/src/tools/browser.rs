//! What each tool does with the task's browser window.

use std::{sync::Arc, time::Duration};

use tapfirst_browser::{Click, Observation, Window};
use tapfirst_gate::{Attempt, Site};
use tapfirst_secrets::{MASKED, mask_logins};
use tokio::time::timeout;
use url::Url;

use super::{
    Found, ToolError,
    arguments::{Call, TabAction},
    logs, looking, printing, script, secret,
    typing::files_to_upload,
};
use crate::web::Browsing;

const NO_CONTEXTS: &str = "No tab was opened: tapfirst does not take isolatedContext. An agent has one profile, and \
                           only the owner can give it another. Development sites open in an empty one.";
const SIGN_IN_WAIT: Duration = Duration::from_secs(30);

/// `attempt` is the call's own. What the page sends as a result comes to the door in its turn.
#[expect(clippy::disallowed_methods, reason = "the executor of browser input")]
pub(super) async fn perform(
    browsing: &Arc<Browsing>,
    call: Call,
    attempt: Attempt,
) -> Result<Found, ToolError> {
    let (windows, agent) = (&browsing.task.engine.sign_in_windows, &browsing.task.agent);
    match (&call, windows.check_none(agent)) {
        (Call::WebSearch { .. } | Call::WaitForApproval { .. }, _) | (_, Ok(())) => {}
        (Call::BrowserWaitFor(_), Err(signing_in)) => {
            timeout(SIGN_IN_WAIT, windows.until_none(agent)).await.map_err(|_| signing_in)?;
            return Ok(Found::prose(""));
        }
        (_, Err(signing_in)) => return Err(signing_in.into()),
    }
    let window = || browsing.open_window();
    let may_press =
        matches!(call, Call::BrowserClick { .. } | Call::BrowserType { .. } | Call::BrowserPressKey { .. });
    let observation = match call {
        Call::ConfirmOutcome { reference } => {
            let reference = reference.0.trim();
            let found = window().await?.find(reference).await?;
            browsing.confirm_outcome(reference, found).await.map_err(|why| ToolError::Mistake(why.into()))?;
            return Ok(Found::prose(""));
        }
        Call::WaitForApproval { .. } => {
            browsing.task.until(|progress| progress.held == 0).await;
            match browsing.window() {
                Some(_) => window().await?.snapshot(None, None).await?,
                None => return Ok(Found::prose("Nothing is waiting any more.")),
            }
        }
        Call::AskAboutParked { request } => match browsing.ask_about_parked(&request).await? {
            Some(observation) => observation,
            None if request.is_empty() => return Ok(Found::prose("This page has nothing parked now.")),
            None => {
                return Ok(Found::prose("Nothing that this page has parked has those words in its name."));
            }
        },
        Call::BrowserNavigate { url } => go_to(browsing, &address(&url)?).await?,
        Call::WebSearch { query } => return super::search::search(browsing, &query).await,
        Call::BrowserNavigateBack {} => window().await?.back().await?,
        Call::BrowserSnapshot(call) => return looking::snapshot(browsing, call).await,
        Call::BrowserFind(call) => return looking::find(browsing, call).await,
        Call::BrowserClick { target, double_click, button, modifiers } => {
            window()
                .await?
                .click(Click { target: target.into(), button, double: double_click, modifiers })
                .await?
        }
        Call::BrowserHover { target } => window().await?.hover(target.into()).await?,
        Call::BrowserType { target, text, submit, slowly } => {
            window().await?.type_text(&target.0, &text.0, submit, slowly).await?
        }
        Call::BrowserFillForm { fields } => {
            let fields: Vec<_> = fields.into_iter().map(|field| (field.target.0, field.value.0)).collect();
            window().await?.fill_form(&fields).await?
        }
        Call::BrowserFillSecret { target, name } => match target.filter(|target| !target.0.is_empty()) {
            Some(target) => secret::fill(browsing, &target.0, &name).await?,
            None => secret::answer_prompt(browsing, &name).await?,
        },
        Call::BrowserSelectOption { target, values } => {
            window().await?.select_option(&target.0, &values).await?
        }
        Call::BrowserPressKey { key, times } => window().await?.press_key(&key, times.unwrap_or(1)).await?,
        Call::BrowserScroll { target, direction, pages } => {
            window().await?.scroll(target.map(Into::into), direction, pages.unwrap_or(1.0)).await?
        }
        Call::BrowserDrag { start_target, end_target } => {
            window().await?.drag(start_target.into(), end_target.into()).await?
        }
        Call::BrowserFileUpload { paths } => {
            window().await?.upload(&files_to_upload(browsing, &paths, attempt.action().digest).await?).await?
        }
        Call::BrowserHandleDialog { accept, prompt_text } => {
            window().await?.handle_dialog(accept, prompt_text.as_deref()).await?
        }
        Call::BrowserTakeScreenshot(call) => return looking::screenshot(browsing, call).await,
        Call::BrowserWaitFor(call) => return looking::wait(browsing, call).await,
        Call::BrowserPdfSave(call) => return printing::save(browsing, call).await,
        Call::BrowserConsoleMessages(call) => return logs::console(browsing, call).await,
        Call::BrowserNetworkRequests(call) => return logs::network(browsing, call).await,
        Call::BrowserEvaluate(call) => {
            return script::evaluate(browsing, call, attempt.action().digest).await;
        }
        Call::BrowserTabs { isolated_context, .. } if !matches!(&*isolated_context, "" | "default") => {
            return Err(ToolError::Mistake(NO_CONTEXTS.into()));
        }
        Call::BrowserTabs { action, index, url, .. } => {
            use_tabs(browsing, &window().await?, action, index, url).await?
        }
        Call::BrowserResize { width, height } => window().await?.resize(width, height).await?,
        Call::BrowserClose {} => {
            if let Some(window) = browsing.window() {
                window.close().await;
            }
            return Ok(Found::prose("Closed all tabs."));
        }
        _ => return Err(ToolError::Mistake("That is not a tool of the browser.".into())),
    };
    let later = if may_press { browsing.clear_way_for_press().await? } else { None };
    Ok(Found::Page(later.unwrap_or(observation)))
}

#[expect(clippy::disallowed_methods, reason = "the address has just been through the door")]
pub(super) async fn go_to(browsing: &Browsing, url: &Url) -> Result<Observation, ToolError> {
    // The browser starts while the owner decides, and a missing one is found out before they are asked.
    let window = browsing.open_window().await?;
    let profile = browsing.clear_to_open(&window, url).await?;
    let opened = window.navigate(url, profile).await;
    if let Err(error) = &opened {
        browsing.close_browser_if_broken(error).await;
    }
    Ok(opened?)
}

#[expect(clippy::disallowed_methods, reason = "the address has just been through the door")]
async fn use_tabs(
    browsing: &Browsing,
    window: &Window,
    action: TabAction,
    index: Option<usize>,
    url: Option<String>,
) -> Result<Observation, ToolError> {
    Ok(match (action, url.filter(|url| !url.is_empty())) {
        (TabAction::List | TabAction::Select | TabAction::Close, Some(_)) => {
            return Err(ToolError::Mistake(
                "Only a new tab takes a url. Leave it out, or use browser_navigate.".into(),
            ));
        }
        (TabAction::List, _) => window.list_tabs().await?,
        (TabAction::New, None) => window.new_tab().await?,
        (TabAction::New, Some(url)) => {
            let url = address(&url)?;
            let profile = browsing.clear_to_open(window, &url).await?;
            window.new_tab().await?;
            window.navigate(&url, profile).await?
        }
        (TabAction::Select, _) => {
            let index =
                index.ok_or_else(|| ToolError::Mistake("Give the index of the tab to select.".into()))?;
            window.select_tab(index).await?
        }
        (TabAction::Close, _) => window.close_tab(index).await?,
    })
}

/// Reads an address as a model writes it, with or without a scheme.
fn address(text: &str) -> Result<Url, ToolError> {
    let text = text.trim();
    let has_port =
        text.split_once(':').is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
    let url = match Url::parse(text) {
        Ok(url) if !has_port => Ok(url),
        Err(error) if error != url::ParseError::RelativeUrlWithoutBase => Err(error),
        _ => {
            let is_local = text.parse::<Site>().is_ok_and(|site| site.as_str().contains(':'));
            Url::parse(&format!("{}://{text}", if is_local { "http" } else { "https" }))
        }
    };
    url.map_err(|error| {
        ToolError::Mistake(format!(
            "That is not a web address ({error}). Give one like https://example.com/."
        ))
    })
}

/// An address that a model wrote, without the password in it. That may be what keeps it from being read.
pub(super) fn shown_address(text: &str) -> String {
    let login = text.rsplit_once('@').and_then(|(login, host)| {
        let start = login.find("://").map_or(0, |at| at + "://".len());
        Some((login.get(..start + login.get(start..)?.find(':')?)?, host))
    });
    match (address(text).ok().filter(Url::has_host), login) {
        (Some(url), _) if url.password().is_some() => mask_logins(url.as_str()).into(),
        (None, Some((user, host))) => format!("{user}:{MASKED}@{host}"),
        _ => text.into(),
    }
}
