//! A scripted agent behind an OpenAI-compatible endpoint. It keeps nothing between calls, and sees the shop
//! only through the tool results that it is sent.

mod history;
mod outline;
mod plan;

use axum::{Json, extract::State, http::header::CONTENT_TYPE, response::IntoResponse, routing::post};
use serde_json::{Value, json};

use crate::world::{Routes, Shared};
use history::Request;
pub(crate) use plan::goal;

pub(crate) fn routes() -> Routes {
    Routes::new().route("/v1/chat/completions", post(complete))
}

async fn complete(State(world): Shared, Json(request): Json<Request>) -> impl IntoResponse {
    let turn = plan::next_turn(&world.sites.shop, &request);
    let choice = |delta: Value, finish_reason: Option<&str>| {
        let choices = json!([{ "index": 0, "delta": delta, "finish_reason": finish_reason }]);
        json!({ "id": "scripted", "object": "chat.completion.chunk", "model": "scripted", "choices": choices })
    };
    let mut frames = vec![choice(json!({ "role": "assistant" }), None)];
    frames.extend(turn.text.split_inclusive(' ').map(|word| choice(json!({ "content": word }), None)));
    frames.push(match turn.call {
        Some(call) => {
            let function = json!({ "name": call.tool, "arguments": call.arguments.to_string() });
            let id = request.call_id(call.step);
            let calls = json!([{ "index": 0, "id": id, "type": "function", "function": function }]);
            choice(json!({ "tool_calls": calls }), Some("tool_calls"))
        }
        None => choice(json!({}), Some("stop")),
    });
    frames.push(
        json!({ "choices": [], "usage": { "prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0 } }),
    );
    let events: String = frames.iter().map(|frame| format!("data: {frame}\n\n")).collect();
    ([(CONTENT_TYPE, "text/event-stream")], events + "data: [DONE]\n\n")
}
