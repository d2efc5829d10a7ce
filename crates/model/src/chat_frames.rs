//! Reads tool calls from the frames of a Chat Completions stream.
//!
//! `genai` silently drops a call that has no `index` or whose arguments are an object, and all calls if
//! `[DONE]` never comes. Compatible servers do each of these.

use genai::chat::{ChatFrameSink, FrameCtx, RawFrameRef, StopReason};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{ToolCall, conversation::Thought, stream::Draft};

#[derive(Default)]
pub(crate) struct ChatFrames(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    calls: Vec<Pieces>,
    reasoning: String,
    finish_reason: Option<String>,
    done: bool,
}

#[derive(Default)]
struct Pieces {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl ChatFrameSink for ChatFrames {
    fn on_frame(&self, _: &FrameCtx, frame: RawFrameRef<'_>) {
        let mut seen = self.0.lock();
        seen.done |= frame.data == "[DONE]";
        let frame = frame.json().unwrap_or_default();
        let Some(choice) = frame.pointer("/choices/0") else { return };
        // Only servers that use this name for their reasoning accept it back, and some of those demand it.
        seen.reasoning.push_str(text(choice, "/delta/reasoning_content"));
        for piece in choice.pointer("/delta/tool_calls").and_then(Value::as_array).into_iter().flatten() {
            seen.add(piece);
        }
        let reason = text(choice, "/finish_reason");
        if !reason.is_empty() {
            seen.finish_reason = Some(reason.to_owned());
        }
    }
}

impl ChatFrames {
    pub fn complete(&self, draft: &mut Draft) {
        let Seen { calls, reasoning, finish_reason, done } = std::mem::take(&mut *self.0.lock());
        draft.stop = finish_reason.or_else(|| done.then(|| "stop".to_owned())).map(StopReason::from);
        draft.thoughts.extend((!reasoning.is_empty()).then_some(Thought::Text(reasoning)));
        draft.calls = calls
            .into_iter()
            .map(|Pieces { id, name, arguments, .. }| ToolCall { id, name, arguments: arguments.into() })
            .collect();
    }
}

impl Seen {
    fn add(&mut self, piece: &Value) {
        let index = piece.get("index").and_then(Value::as_u64);
        let (id, name) = (text(piece, "/id"), text(piece, "/function/name"));
        // A name starts a new call, unless the server repeats it for the same ID.
        let latest = self.calls.iter().rfind(|call| call.index == index);
        if latest.is_none_or(|call| !name.is_empty() && (id.is_empty() || id != call.id)) {
            self.calls.push(Pieces { index, id: id.to_owned(), ..Pieces::default() });
        }
        let Some(call) = self.calls.iter_mut().rfind(|call| call.index == index) else { return };
        if !name.is_empty() {
            name.clone_into(&mut call.name);
        }
        match piece.pointer("/function/arguments") {
            None | Some(Value::Null) => {}
            Some(Value::String(more)) => call.arguments.push_str(more),
            Some(whole) => call.arguments.push_str(&whole.to_string()),
        }
    }
}

fn text<'a>(value: &'a Value, place: &str) -> &'a str {
    value.pointer(place).and_then(Value::as_str).unwrap_or_default()
}
