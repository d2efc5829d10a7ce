//! What each tool does with the task's browser window.

use std::{sync::Arc, time::Duration};

use tapfirst_browser::{BrowserError, Click, Observation, Screenshot, WaitFor, Window};
use tapfirst_gate::Site;
use tapfirst_model::Picture;
use url::Url;

use super::{
    ToolError, ToolOutput,
    arguments::{Call, TabAction},
    pdf::{Excerpt, is_pdf},
    typing::Typing,
};
use crate::task::Task;

const LONGEST_WAIT: f64 = 30.0;

impl Task {
    pub(super) async fn use_tool(
        self: &Arc<Self>,
        call: Call,
        typing: Typing,
    ) -> Result<ToolOutput, ToolError> {
        typing.clear_with_gate(self).await?;
        let window = || self.open_window();
        let observation = match call {
            Call::AskOwner { question, take_over } => return self.ask_owner(question, take_over).await,
            Call::ConfirmOutcome { reference } => return self.confirm_outcome(&reference.0).await,
            Call::RunCommand(call) => return self.run_command(call).await,
            Call::ReadFile(call) if is_pdf(&call.path) => return self.read_pdf(call).await,
            Call::ReadFile(call) => return self.use_file(call).await,
            Call::WriteFile(call) => return self.use_file(call).await,
            Call::EditFile(call) => return self.use_file(call).await,
            Call::ListFiles(call) => return self.use_file(call).await,
            Call::SearchFiles(call) => return self.use_file(call).await,
            Call::App { name, arguments } => return Ok(self.call_app(&name, arguments).await),
            Call::FindAppTools { query } => {
                return Ok(self.bounded(self.engine.find_app_tools(&self.agent, &query)).into());
            }
            Call::DesktopScreenshot {} => return self.desktop_screenshot().await,
            Call::DesktopClick(click) => return self.desktop_click(click).await,
            Call::DesktopType { text } => return self.desktop_type(&text.0).await,
            Call::DesktopPressKey { key } => return self.desktop_press_key(&key).await,
            Call::WaitForApproval { .. } => {
                self.until(|progress| progress.held == 0).await;
                match self.window() {
                    Some(_) => window().await?.snapshot(None, None).await?,
                    None => return Ok(String::from("Nothing is waiting any more.").into()),
                }
            }
            Call::BrowserNavigate { url } => self.go_to(&address(&url)?).await?,
            Call::WebSearch { query } => {
                let url = self.engine.settings.read().search_for(&query).filter(|_| !query.trim().is_empty());
                self.go_to(&url.ok_or_else(|| ToolError::Mistake("Give some words to search for.".into()))?)
                    .await?
            }
            Call::BrowserNavigateBack {} => window().await?.back().await?,
            Call::BrowserSnapshot { target: Some(name), part } if is_pdf(&name.0) => {
                return Ok(self
                    .read_download(&name.0, Excerpt::Part(part.unwrap_or(1).max(1)))
                    .await?
                    .into());
            }
            Call::BrowserFind { text, target: Some(name) } if is_pdf(&name.0) => {
                return Ok(self.read_download(&name.0, Excerpt::Holding(&text)).await?.into());
            }
            Call::BrowserSnapshot { target, part } => {
                window().await?.snapshot(target.as_ref().map(|target| target.0.as_str()), part).await?
            }
            Call::BrowserFind { text, .. } => window().await?.find(&text).await?,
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
                let fields: Vec<_> =
                    fields.into_iter().map(|field| (field.target.0, field.value.0)).collect();
                window().await?.fill_form(&fields).await?
            }
            Call::BrowserFillSecret { target, name } => self.fill_secret(&target.0, &name).await?,
            Call::BrowserSelectOption { target, values } => {
                window().await?.select_option(&target.0, &values).await?
            }
            Call::BrowserPressKey { key, times } => {
                window().await?.press_key(&key, times.unwrap_or(1)).await?
            }
            Call::BrowserScroll { target, direction, pages } => {
                window().await?.scroll(target.map(Into::into), direction, pages.unwrap_or(1.0)).await?
            }
            Call::BrowserDrag { start_target, end_target } => {
                window().await?.drag(start_target.into(), end_target.into()).await?
            }
            Call::BrowserFileUpload { paths } => {
                window().await?.upload(&self.files_to_upload(&paths).await?).await?
            }
            Call::BrowserHandleDialog { accept, prompt_text } => {
                window().await?.handle_dialog(accept, prompt_text.as_deref()).await?
            }
            Call::BrowserTakeScreenshot { target, full_page, r#type } => {
                let jpeg = r#type.is_some_and(|format| format.starts_with('j'));
                let shot = Screenshot { target: target.map(|target| target.0), full_page, jpeg };
                let picture = window().await?.screenshot(shot).await?;
                let picture = Some(Picture { mime: picture.mime.into(), bytes: picture.bytes });
                return Ok(ToolOutput { picture, ..String::from("A screenshot of the page.").into() });
            }
            Call::BrowserWaitFor { text, text_gone, time } => {
                window().await?.wait_for(awaited(text, text_gone, time)?).await?
            }
            Call::BrowserTabs { action, index, url } => {
                self.use_tabs(&window().await?, action, index, url).await?
            }
            Call::BrowserResize { width, height } => window().await?.resize(width, height).await?,
            Call::BrowserClose {} => {
                if let Some(window) = self.window() {
                    window.close().await;
                }
                return Ok(String::from("Closed all tabs.").into());
            }
        };
        Ok(observation.into())
    }

    async fn go_to(self: &Arc<Self>, url: &Url) -> Result<Observation, ToolError> {
        // The browser starts while the owner decides, and a missing one is found out before they are asked.
        let window = self.open_window().await?;
        let profile = self.clear_to_open(&window, url).await?;
        let opened = window.navigate(url, profile).await;
        if matches!(opened, Err(BrowserError::Crashed)) {
            self.close_browser_if_broken().await;
        }
        Ok(opened?)
    }

    async fn use_tabs(
        self: &Arc<Self>,
        window: &Window,
        action: TabAction,
        index: Option<usize>,
        url: Option<String>,
    ) -> Result<Observation, ToolError> {
        Ok(match (action, url) {
            (TabAction::List, _) => window.list_tabs().await?,
            (TabAction::New, None) => window.new_tab().await?,
            (TabAction::New, Some(url)) => {
                let url = address(&url)?;
                let profile = self.clear_to_open(window, &url).await?;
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
}

/// Reads an address as a model writes it, with or without a scheme.
fn address(text: &str) -> Result<Url, ToolError> {
    let text = text.trim();
    let has_port =
        text.split_once(':').is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
    let url = match Url::parse(text) {
        Ok(url) if !has_port => Ok(url),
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

fn awaited(text: Option<String>, gone: Option<String>, seconds: Option<f64>) -> Result<WaitFor, ToolError> {
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT)).ok());
    let awaited = text.map(WaitFor::Text).or(gone.map(WaitFor::TextGone)).or(time.map(WaitFor::Time));
    awaited.ok_or_else(|| ToolError::Mistake("Give text, textGone or a time in seconds.".into()))
}
