//! The life of a tool call: its turn, its journal entries, and waiting for it again after a client's patience.

use std::{borrow::Cow, sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;
use serde_json::Value;
use tapfirst_browser::BrowserError;
use tapfirst_classify::mask_card_numbers;
use tapfirst_gate::{Area, CardId, Grounds, Site};
use tapfirst_store::{Act, CardState, Event, TaskState};

use super::{
    ToolError, ToolOutput,
    arguments::{Call, Subject},
    typing::Typing,
};
use crate::task::Task;

const MOST_UNCOLLECTED: usize = 8;
/// A call to an app holds up the next for no longer than this, so a hung app fails only its own.
const APP_TURN: Duration = Duration::from_millis(200);
const ON_ITS_WAY: &str =
    "A change is still on its way. A later result will give its outcome; do not repeat it.";

type Running = Shared<BoxFuture<'static, ToolOutput>>;

#[derive(Default)]
pub(crate) struct Calls {
    /// Calls run in the order that they came, but one that waits for the owner lets the next go by.
    turn: tokio::sync::Mutex<()>,
    posing: Arc<tokio::sync::Mutex<()>>,
    /// Calls whose result nobody has had yet, oldest first, with the time that each began.
    uncollected: Mutex<Vec<(jiff::Timestamp, Running)>>,
}

impl Calls {
    /// Held while a receipt's picture is taken, so that the page stays as it is.
    pub async fn pose(&self) -> tokio::sync::OwnedMutexGuard<()> {
        self.posing.clone().lock_owned().await
    }

    pub fn forget(&self) {
        self.uncollected.lock().clear();
    }
}

impl Task {
    /// With `patience`, a call that takes longer returns without its result and goes on by itself.
    pub(crate) async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: Value,
        patience: Option<Duration>,
    ) -> ToolOutput {
        let call = |arguments| self.call_unmasked(tool, arguments, patience);
        let output = self.within_limits(tool, arguments, call).await;
        ToolOutput { text: self.engine.store.mask().text(output.text).into(), ..output }
    }

    async fn call_unmasked(
        self: &Arc<Self>,
        tool: &str,
        arguments: Value,
        patience: Option<Duration>,
    ) -> ToolOutput {
        let call = match Call::parse(tool, &arguments) {
            Ok(call) => call,
            Err(error) => return error.into(),
        };
        let impatience = async {
            match patience {
                Some(patience) => tokio::time::sleep(patience).await,
                None => std::future::pending().await,
            }
        };
        let mut output = tokio::select! {
            biased;
            () = self.ended.cancelled() => {
                return String::from("Refused: this task has ended or was stopped by the owner, so nothing more can happen in it.").into();
            }
            output = self.start_or_resume(tool, call, arguments) => output,
            () = impatience => self.still_waiting().into(),
        };
        let mut lines = self.take_notices();
        if !output.text.starts_with("Waiting for approval") {
            lines.extend(self.engine.waiting_cards_of(&self.id).into_iter().map(|(card, title)| {
                format!("Held: \"{title}\" waits for the owner. wait_for_approval with card {card} gives its result.")
            }));
        }
        if self.progress.borrow().sending > 0 {
            lines.push(ON_ITS_WAY.into());
        }
        if !lines.is_empty() {
            output.text = format!("{}\n\n{}", lines.join("\n"), output.text).trim_end().into();
        }
        output
    }

    async fn start_or_resume(self: &Arc<Self>, tool: &str, call: Call, arguments: Value) -> ToolOutput {
        let is_for_app = matches!(call, Call::App { .. });
        let (running, turn) = match &call {
            Call::WaitForApproval { card } => match self.call_held_by(&card.as_str().into()) {
                Ok(Some(running)) => (running, None),
                Ok(None) => (self.spawn(tool, call, arguments), None),
                Err(error) => return error.into(),
            },
            _ => {
                let turn = self.calls.turn.lock().await;
                (self.spawn(tool, call, arguments), Some(turn))
            }
        };
        let give_way = async {
            let cards_before = self.progress.borrow().cards_waiting;
            tokio::select! {
                () = self.until(|progress| progress.cards_waiting > cards_before || progress.needs_owner) => {}
                () = tokio::time::sleep(APP_TURN), if is_for_app => {}
            }
            drop(turn);
            std::future::pending().await
        };
        let output = tokio::select! { output = running.clone() => output, never = give_way => never };
        self.calls.uncollected.lock().retain(|(_, other)| !other.ptr_eq(&running));
        output
    }

    /// The call that was going when the card came up, unless its result has been collected.
    fn call_held_by(&self, id: &CardId) -> Result<Option<Running>, ToolError> {
        let card = self.engine.card(id).ok().filter(|card| card.task == self.id);
        let uncollected = self.calls.uncollected.lock();
        let call =
            uncollected.iter().rfind(|(began, _)| card.as_ref().is_none_or(|card| *began <= card.asked));
        match (call, card.map(|card| card.state)) {
            (Some((_, running)), _) => Ok(Some(running.clone())),
            (None, Some(CardState::Void { why })) => {
                Err(ToolError::Mistake(format!("Not sent: card {id} is void, because {why}.")))
            }
            (None, Some(_)) => Ok(None),
            (None, None) => {
                Err(ToolError::Mistake(format!("This task has no card {id}, and no call to wait for.")))
            }
        }
    }

    fn still_waiting(&self) -> String {
        match self.engine.waiting_cards_of(&self.id).pop() {
            Some((card, title)) => format!(
                "Waiting for approval: {card}\nThe owner has a card for \"{title}\". \
                 Call wait_for_approval with this card to carry on waiting."
            ),
            None => "Still waiting, for the owner or for the site. Do not repeat the action: \
                     call wait_for_approval with card \"last\" to carry on waiting."
                .into(),
        }
    }

    fn spawn(self: &Arc<Self>, tool: &str, call: Call, arguments: Value) -> Running {
        let (task, tool) = (self.clone(), tool.to_owned());
        let running = tokio::spawn(async move {
            task.ended.run_until_cancelled(task.run(tool, call, arguments)).await.unwrap_or_default()
        });
        let crashed =
            |_| ToolError::Mistake("tapfirst hit a fault of its own; its log has the details.".into()).into();
        let running = running.map(move |joined| joined.unwrap_or_else(crashed)).boxed().shared();
        let mut uncollected = self.calls.uncollected.lock();
        uncollected.push((jiff::Timestamp::now(), running.clone()));
        let excess = uncollected.len().saturating_sub(MOST_UNCOLLECTED);
        uncollected.drain(..excess);
        running
    }

    async fn run(self: &Arc<Self>, tool: String, call: Call, mut arguments: Value) -> ToolOutput {
        self.until(|progress| !progress.taken_over).await;
        if call.acts() {
            drop(self.calls.pose().await);
            self.browsing.lock().agent_acts();
            let doing = if call.fills_in() { TaskState::Preparing } else { TaskState::Observing };
            self.advance(|progress| progress.doing = doing);
        }
        let typing = Typing::inspect(self, &call).await;
        typing.mask(&mut arguments);
        let is_for_app = matches!(call, Call::App { .. });
        if is_for_app {
            mask_card_numbers_in(&mut arguments);
        }
        let subject = self.subject_of(&call);
        let step = self.journal_step(tool, &call, subject.clone(), arguments);
        let subject = subject.unwrap_or_default();
        let (uses_computer, reads_download) = (call.uses_computer(), call.reads_download());

        let mut output = match self.use_tool(call, typing).await {
            Ok(output) => output,
            Err(ToolError::Browser(BrowserError::Held)) => self.still_waiting().into(),
            Err(error) => error.into(),
        };
        if uses_computer {
            // The agent can print anything, so this is no receipt. Nor is the next page one for a command's change.
            self.ledger.lock().take_unread();
            self.words.lock().was_shown(&output.text, &subject);
        } else if reads_download {
            // The agent can write to a download, so no address in it counts as given.
            self.words.lock().was_shown(&output.text, "a PDF");
        } else if is_for_app {
            self.words.lock().page_said(&output.text, &subject);
        } else {
            self.note_signed_in_page();
            self.read_back(&output.text).await;
            let site = self.window().and_then(|window| Site::of(&window.url()?));
            self.words.lock().page_said(&output.text, site.as_ref().map_or(&subject, |site| site.as_str()));
            if let Some(pdf) = self.new_pdf().await {
                self.words.lock().was_shown(&pdf, "a PDF");
                output.text = format!("{pdf}\n\nThe tab, which still shows its page:\n{}", output.text);
            }
        }
        let picture =
            output.picture.as_ref().and_then(|picture| self.keep_picture(&picture.mime, &picture.bytes));
        let text = self.with_notices(&output.text);
        self.journal(Event::Observed { step, text, failed: output.failed, picture });
        output
    }

    /// What the call is about, fit to be shown.
    fn subject_of(&self, call: &Call) -> Option<String> {
        let subject = match call.summary().1 {
            Subject::Nothing => None,
            Subject::Words(words) => Some(words.into()),
            Subject::Element(target) => {
                Some(self.words.lock().element(&target.0).unwrap_or_else(|| target.0.clone()))
            }
        };
        subject.map(|text: String| self.engine.subject_of(&text))
    }

    fn journal_step(&self, tool: String, call: &Call, subject: Option<String>, arguments: Value) -> i64 {
        let (deed, _) = call.summary();
        // Opening a site has its own entry, from the gate.
        let opens = matches!(call, Call::BrowserNavigate { .. } | Call::WebSearch { .. });
        let is_on_page = !opens && !call.uses_computer() && !matches!(call, Call::App { .. });
        let page = self.window().and_then(|window| window.url()).filter(|_| is_on_page);
        let act = Act {
            title: subject.as_ref().map_or(deed.into(), |subject| format!("{deed} {subject}")),
            site: page.as_ref().and_then(Site::of),
            tool: Some(tool),
            subject,
            ..Act::default()
        };
        let has_own_entry = opens || call.uses_computer() || matches!(call, Call::BrowserFillSecret { .. });
        let grounds = (call.acts() && !has_own_entry).then_some(Grounds::Setting { area: Area::Computer });
        self.journal(Event::Step { act, arguments, grounds })
    }
}

fn mask_card_numbers_in(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mask_card_numbers_in),
        Value::Object(members) => members.values_mut().for_each(mask_card_numbers_in),
        Value::String(text) => *text = mask_card_numbers(text).into_owned(),
        other => {
            if let Cow::Owned(masked) = mask_card_numbers(&other.to_string()) {
                *other = masked.into();
            }
        }
    }
}
