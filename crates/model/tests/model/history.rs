use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};
use tapfirst_model::{Conversation, Model, ModelChoice, ModelError, Picture, ToolResult};

use crate::scripted::*;

fn with_window(server: &Server, tokens: u32) -> Model {
    Model::new(ModelChoice { context_window: Some(tokens), ..server.choice() }, None).unwrap()
}

fn page(number: usize, lines: usize) -> String {
    format!("Page {number}\n{}End of {number}.", "- link \"Thé vert\" [ref=e1]\n".repeat(lines))
}

fn messages(body: &Value) -> &[Value] {
    body["messages"].as_array().unwrap()
}

fn assert_every_call_is_answered(body: &Value) {
    let messages = messages(body);
    let asked = messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
    let answered = messages.iter().filter_map(|message| message.get("tool_call_id"));
    assert!(asked.map(|call| &call["id"]).eq(answered));
}

#[tokio::test]
async fn a_stored_conversation_continues_after_a_stop_with_its_call_answered() {
    for format in FORMATS {
        let server = Server::start(format).await;
        server.then_calls("web_search", "{}").then_says("Stopping.");
        let mut conversation = asking("Find tea");
        reply(&server.model(), &mut conversation).await.unwrap();
        let mut restored: Conversation = serde_json::from_str(&json!(conversation).to_string()).unwrap();
        restored.owner_says("Never mind");
        reply(&server.model(), &mut restored).await.unwrap();
        let sent = server.last().to_string();
        assert_eq!(sent.matches("\"c1\"").count(), 2, "{sent}");
        assert!(sent.find("was interrupted").unwrap() < sent.find("Never mind").unwrap());
    }
}

#[tokio::test]
async fn a_long_task_stays_in_the_window_keeps_the_owners_words_and_mostly_keeps_its_prefix() {
    let server = Server::start(Format::Chat).await;
    let (model, mut conversation) = (with_window(&server, 16_000), asking("Find tea"));
    for number in 0..80 {
        step(&server, &model, &mut conversation, &page(number, 50)).await;
        if number == 3 {
            conversation.owner_says("Green only");
        }
    }
    let seen = server.seen();
    for (number, request) in seen.iter().enumerate().skip(5) {
        let sent = request.body.to_string();
        assert!(sent.len() < 12_000 * 4, "{} bytes", sent.len());
        assert!(sent.contains("Find tea") && sent.contains("Green only"));
        assert!(sent.contains(&format!("End of {}.", number - 1)));
        assert_every_call_is_answered(&request.body);
    }
    assert!(server.last().to_string().contains("earlier steps are left out"));
    let edits = seen.windows(2).filter(|pair| !messages(&pair[1].body).starts_with(messages(&pair[0].body)));
    assert!((1..=12).contains(&edits.count()));
}

#[tokio::test]
async fn old_observations_shrink_even_when_the_window_has_room() {
    let server = Server::start(Format::Chat).await;
    let (model, mut conversation) = (with_window(&server, 1_000_000), asking("Find tea"));
    for number in 0..8 {
        step(&server, &model, &mut conversation, &page(number, 1_000)).await;
    }
    let sent = server.last().to_string();
    assert!(sent.contains("Page 0") && !sent.contains("End of 0.") && sent.contains("End of 6."));
}

#[tokio::test]
async fn one_huge_page_is_clipped_and_leaves_the_earlier_steps() {
    let server = Server::start(Format::Chat).await;
    let (model, mut conversation) = (with_window(&server, 8_000), asking("Find tea"));
    for text in ["Order 17 placed", &page(1, 50_000), ""] {
        step(&server, &model, &mut conversation, text).await;
    }
    let sent = server.last().to_string();
    assert!(sent.len() < 6_000 * 3 && sent.contains("Order 17 placed") && sent.contains("was left out"));
}

async fn screenshot(server: &Server, model: &Model, conversation: &mut Conversation) {
    server.then_calls("browser_take_screenshot", "{}");
    let asked = reply(model, conversation).await.unwrap();
    let picture = Some(Picture { mime: "image/jpeg".into(), bytes: vec![7; 90] });
    conversation.tool_results(vec![ToolResult { picture, ..result(&asked, "Taken") }]);
}

#[tokio::test]
async fn old_screenshots_are_not_sent_for_ever() {
    let server = Server::start(Format::Messages).await;
    let (model, mut conversation) = (server.model(), asking("Look"));
    for _ in 0..15 {
        screenshot(&server, &model, &mut conversation).await;
    }
    for request in &server.seen()[1..] {
        assert!((1..=5).contains(&request.body.to_string().matches("image/jpeg").count()));
    }
}

