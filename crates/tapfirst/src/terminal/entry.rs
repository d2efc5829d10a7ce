//! A journal entry, as one line.

use anstyle::Style;
use tapfirst_classify::obstacle::Obstacle;
use tapfirst_gate::Answer;
use tapfirst_store::{Barrier, Event, Outcome, TaskState};

use super::{BAD, BOLD, DIM, GOOD, HEED, card, clipped, line};

const LONGEST_RESULT: usize = 160;

/// A mark and the words, styled.
pub fn render(event: &Event) -> String {
    let (style, mark, text) = describe(event);
    format!("{style}{mark} {}{style:#}", line(&text))
}

fn way_past(Barrier { obstacle, site }: &Barrier) -> String {
    let what = match obstacle {
        Obstacle::Challenge => {
            "wants a person to pass a challenge. Take over the screen in the web app, or run"
        }
        Obstacle::Passkey => "asked for a passkey, which the agent's browser cannot give. To use yours, run",
        Obstacle::Refusal => "seems to turn automated browsers away. If it only does so at its sign-in, run",
    };
    format!("{site} {what}: tapfirst sign-in {site}")
}

fn describe(event: &Event) -> (Style, char, String) {
    match event {
        Event::OwnerSaid { text } => (BOLD, '›', format!("You: {text}")),
        Event::AgentSaid { text } => (Style::new(), '›', format!("Agent: {text}")),
        Event::AgentAsked { text, .. } => (HEED, '?', format!("The agent asks: {text}")),
        Event::Barred { barrier } => (HEED, '?', way_past(barrier)),
        Event::ModelCalled { model, input_tokens, output_tokens, cost, .. } => {
            (DIM, '·', format!("{model} read {input_tokens} tokens and wrote {output_tokens}, for {cost}"))
        }
        Event::ModelAwaited { reason, seconds } => {
            (HEED, '·', format!("{reason}. Trying again in {seconds} s"))
        }
        Event::Step { act, .. } => (DIM, '·', act.title.clone()),
        Event::Overtaken { act } => (HEED, '·', format!("Not done, since you wrote first: {}", act.title)),
        Event::Observed { text, failed: true, .. } => (HEED, '!', clipped(text, 2 * LONGEST_RESULT)),
        Event::Observed { text, .. } => (DIM, '·', format!("Saw: {}", clipped(text, LONGEST_RESULT))),
        Event::Passed { act, grounds } => (DIM, '·', format!("{} ({grounds})", act.title)),
        Event::Dropped { site } => (DIM, '·', format!("Dropped tracking or advertising for {site}")),
        Event::Parked { act } => {
            (DIM, '·', format!("Parked, since the page sent it by itself: {}", act.title))
        }
        Event::Refused { act, reason } => (BAD, '✗', format!("Refused: {}. {reason}", act.title)),
        Event::Asked { act, card, .. } => (HEED, '?', format!("{} (card {card})", act.title)),
        Event::Answered { act, answer, note, .. } => {
            let (style, mark) = if *answer == Answer::Deny { (BAD, '✗') } else { (GOOD, '✓') };
            let note = note.as_ref().map(|note| format!(" (“{note}”)")).unwrap_or_default();
            (style, mark, format!("{}: {}{note}", card::name(*answer), act.title))
        }
        Event::Discarded { site } => (DIM, '·', format!("You discarded the local data of {site}")),
        Event::DenialLifted { card } => (DIM, '·', format!("You lifted the denial of card {card}")),
        Event::Voided { card, why } => (HEED, '✗', format!("Card {card} is void: {why}")),
        Event::Sending { act, grounds } => (Style::new(), '→', format!("{} ({grounds})", act.title)),
        Event::Sent { outcome, detail, .. } => match outcome {
            Outcome::Accepted => (DIM, '←', format!("Accepted: {detail}")),
            Outcome::Rejected => (HEED, '←', format!("Rejected: {detail}")),
            Outcome::NotSent => (HEED, '←', format!("Not sent: {detail}")),
            Outcome::Unknown => (BAD, '←', format!("It may or may not have happened: {detail}")),
        },
        Event::Receipt { address, reference, undo, .. } => {
            let reference = reference.as_ref().map(|number| format!(" {number}")).unwrap_or_default();
            let undo = undo.as_ref().map(|way| {
                let until = way.until.map(|until| format!(" until {until:.0}")).unwrap_or_default();
                format!(". It offers “{}”{until}: see `tapfirst revert`", way.words)
            });
            (DIM, '·', format!("Receipt{reference}, from {address}{}", undo.unwrap_or_default()))
        }
        Event::WorksIn { folder } => (DIM, '·', format!("Began to change {folder}")),
        Event::Undone { redo, restored, kept } => {
            let verb = if *redo { "redid" } else { "undid" };
            (GOOD, '↶', format!("You {verb} its changes to your files: {restored} put back, {kept} kept"))
        }
        Event::TakenBack { title, .. } => (GOOD, '↶', format!("You took back: {title}")),
        Event::Dismissed => (DIM, '·', "You dismissed it".into()),
        Event::TookOver => (DIM, '·', "You took over the screen".into()),
        Event::HandedBack => (DIM, '·', "You handed the screen back".into()),
        Event::Ended { state: TaskState::Done, .. } => (GOOD, '✓', TaskState::Done.to_string()),
        Event::Ended { state, note } => {
            (HEED, '!', format!("{state}. {}", note.as_deref().unwrap_or_default()))
        }
    }
}
