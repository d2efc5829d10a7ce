//! Ollama's own chat API.

use serde_json::{Value, json};

use super::{CAPTION, count, list, text};
use crate::{
    Conversation, Usage,
    conversation::{Step, Thought},
    draft::{Draft, Stop},
    prompt::{Prompt, Said},
};

pub(super) fn body(prompt: &Prompt, conversation: &Conversation, max_tokens: u32) -> Value {
    let mut messages = vec![json!({ "role": "system", "content": prompt.system })];
    for said in conversation.said() {
        match said {
            Said::Owner(text) => messages.push(json!({ "role": "user", "content": text })),
            Said::Model { thoughts, text, steps } => {
                messages.push(reply(thoughts, &text, steps));
                messages.extend(steps.iter().map(result));
                let pictures = steps.iter().filter_map(Step::screenshot);
                messages.extend(pictures.map(
                    |picture| json!({ "role": "user", "content": CAPTION, "images": [picture.base64] }),
                ));
            }
        }
    }
    // Left to itself, Ollama takes 4,096 tokens on most machines, and silently drops the oldest messages: the goal.
    let options = json!({ "num_ctx": prompt.choice.window(), "num_predict": max_tokens });
    json!({ "messages": messages, "options": options, "truncate": false })
}

fn reply(thoughts: &[Thought], text: &str, steps: &[Step]) -> Value {
    let thinking = thoughts.iter().find_map(|thought| match thought {
        Thought::Text(text) => Some(text.as_str()),
        _ => None,
    });
    let call = |Step { call, .. }: &Step| json!({ "id": call.id, "function": { "name": call.name, "arguments": call.arguments } });
    let calls: Value = steps.iter().map(call).collect();
    json!({ "role": "assistant", "content": text, "thinking": thinking.unwrap_or_default(), "tool_calls": calls })
}

fn result(step: &Step) -> Value {
    json!({ "role": "tool", "tool_name": step.call.name, "tool_call_id": step.call.id, "content": step.result() })
}

pub(super) fn read(frame: &Value, draft: &mut Draft) {
    draft.text.push_str(text(frame, "/message/content"));
    draft.add_reasoning(text(frame, "/message/thinking"));
    for call in list(frame, "/message/tool_calls") {
        draft.start_call(None, text(call, "/id"), text(call, "/function/name"));
        draft.add_arguments(None, call.pointer("/function/arguments"));
    }
    if frame.get("done") == Some(&Value::Bool(true)) {
        draft.counted = Usage {
            input: count(frame, "/prompt_eval_count"),
            cached: count(frame, "/prompt_eval_cached_count"),
            output: count(frame, "/eval_count"),
            ..Usage::default()
        };
        draft.stop_for(text(frame, "/done_reason"));
        draft.end(Stop::Finished);
    }
}
