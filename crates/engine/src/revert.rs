//! Taking a change back by the way that its receipt recorded. No model is involved, and it always asks.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;
use tapfirst_gate::{Owner, Standing, TaskId};
use tapfirst_store::{self as store, Event, Source, TaskState, UndoingCall};

use crate::{
    Engine, EngineError,
    error::Result,
    task::Task,
    tools::Line,
    words::{Words, sites_named_in},
};

impl Engine {
    /// Starts a task that presses the control, or makes the call, which the receipt with this entry id names.
    pub fn revert(&self, _: &Owner, id: &TaskId, receipt: i64) -> Result<store::Task> {
        let original = self.task(id)?;
        let entry =
            self.store.journal(id, receipt.saturating_sub(1), 1)?.pop().filter(|entry| entry.id == receipt);
        let Some(Event::Receipt { address, reference, undo: Some(way), .. }) = entry.map(|entry| entry.event)
        else {
            return Err(EngineError::Invalid(format!("task {id} has no receipt {receipt} with a way back")));
        };
        if let Some(until) = way.until.filter(|until| *until < Timestamp::now()) {
            return Err(EngineError::Invalid(format!(
                "the site offered that only until {until:.0}; ask the site itself"
            )));
        }
        // Some offers are only on the page that is still open, and a new task could not see that.
        let record = match original {
            store::Task { state: TaskState::Done, has_screen: true, .. } => original,
            _ => self.new_record(&original.agent, Source::Chat, &format!("{} at {address}", way.words))?,
        };
        let mut standing = Standing::new(record.id.clone(), record.agent.clone());
        (standing.ask_first, standing.private) = (true, true);
        standing.named.extend(sites_named_in(&address));
        let task = Task::begin(self, record, standing, Words::of_owner(&address))?;
        let started = task.record();
        tokio::spawn(async move {
            let problem = match way.call {
                Some(call) => call_app(&task, call).await.err(),
                None => press(&task, &address, reference.as_deref(), &way.words).await.err(),
            };
            task.end(problem.map(String::from)).await;
        });
        Ok(started)
    }
}

async fn call_app(task: &Arc<Task>, call: UndoingCall) -> std::result::Result<(), &'static str> {
    task.call(&call.tool, call.arguments, None).await;
    if task.progress.borrow().changes_sent == 0 { Err("Nothing was taken back.") } else { Ok(()) }
}

async fn press(
    task: &Arc<Task>,
    address: &str,
    reference: Option<&str>,
    words: &str,
) -> std::result::Result<(), &'static str> {
    let call = async |tool, arguments| task.call(tool, arguments, None).await.text;
    if task.window().and_then(|window| window.url()).is_none_or(|page| page.as_str() != address) {
        call("browser_navigate", json!({ "url": address })).await;
    }
    if let Some(reference) = reference {
        let found = call("browser_find", json!({ "text": reference })).await;
        if !Line::all(&found).any(|line| line.words.contains(reference)) {
            return Err("The page no longer shows that change.");
        }
    }
    let found = call("browser_find", json!({ "text": words })).await;
    let controls: Vec<_> =
        Line::all(&found).filter(|line| line.is_pressable() && line.words == words).collect();
    let [Line { reference: Some(target), .. }] = controls[..] else {
        return Err("The page no longer offers that way back.");
    };
    call("browser_click", json!({ "target": target })).await;
    if task.progress.borrow().changes_sent == 0 {
        // The site may want to know if we are sure. With no dialog open, this does nothing.
        call("browser_handle_dialog", json!({ "accept": true })).await;
    }
    task.until(|progress| progress.held == 0).await;
    if task.progress.borrow().changes_sent == 0 { Err("Nothing was taken back.") } else { Ok(()) }
}
