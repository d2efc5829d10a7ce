//! Asking the owner a question, or to take over the screen.

use tapfirst_browser::Observation;

use super::{Found, OVERTAKEN, ToolError};
use crate::web::Browsing;

pub(super) async fn ask(browsing: &Browsing, text: String, take_over: bool) -> Result<Found, ToolError> {
    let task = &browsing.task;
    if take_over {
        browsing.open_window().await?;
    }
    // The reply may be read, and so be unread no more, before this call wakes.
    let heard = task.progress.borrow().messages;
    if !task.put_question(text, take_over)? {
        return Ok(Found::prose(OVERTAKEN));
    }
    task.advance(|progress| (progress.needs_owner, progress.wants_take_over) = (true, take_over));
    // A sign-in in the owner's own window withdraws the wish, and leaves a notice.
    task.until(|it| it.taken_over || it.messages > heard || it.wants_take_over != take_over).await;
    let took_over = task.progress.borrow().taken_over;
    let has_reply = task.progress.borrow().messages > heard;
    task.record.lock().question = None;
    task.advance(|progress| (progress.needs_owner, progress.wants_take_over) = (false, false));
    task.until(|progress| !progress.taken_over).await;

    if took_over {
        let page = browsing.open_window().await?.snapshot(None, None).await?;
        let text = format!("The owner took over the screen and has handed it back.\n\n{}", page.text);
        return Ok(Found::Page(Observation { text, ..page }));
    }
    // The reply is a message like any other. The built-in agent gets it as the owner's own, not as a tool's word for it.
    Ok(Found::prose(if has_reply && task.source.has_model() { "The owner's reply follows." } else { "" }))
}
