//! Against a real llama.cpp server. Its model is tiny, and calls a tool only by copying examples.

use std::{path::Path, process::Stdio, time::Duration};

use serde_json::json;
use tapfirst_model::{Conversation, Model, ModelChoice, ModelError, ToolSpec};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::timeout,
};

use crate::scripted::*;

/// The status with which the script says that it cannot be installed on this machine.
const UNAVAILABLE: i32 = 77;

async fn start(data: &Path) -> Option<(Child, String)> {
    let mut server = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/apps/model/llama.sh"))
        .arg("serve")
        .arg(data)
        .arg("0")
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stderr.take().unwrap()).lines();
    while let Some(line) = lines.next_line().await.unwrap() {
        eprintln!("{line}");
        if let Some((_, url)) = line.split_once("server is listening on ") {
            tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
            return Some((server, url.trim().to_owned()));
        }
    }
    assert_eq!(server.wait().await.unwrap().code(), Some(UNAVAILABLE), "llama.cpp did not start");
    None
}

async fn ask_weather(model: &Model, conversation: &mut Conversation, city: &str, weather: &str) -> String {
    let schema =
        json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
    let tools =
        [ToolSpec { name: "get_weather".into(), description: "The weather in a city.".into(), schema }];
    conversation.owner_says(format!("What is the weather in {city}?"));
    let asked = model.reply(conversation, "Use the tool.", &tools, &mut |_| {}).await.unwrap();
    let calls: Vec<_> = asked.calls.iter().map(|call| (call.name.as_str(), &call.arguments)).collect();
    assert_eq!(calls, [("get_weather", &json!({ "city": city }))], "{asked:?}");
    conversation.tool_results(vec![result(&asked, weather)]);
    let answer = model.reply(conversation, "Use the tool.", &tools, &mut |_| {}).await.unwrap();
    assert!(answer.calls.is_empty() && answer.usage.cached > 0 && answer.usage.output > 0, "{answer:?}");
    answer.text
}

#[tokio::test]
#[ignore = "installs and runs llama.cpp, which needs micromamba and Python"]
async fn llama_cpp_completes_a_tool_call_and_reads_its_result_in_both_formats() {
    let data = tempfile::tempdir().unwrap();
    let Some((mut llama, url)) = timeout(Duration::from_secs(900), start(data.path())).await.unwrap() else {
        return eprintln!("Skipped, for the reason above.");
    };
    for format in [Format::Chat, Format::Messages] {
        let examples = Server::start(format).await;
        let mut conversation = Conversation::default();
        for (city, weather) in [("Oslo", "snowy"), ("Rome", "sunny"), ("Lima", "cloudy")] {
            examples.then_calls("get_weather", &json!({ "city": city }).to_string());
            examples.then_says(&format!("It is {weather} in {city}."));
            ask_weather(&examples.model(), &mut conversation, city, weather).await;
        }

        let real =
            Model::new(ModelChoice { base_url: Some(url.clone()), ..examples.choice() }, None).unwrap();
        let answer = ask_weather(&real, &mut conversation, "Paris", "foggy").await;
        assert!(answer.contains("foggy"), "{format:?}: {answer}");
        assert_eq!(real.ask("Count.", &"1 ".repeat(9_000)).await, Err(ModelError::TooLong));
    }
    llama.kill().await.unwrap();
}
