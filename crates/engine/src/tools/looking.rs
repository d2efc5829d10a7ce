//! The tools that look at a page or a downloaded PDF, and the file that they may put their result in.

use std::{path::Path, time::Duration};

use serde::Deserialize;
use tapfirst_browser::{Format, Observation, Pattern, Screenshot, Search, Shape, WaitFor, quote};
use tapfirst_model::Picture;

use super::{
    Found, ToolError, ToolOutput,
    arguments::Reference,
    computer::save_file,
    pdf::{Excerpt, is_pdf, read_download},
};
use crate::web::Browsing;

/// Where a result goes instead of to the agent. Some models send an empty name for none.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Filename(String);

impl Filename {
    pub fn path(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|path| !path.is_empty())
    }

    /// Returns what to tell the agent.
    pub async fn save(&self, browsing: &Browsing, bytes: Vec<u8>) -> Result<String, ToolError> {
        let size = bytes.len();
        let place = save_file(&browsing.computer, &self.0, bytes).await?;
        Ok(format!("Saved {size} bytes to {}.", quote(&place.to_string_lossy())))
    }

    /// The text itself if there is no name, and otherwise where it went.
    pub async fn divert(&self, browsing: &Browsing, text: String) -> Result<String, ToolError> {
        if self.path().is_none() {
            return Ok(text);
        }
        self.save(browsing, String::from(browsing.task.engine.store.mask().text(text)).into()).await
    }

    async fn divert_page(&self, browsing: &Browsing, mut seen: Observation) -> Result<Found, ToolError> {
        seen.text = self.divert(browsing, seen.text).await?;
        Ok(Found::Page(seen))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Snapshot {
    target: Option<Reference>,
    part: Option<usize>,
    /// Zero is no limit.
    depth: usize,
    boxes: bool,
    filename: Filename,
}

pub(super) async fn snapshot(browsing: &Browsing, call: Snapshot) -> Result<Found, ToolError> {
    let Snapshot { target, part, depth, boxes, filename } = call;
    let target = target.as_ref().map(|target| target.0.as_str());
    let whole = filename.path().is_some() && part.is_none();
    let shape = Shape { depth: Some(depth).filter(|depth| *depth > 0), boxes, whole };
    match target.filter(|name| is_pdf(name)) {
        Some(_) if depth > 0 || boxes || filename.path().is_some() => {
            Err(mistake("A PDF has only parts. Leave out depth, boxes and filename."))
        }
        Some(name) => {
            let part = Excerpt::Part(part.unwrap_or(1).max(1));
            Ok(Found::Printed(read_download(browsing, name, part).await?.into()))
        }
        None => {
            let mut seen = browsing.open_window().await?.snapshot_in(shape, target, part).await?;
            seen.outline.take_if(|_| filename.path().is_some());
            filename.divert_page(browsing, seen).await
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Find {
    text: Option<String>,
    regex: String,
    target: Option<Reference>,
    /// Zero is no limit.
    max_results: usize,
    filename: Filename,
}

impl Find {
    pub fn sought(&self) -> &str {
        self.text.as_deref().filter(|text| !text.is_empty()).unwrap_or(&self.regex)
    }
}

pub(super) async fn find(browsing: &Browsing, call: Find) -> Result<Found, ToolError> {
    let Find { text, regex, target, max_results, filename } = call;
    let pattern = match (text.as_deref(), regex.as_str()) {
        (Some(text), "") => Pattern::text(text),
        (None | Some(""), regex) if !regex.is_empty() => Pattern::regex_with_flags(regex)?,
        _ => return Err(mistake("Give either text or regex.")),
    };
    let (most, whole) = (Some(max_results).filter(|most| *most > 0), filename.path().is_some());
    let search = Search { pattern, target: target.map(|it| it.0).filter(|it| !it.is_empty()), most, whole };
    if let Some(name) = search.target.as_deref().filter(|name| is_pdf(name)) {
        let lines = read_download(browsing, name, Excerpt::Holding(&search)).await?;
        return Ok(Found::Printed(filename.divert(browsing, lines).await?.into()));
    }
    filename.divert_page(browsing, browsing.open_window().await?.search(&search).await?).await
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TakeScreenshot {
    target: Option<Reference>,
    full_page: bool,
    r#type: Option<Format>,
    omit_background: bool,
    /// A page's pixels are the device's, so both scales give the same picture.
    #[serde(rename = "scale")]
    _scale: Option<Scale>,
    filename: Filename,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scale {
    Css,
    Device,
}

pub(super) async fn screenshot(browsing: &Browsing, call: TakeScreenshot) -> Result<Found, ToolError> {
    let TakeScreenshot { target, full_page, r#type, omit_background, filename, .. } = call;
    let ending = filename.path().and_then(|path| Path::new(path).extension()?.to_str());
    let implied = ending.and_then(|ending| serde_json::from_value(ending.to_lowercase().into()).ok());
    let format = r#type.or(implied).unwrap_or_default();
    if full_page && target.is_some() {
        return Err(mistake("Give either target or fullPage."));
    } else if omit_background && format == Format::Jpeg {
        return Err(mistake("A JPEG cannot be transparent. Leave out omitBackground, or take a png."));
    }
    let shot = Screenshot { target: target.map(|it| it.0), full_page, format, transparent: omit_background };
    let picture = browsing.open_window().await?.screenshot(shot).await?;
    let mut text = String::from("A screenshot of the page.");
    if filename.path().is_some() {
        text = format!("{text} {}", filename.save(browsing, picture.bytes.clone()).await?);
    }
    let picture = Some(Picture { mime: picture.mime.into(), bytes: picture.bytes });
    Ok(Found::Prose(ToolOutput { picture, ..text.into() }))
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Wait {
    text: String,
    text_gone: String,
    time: Option<f64>,
}

pub(super) async fn wait(browsing: &Browsing, call: Wait) -> Result<Found, ToolError> {
    let Wait { text, text_gone: gone, time } = call;
    let time = time.map(|seconds| Duration::try_from_secs_f64(seconds.min(u32::MAX.into()))).transpose();
    let time = time.map_err(|_| mistake("A time is a number of seconds, from 0 to 30."))?;
    let awaited = match (text.is_empty(), gone.is_empty(), time) {
        (false, false, _) => WaitFor::Either { text, gone },
        (false, true, _) => WaitFor::Text(text),
        (true, false, _) => WaitFor::TextGone(gone),
        (true, true, Some(time)) => WaitFor::Time(time),
        (true, true, None) => return Err(mistake("Give text, textGone or a time in seconds.")),
    };
    let window = browsing.open_window().await?;
    Ok(Found::Page(match time.filter(|time| !time.is_zero()) {
        Some(limit) => window.wait_within(limit, awaited).await?,
        None => window.wait_for(awaited).await?,
    }))
}

fn mistake(text: &str) -> ToolError {
    ToolError::Mistake(text.into())
}
