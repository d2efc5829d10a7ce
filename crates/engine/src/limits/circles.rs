//! Notices an agent that goes round in circles: the same calls, in the same order, with the same results.
//!
//! Paging shows something new each time, and waiting is allowed to show nothing new, so neither counts.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use serde_json::Value;

use crate::ToolOutput;

const LONGEST_CIRCLE: usize = 10;
/// How many rounds end a task: of one call, and of a circle of several.
const ROUNDS_OF_FAILURE: (usize, usize) = (6, 5);
const ROUNDS_OF_SAMENESS: (usize, usize) = (12, 6);
const ROUNDS_OUTSIDE: usize = 20;
const WARNED_ROUNDS: usize = 2;

const WAITS: [&str; 3] = ["browser_wait_for", "wait_for_approval", "ask_owner"];
/// A call that works and takes this long, such as a command that sleeps, is a wait too.
const SLOW: Duration = Duration::from_secs(10);
const REFERENCE: &str = "[ref=";

#[derive(Default)]
pub(super) struct Circles {
    /// Newest first.
    steps: VecDeque<Step>,
    /// Those of the latest outline, in order.
    references: Vec<String>,
}

pub(super) struct Action {
    hasher: DefaultHasher,
    waits: bool,
}

struct Step {
    likeness: u64,
    failed: bool,
    waited: bool,
}

pub(super) enum Judgement {
    Fine,
    Warn,
    Stop(&'static str),
}

impl Circles {
    /// A page that is loaded again has new references, so an element counts by its place in the outline.
    pub fn action(&self, tool: &str, arguments: &Value) -> Action {
        let mut hasher = DefaultHasher::new();
        tool.hash(&mut hasher);
        self.hash_value(arguments, &mut hasher);
        Action { hasher, waits: WAITS.contains(&tool) }
    }

    pub fn add(
        &mut self,
        action: Action,
        output: &ToolOutput,
        took: Duration,
        only_failures: bool,
    ) -> Judgement {
        let Action { mut hasher, waits } = action;
        if !output.failed {
            self.hash_screen(output, &mut hasher);
        }
        let waited = waits || !output.failed && took >= SLOW;
        self.steps.push_front(Step { likeness: hasher.finish(), failed: output.failed && !waits, waited });
        self.steps.truncate(LONGEST_CIRCLE * ROUNDS_OUTSIDE);

        let mut judgement = Judgement::Fine;
        for length in 1..=LONGEST_CIRCLE {
            let Some((most, why)) = self.allowance(length, only_failures) else { continue };
            match self.rounds(length) {
                rounds if rounds >= most => return Judgement::Stop(why),
                rounds if rounds + WARNED_ROUNDS >= most => judgement = Judgement::Warn,
                _ => {}
            }
        }
        judgement
    }

    /// How often the latest `length` steps may come round, if there is a limit to that.
    fn allowance(&self, length: usize, only_failures: bool) -> Option<(usize, &'static str)> {
        let circle = || self.steps.iter().take(length);
        let pick = |(alone, several)| if length == 1 { alone } else { several };
        if circle().any(|step| step.failed) {
            let most = if only_failures { ROUNDS_OUTSIDE } else { pick(ROUNDS_OF_FAILURE) };
            Some((most, "The same action kept failing."))
        } else if only_failures || circle().any(|step| step.waited) {
            None
        } else {
            Some((pick(ROUNDS_OF_SAMENESS), "The same screen kept coming back."))
        }
    }

    fn rounds(&self, length: usize) -> usize {
        let pairs = self.steps.iter().zip(self.steps.iter().skip(length));
        1 + pairs.take_while(|(step, earlier)| step.likeness == earlier.likeness).count() / length
    }

    fn hash_value(&self, value: &Value, hasher: &mut DefaultHasher) {
        match value {
            Value::String(text) => match self.references.iter().position(|reference| reference == text) {
                Some(place) => place.hash(hasher),
                None => text.hash(hasher),
            },
            Value::Array(items) => items.iter().for_each(|item| self.hash_value(item, hasher)),
            Value::Object(fields) => fields.values().for_each(|field| self.hash_value(field, hasher)),
            plain => plain.hash(hasher),
        }
    }

    fn hash_screen(&mut self, output: &ToolOutput, hasher: &mut DefaultHasher) {
        output.picture.as_ref().map(|picture| &picture.bytes).hash(hasher);
        let mut pieces = output.text.split(REFERENCE);
        pieces.next().hash(hasher);
        let (references, rest): (Vec<_>, Vec<_>) = pieces.filter_map(|piece| piece.split_once(']')).unzip();
        rest.hash(hasher);
        if !references.is_empty() {
            self.references = references.into_iter().map(String::from).collect();
        }
    }
}
