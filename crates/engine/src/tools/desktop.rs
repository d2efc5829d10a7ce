//! The tools for the owner's desktop, which are offered only where there is one.

use std::sync::Arc;

use serde::Deserialize;
use tapfirst_model::Picture;

use super::{ToolError, ToolOutput};
use crate::{computer::Gesture, task::Task};

pub(super) const PREFIX: &str = "desktop_";
/// No more than an owner will read on a card.
const LONGEST_TEXT: usize = 2_000;

#[derive(Debug, Deserialize)]
pub(super) struct Click {
    x: u16,
    y: u16,
    #[serde(default)]
    right: bool,
    #[serde(default)]
    double: bool,
}

impl Task {
    pub(super) async fn desktop_screenshot(self: &Arc<Self>) -> Result<ToolOutput, ToolError> {
        let (bytes, text) = self.see_desktop().await?;
        Ok(ToolOutput { picture: Some(Picture { mime: "image/png".into(), bytes }), ..text.into() })
    }

    pub(super) async fn desktop_click(self: &Arc<Self>, click: Click) -> Result<ToolOutput, ToolError> {
        self.make(Gesture::click(click.x, click.y, click.right, click.double)).await
    }

    pub(super) async fn desktop_type(self: &Arc<Self>, text: &str) -> Result<ToolOutput, ToolError> {
        if !(1..=LONGEST_TEXT).contains(&text.chars().count()) {
            return Err(ToolError::Mistake(format!("Type from 1 to {LONGEST_TEXT} characters at a time.")));
        }
        self.make(Gesture::typing(text)?).await
    }

    pub(super) async fn desktop_press_key(self: &Arc<Self>, key: &str) -> Result<ToolOutput, ToolError> {
        self.make(Gesture::key(key)?).await
    }

    async fn make(self: &Arc<Self>, gesture: Gesture) -> Result<ToolOutput, ToolError> {
        self.drive_desktop(gesture).await?;
        Ok(ToolOutput::default())
    }
}
