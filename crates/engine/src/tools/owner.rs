//! Asking the owner a question, or to take over the screen.

use std::sync::Arc;

use tapfirst_store::{Event, Source};

use super::{ToolError, ToolOutput};
use crate::task::Task;

impl Task {
    pub(super) async fn ask_owner(
        self: &Arc<Self>,
        text: String,
        take_over: bool,
    ) -> Result<ToolOutput, ToolError> {
        if take_over {
            self.open_window().await?;
        }
        self.journal(Event::AgentAsked { text, take_over });
        self.advance(|progress| (progress.needs_owner, progress.wants_take_over) = (true, take_over));
        self.until(|progress| progress.taken_over || !progress.unread.is_empty()).await;
        let took_over = self.progress.borrow().taken_over;
        self.advance(|progress| (progress.needs_owner, progress.wants_take_over) = (false, false));
        self.until(|progress| !progress.taken_over).await;

        let mut text = match self.source {
            Source::Mcp => {
                self.take_unread().iter().map(|reply| format!("The owner replied: {reply}\n")).collect()
            }
            // The built-in agent gets the reply as the owner's own message, not as a tool's word for it.
            _ if took_over => String::new(),
            _ => "The owner's reply follows.".into(),
        };
        if took_over {
            text += "The owner took over the screen and has handed it back.\n\n";
            let page = self.open_window().await?.snapshot(None, None).await?;
            return Ok(ToolOutput { text: text + &page.text, ..page.into() });
        }
        Ok(text.into())
    }
}
