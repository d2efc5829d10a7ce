//! One tool call, from the door to its result in the journal.

use std::borrow::Cow;

use serde_json::Value;
use tapfirst_browser::BrowserError;
use tapfirst_classify::mask_card_numbers;
use tapfirst_gate::{Action, Attempt, Digest, Observed, Site};
use tapfirst_store::{ActionSummary, Event, TaskState};

use super::{
    Found, OVERTAKEN, ToolError, ToolOutput,
    arguments::{Call, Subject},
    asides::with_asides,
    browser,
    calls::still_waiting,
    computer::{read_pdf, run_command, use_file},
    desktop, owner,
    pdf::{self, is_pdf},
    typing::Typing,
};
use crate::{door::Intent, live::LiveTask, web::Browsing};

pub(super) async fn run(live: &LiveTask, tool: String, call: Call, mut arguments: Value) -> ToolOutput {
    let LiveTask { task, door, browsing, .. } = live;
    task.until(|progress| !progress.taken_over).await;
    // It may have waited for its turn, or for the screen.
    if task.has_unread() {
        return overtaken(live, tool, &call);
    }
    let digest = Digest::of([&tool, &arguments.to_string()]);
    let summary = summary_of(browsing, tool, &call);
    let Ok(admitted) = door.admit(Intent::unlisted(Action::tool_call(digest), summary.clone())).await else {
        return ToolError::NotAllowed.into();
    };
    if call.acts() {
        browsing.agent_acts().await;
        let doing = if call.fills_in() { TaskState::Preparing } else { TaskState::Observing };
        task.advance(|progress| progress.doing = doing);
    }
    let typing = Typing::inspect(browsing, &call).await;
    typing.mask(&mut arguments);
    if let (Call::BrowserNavigate { .. } | Call::BrowserTabs { .. }, Some(Value::String(url))) =
        (&call, arguments.get_mut("url"))
    {
        *url = browser::shown_address(url);
    }
    if matches!(call, Call::App { .. } | Call::BrowserEvaluate(_)) {
        mask_card_numbers_in(&mut arguments);
    }
    let has_own_entry =
        call.opens() || call.uses_computer() || matches!(call, Call::BrowserFillSecret { .. });
    let grounds = Some(admitted.grounds).filter(|_| call.acts() && !has_own_entry);
    let source = summary.subject.clone().filter(|_| call.uses_computer());
    let step = task.journal(Event::Step { act: summary, arguments, grounds });

    let is_input = call.fills_in() || matches!(call, Call::BrowserPressKey { .. });
    let found = async {
        typing.clear(browsing, digest).await?;
        perform(live, call, admitted.attempt).await
    };
    let output = match found.await {
        Ok(Found::Page(seen)) => {
            browsing.observe(&seen, is_input).await;
            with_asides(browsing, with_new_pdf(browsing, seen.into()).await).await
        }
        Ok(Found::Printed(output)) => {
            door.observe(Observed::Printed {
                source: source.as_deref().unwrap_or("a PDF"),
                text: &output.text,
            });
            output
        }
        Ok(Found::Prose(output)) => output,
        Err(ToolError::Browser(BrowserError::Held)) => still_waiting(task),
        Err(error) => with_new_pdf(browsing, error.into()).await,
    };
    browsing.note_signed_in_page();
    browsing.review_barrier();
    let picture = output.picture.as_ref().and_then(|picture| task.keep_picture(picture));
    task.journal(Event::Observed {
        step,
        text: task.with_notices(&output.text),
        failed: output.failed,
        picture,
    });
    output
}

/// For a call that was proposed before a message of the owner's was read.
pub(super) fn overtaken(live: &LiveTask, tool: String, call: &Call) -> ToolOutput {
    live.task.journal(Event::Overtaken { act: summary_of(&live.browsing, tool, call) });
    String::from(OVERTAKEN).into()
}

async fn perform(live: &LiveTask, call: Call, attempt: Attempt) -> Result<Found, ToolError> {
    let LiveTask { computer, browsing, apps, .. } = live;
    let printed = match call {
        Call::AskOwner { question, take_over } => return owner::ask(browsing, question, take_over).await,
        Call::App { name, arguments } => return Ok(Found::Prose(apps.call(&name, arguments).await)),
        Call::FindAppTools { query } => return Ok(Found::prose(apps.find_tools(&query))),
        Call::RunCommand(call) => run_command(computer, call).await,
        Call::ReadFile(call) if is_pdf(&call.path) => read_pdf(computer, call).await,
        Call::ReadFile(call) => use_file(computer, call).await,
        Call::WriteFile(call) => use_file(computer, call).await,
        Call::EditFile(call) => use_file(computer, call).await,
        Call::ListFiles(call) => use_file(computer, call).await,
        Call::SearchFiles(call) => use_file(computer, call).await,
        Call::DesktopScreenshot {} => desktop::screenshot(computer).await,
        Call::DesktopClick(click) => desktop::click(computer, click).await,
        Call::DesktopType { text } => desktop::type_text(computer, &text.0).await,
        Call::DesktopPressKey { key } => desktop::press_key(computer, &key).await,
        call => return browser::perform(browsing, call, attempt).await,
    };
    printed.map(Found::Printed)
}

async fn with_new_pdf(browsing: &Browsing, mut output: ToolOutput) -> ToolOutput {
    if let Some(text) = pdf::newly_arrived(browsing).await {
        browsing.door.observe(Observed::Printed { source: "a PDF", text: &text });
        output.text = format!("{text}\n\nThe tab, which still shows its page:\n{}", output.text);
    }
    output
}

fn summary_of(browsing: &Browsing, tool: String, call: &Call) -> ActionSummary {
    let (verb, subject) = call.summary();
    let subject = match subject {
        Subject::Nothing => None,
        Subject::Words(url) if matches!(call, Call::BrowserNavigate { .. }) => {
            Some(browser::shown_address(url))
        }
        Subject::Words(words) => Some(words.into()),
        Subject::Element(target) => Some(browsing.element(&target.0).unwrap_or_else(|| target.0.clone())),
    };
    let subject = subject.map(|text: String| browsing.task.engine.subject_of(&text));
    let is_on_page = !call.opens() && !call.uses_computer() && !matches!(call, Call::App { .. });
    let page = browsing.window().and_then(|window| window.url()).filter(|_| is_on_page);
    ActionSummary {
        title: subject.as_ref().map_or(verb.into(), |subject| format!("{verb} {subject}")),
        site: page.as_ref().and_then(Site::of),
        tool: Some(tool),
        subject,
        ..ActionSummary::default()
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
