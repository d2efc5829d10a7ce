//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{append, count, set, text};
use crate::{
    Conversation, ToolSpec, Usage,
    conversation::{Screenshot, Step, Thought},
    draft::{Draft, Stop},
    prompt::{Prompt, Said},
};

pub(super) fn tool(ToolSpec { name, description, schema }: &ToolSpec) -> Value {
    json!({ "name": name, "description": description, "input_schema": schema })
}

pub(super) fn body(prompt: &Prompt, conversation: &Conversation, max_tokens: u32) -> Value {
    let mut system = words(&prompt.system);
    let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
    for said in conversation.said() {
        match said {
            Said::Owner(text) => messages.push(("user", vec![words(text)])),
            Said::Model { thoughts, text, steps } => {
                let thinking = thoughts.iter().filter_map(Thought::block).cloned();
                let text = (!text.is_empty()).then(|| words(&text));
                messages.push(("assistant", thinking.chain(text).chain(steps.iter().map(call)).collect()));
                messages.extend((!steps.is_empty()).then(|| ("user", steps.iter().map(result).collect())));
            }
        }
    }
    // Three of the four breakpoints: tools and instructions, where the last request ended, and the end.
    let ends = messages.iter_mut().rev().filter(|(role, _)| *role == "user").take(2);
    for block in ends.filter_map(|(_, blocks)| blocks.last_mut()).chain([&mut system]) {
        set(block, "cache_control", json!({ "type": "ephemeral" }));
    }
    let messages: Value =
        messages.into_iter().map(|(role, content)| json!({ "role": role, "content": content })).collect();
    json!({ "system": [system], "messages": messages, "max_tokens": max_tokens })
}

fn words(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn call(Step { call, .. }: &Step) -> Value {
    json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments })
}

fn result(step: &Step) -> Value {
    let content = match step.screenshot() {
        Some(Screenshot { mime, base64 }) => {
            let source = json!({ "type": "base64", "media_type": mime, "data": base64 });
            json!([words(&step.result()), { "type": "image", "source": source }])
        }
        None => step.result().into(),
    };
    json!({ "type": "tool_result", "tool_use_id": step.call.id, "content": content })
}

pub(super) fn read(kind: &str, frame: &Value, draft: &mut Draft) {
    let index = frame.get("index").and_then(Value::as_u64);
    match kind {
        "message_start" => note_usage(frame.pointer("/message/usage"), &mut draft.counted),
        "content_block_start" => {
            let Some(block) = frame.get("content_block") else { return };
            match text(block, "/type") {
                "tool_use" => draft.start_call(index, text(block, "/id"), text(block, "/name")),
                "thinking" | "redacted_thinking" => draft.thoughts.push(Thought::Sealed(block.clone())),
                _ => draft.text.push_str(text(block, "/text")),
            }
        }
        "content_block_delta" => {
            draft.text.push_str(text(frame, "/delta/text"));
            draft.add_arguments(index, frame.pointer("/delta/partial_json"));
            if let Some(Thought::Sealed(block)) = draft.thoughts.last_mut() {
                append(block, "thinking", text(frame, "/delta/thinking"));
                append(block, "signature", text(frame, "/delta/signature"));
            }
        }
        "message_delta" => {
            note_usage(frame.get("usage"), &mut draft.counted);
            draft.stop_for(text(frame, "/delta/stop_reason"));
        }
        "message_stop" => draft.end(Stop::Finished),
        _ => {}
    }
}

/// A later frame repeats or raises some of the counts. The input leaves out what the cache read or wrote.
fn note_usage(given: Option<&Value>, usage: &mut Usage) {
    let Some(given) = given else { return };
    let fresh = (usage.input - usage.cached - usage.cache_written).max(count(given, "/input_tokens"));
    usage.cached = usage.cached.max(count(given, "/cache_read_input_tokens"));
    usage.cache_written = usage.cache_written.max(count(given, "/cache_creation_input_tokens"));
    usage.input = fresh + usage.cached + usage.cache_written;
    usage.output = usage.output.max(count(given, "/output_tokens"));
    usage.reasoning = usage.reasoning.max(count(given, "/output_tokens_details/thinking_tokens"));
}
