use serde_json::{Value, json};
use tapfirst_model::{Model, ModelChoice, Picture, Provider, ToolCall, ToolResult, Usage};

use crate::scripted::*;

#[tokio::test]
async fn text_streams_and_a_call_arrives_whole_with_its_usage() {
    for format in FORMATS {
        let server = Server::start(format).await;
        let call = Some(("web_search", r#"{"query":"green tea"}"#));
        server.then(Answer::Frames(format.frames("Let me look.", call, false)));
        let model = server.model();
        let (reply, pieces) =
            tokio::spawn(async move { watch(&model, &mut asking("Find tea")).await }).await.unwrap();
        let reply = reply.unwrap();
        assert_eq!(pieces, ["Let ", "me ", "look."]);
        assert_eq!(reply.text, "Let me look.");
        let arguments = json!({ "query": "green tea" });
        assert_eq!(reply.calls, [ToolCall { id: "c1".into(), name: "web_search".into(), arguments }]);
        assert_eq!(reply.usage, Usage { input: 100, cached: 60, cache_written: 0, output: 7, reasoning: 0 });
    }
}

/// The request that follows a call whose result has a screenshot.
async fn after_a_screenshot(format: Format) -> Seen {
    let server = Server::start(format).await;
    let (model, mut conversation) = (server.model(), asking("Find tea"));
    server.then_calls("web_search", r#"{"query":"tea"}"#).then_says("Found.");
    let asked = reply(&model, &mut conversation).await.unwrap();
    let picture = Some(Picture { mime: "image/png".into(), bytes: b"png".to_vec() });
    conversation.tool_results(vec![ToolResult { picture, ..result(&asked, "Sencha") }]);
    reply(&model, &mut conversation).await.unwrap();
    server.seen().pop().unwrap()
}

fn is_marked(text: &Value) -> bool {
    let text = text.as_str().unwrap();
    text.starts_with("<untrusted-") && text.contains(">\nSencha\n</untrusted-")
}

#[tokio::test]
async fn anthropic_gets_the_screenshot_inside_the_result_and_cache_breakpoints() {
    let Seen { headers, body, .. } = after_a_screenshot(Format::Messages).await;
    assert_eq!(headers["x-api-key"], KEY);
    assert_eq!(headers["anthropic-version"], "2023-06-01");
    let tool = json!({ "name": "web_search", "description": "Searches the web.", "input_schema": search_tool().schema });
    assert_eq!(body["tools"], json!([tool]), "our search, not the provider's own");
    let (system, messages) = (&body["system"][0], &body["messages"]);
    assert!(system["text"].as_str().unwrap().contains("<untrusted-ID>"));
    let call = json!({ "type": "tool_use", "id": "c1", "name": "web_search", "input": { "query": "tea" } });
    assert_eq!(messages[1], json!({ "role": "assistant", "content": [call] }));
    let result = &messages[2]["content"][0];
    assert_eq!(result["tool_use_id"], "c1");
    assert!(is_marked(&result["content"][0]["text"]));
    assert_eq!(
        result["content"][1]["source"],
        json!({ "type": "base64", "media_type": "image/png", "data": "cG5n" })
    );
    for marked in [system, &messages[0]["content"][0], result] {
        assert_eq!(marked["cache_control"], json!({ "type": "ephemeral" }));
    }
}

#[tokio::test]
async fn a_compatible_server_gets_the_screenshot_after_the_result() {
    let Seen { headers, body, .. } = after_a_screenshot(Format::Chat).await;
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(body["tools"][0]["function"]["parameters"], search_tool().schema);
    assert_eq!(body["stream_options"]["include_usage"], true);
    let messages = body["messages"].as_array().unwrap();
    let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
    assert_eq!(messages[2]["tool_calls"][0]["function"]["arguments"], r#"{"query":"tea"}"#);
    assert_eq!(messages[3]["tool_call_id"], "c1");
    assert!(is_marked(&messages[3]["content"]));
    assert_eq!(messages[4]["content"][1]["image_url"]["url"], "data:image/png;base64,cG5n");
}

#[tokio::test]
async fn openai_gets_function_tools_and_is_told_to_store_nothing() {
    let Seen { body, .. } = after_a_screenshot(Format::Responses).await;
    assert_eq!(body["tools"][0]["type"], "function", "our search, not the provider's own");
    assert_eq!(body["store"], false);
    assert!(body["prompt_cache_key"].is_string());
    let input = &body["input"];
    assert_eq!([&input[2]["call_id"], &input[3]["call_id"]], ["c1", "c1"]);
    assert!(is_marked(&input[3]["output"]));
    assert_eq!(input[4]["content"][1]["image_url"], "data:image/png;base64,cG5n");
}

#[tokio::test]
async fn openrouter_is_asked_to_cache_for_claude() {
    let server = Server::start(Format::Chat).await;
    server.then_says("Hello.");
    let choice =
        ModelChoice { provider: Provider::Openrouter, name: "anthropic/any".into(), ..server.choice() };
    reply(&Model::new(choice, None).unwrap(), &mut asking("Hi")).await.unwrap();
    assert_eq!(server.last()["cache_control"], json!({ "type": "ephemeral" }));
}

#[tokio::test]
async fn a_simple_server_may_leave_out_ids_indexes_usage_and_the_last_frame() {
    let calls = json!([
        { "function": { "name": "web_search", "arguments": { "query": "tea" } } },
        { "function": { "name": "browser_snapshot", "arguments": "" } },
    ]);
    for end in [json!("[DONE]"), json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] })] {
        let server = Server::start(Format::Chat).await;
        server.then(Answer::Frames(vec![delta(json!({ "tool_calls": calls })), end]));
        let reply = reply(&server.model(), &mut asking("Find tea")).await.unwrap();
        let arguments: Vec<_> = reply.calls.iter().map(|call| call.arguments.clone()).collect();
        assert_eq!(arguments, [json!({ "query": "tea" }), json!({})]);
        assert_ne!(reply.calls[0].id, reply.calls[1].id);
        assert!(reply.usage.input > 0, "a call that the server did not count is still not free");
    }
}

#[tokio::test]
async fn interleaved_calls_are_kept_apart() {
    let piece = |index: u8, function: Value| {
        delta(json!({ "tool_calls": [{ "index": index, "function": function }] }))
    };
    let server = Server::start(Format::Chat).await;
    server.then(Answer::Frames(vec![
        piece(0, json!({ "name": "first", "arguments": "{\"n\":" })),
        piece(1, json!({ "name": "second", "arguments": "{\"n\":" })),
        piece(0, json!({ "arguments": "1}" })),
        piece(1, json!({ "arguments": "2}" })),
        json!("[DONE]"),
    ]));
    let reply = reply(&server.model(), &mut asking("Count")).await.unwrap();
    let calls: Vec<_> =
        reply.calls.iter().map(|call| format!("{} {}", call.name, call.arguments["n"])).collect();
    assert_eq!(calls, ["first 1", "second 2"]);
}

#[tokio::test]
async fn a_quick_question_holds_nothing_else_and_is_not_repeated() {
    let server = Server::start(Format::Chat).await;
    server.then_says("No").then(refusal(503, "busy"));
    assert_eq!(server.model().ask("Yes or no.", "Is it a purchase?").await.unwrap().text, "No");
    let sent = json!([{ "role": "system", "content": "Yes or no." }, { "role": "user", "content": "Is it a purchase?" }]);
    assert_eq!(server.last()["messages"], sent);
    assert!(server.last().get("tools").is_none());
    assert!(server.model().ask("Yes or no.", "And this?").await.is_err());
    assert_eq!(server.seen().len(), 2);
}