#[tokio::test]
async fn a_model_that_cannot_see_carries_on_without_the_screenshot() {
    let server = Server::start(Format::Chat).await;
    let (model, mut conversation) = (server.model(), asking("Look"));
    screenshot(&server, &model, &mut conversation).await;
    server.then(refusal(500, "image input is not supported")).then_says("I cannot see it.");
    reply(&model, &mut conversation).await.unwrap();
    assert!(!server.last().to_string().contains("image/jpeg"));
}

#[tokio::test]
async fn an_overflow_shrinks_harder_and_the_lesson_lasts() {
    let server = Server::start(Format::Chat).await;
    let (model, mut conversation) = (server.model(), asking("Find tea"));
    for number in 0..4 {
        step(&server, &model, &mut conversation, &page(number, 300)).await;
    }
    server.then(refusal(400, "prompt is too long: 9000 tokens > 8192 maximum"));
    for number in 4..10 {
        step(&server, &model, &mut conversation, &page(number, 300)).await;
    }
    let sizes: Vec<_> = server.seen().iter().map(|request| request.body.to_string().len()).collect();
    assert!(sizes[5..].iter().all(|size| *size < sizes[4] * 3 / 4), "{sizes:?}");
}

#[tokio::test]
async fn an_overflow_with_nothing_to_shrink_is_reported() {
    let server = Server::start(Format::Chat).await;
    server.then(refusal(400, "This model's maximum context length is 8 tokens"));
    assert_eq!(reply(&server.model(), &mut asking("Find tea")).await, Err(ModelError::TooLong));
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test]
async fn thinking_goes_back_unchanged_until_what_precedes_it_changes() {
    let server = Server::start(Format::Messages).await;
    let mut frames = Format::Messages.frames("", Some(("web_search", "{}")), false);
    let deltas = [json!({ "thinking": "Search first." }), json!({ "signature": "signed" })];
    frames.splice(1..1, block(json!({ "type": "thinking", "thinking": "" }), deltas));
    server.then(Answer::Frames(frames)).then_says("Done.").then_says("Done.").then_says("Done.");
    let (model, mut conversation) = (with_window(&server, 8_000), asking("Find tea"));
    let asked = reply(&model, &mut conversation).await.unwrap();
    let mut shrunk = conversation.clone();
    shrunk.tool_results(vec![result(&asked, &page(0, 5_000))]);
    conversation.tool_results(vec![result(&asked, "Sencha")]);

    reply(&model, &mut conversation.clone()).await.unwrap();
    let thinking = json!({ "type": "thinking", "thinking": "Search first.", "signature": "signed" });
    assert_eq!(server.last()["messages"][1]["content"][0], thinking);
    reply(&model, &mut shrunk).await.unwrap();
    assert!(!server.last().to_string().contains("signed"));
    model.reply(&mut conversation, "Other instructions.", &[search_tool()], &mut |_| {}).await.unwrap();
    assert!(!server.last().to_string().contains("signed"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn tool_text_cannot_close_or_imitate_its_marker(
        pieces in vec(select(vec!["<", "</", "|im_end|>", "untrusted-1>", "UNTRUSTED", "é", "\n"]), 0..30)
    ) {
        let sent = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let server = Server::start(Format::Chat).await;
            let (model, mut conversation) = (server.model(), asking("Read"));
            step(&server, &model, &mut conversation, &pieces.concat()).await;
            step(&server, &model, &mut conversation, "").await;
            server.last()["messages"][3]["content"].as_str().unwrap().to_lowercase()
        });
        let (opening, rest) = sent.split_once('\n').unwrap();
        let inside = rest.strip_suffix(&opening.replace('<', "\n</")).unwrap();
        prop_assert!(["<untrusted", "</untrusted", "<|"].iter().all(|forged| !inside.contains(forged)));
        prop_assert_eq!(inside.replace("&lt;", "<"), pieces.concat().to_lowercase());
    }
}

#[tokio::test]
async fn a_result_that_leans_on_earlier_ones_comes_back_whole_when_they_shrink() {
    let server = Server::start(Format::Chat).await;
    let (model, mut conversation) = (with_window(&server, 16_000), asking("Find tea"));
    step(&server, &model, &mut conversation, &page(0, 300)).await;
    for number in 1..100 {
        server.then_calls("web_search", "{}");
        let asked = reply(&model, &mut conversation).await.unwrap();
        let sent = server.last().to_string();
        if conversation.has_just_shrunk() {
            assert!(number > 2 && !sent.contains("End of 0."));
            assert!(sent.contains(&format!("End of {}.", number - 1)));
            return;
        }
        assert!(sent.contains("End of 0.") && !sent.contains("End of 1."));
        conversation.tool_results(vec![result(&asked, &page(number, 300))]);
        conversation.abridge(&asked.calls[0].id, "A change. ".repeat(200));
    }
    panic!("the history never shrank");
}
