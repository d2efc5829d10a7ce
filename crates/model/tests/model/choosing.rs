use tapfirst_model::{Model, ModelChoice, ModelError, Provider};

use crate::scripted::*;

#[test]
fn a_model_name_may_contain_colons() {
    let choice: ModelChoice = "ollama:gpt-oss:20b".parse().unwrap();
    assert_eq!((choice.provider, choice.name.as_str()), (Provider::Ollama, "gpt-oss:20b"));
    assert_eq!(choice.to_string(), "ollama:gpt-oss:20b");
}

#[test]
fn a_malformed_choice_says_how_to_write_one() {
    let error = |text: &str| text.parse::<ModelChoice>().unwrap_err().to_string();
    assert!(error("claude").contains("PROVIDER:NAME"));
    assert!(error("openai: ").contains("PROVIDER:NAME"));
    assert!(Provider::ALL.iter().all(|provider| error("llama3:8b").contains(&provider.to_string())));
}

#[test]
fn every_provider_suggests_a_model() {
    assert!(Provider::ALL.iter().all(|provider| !provider.suggested_models().is_empty()));
}

#[test]
fn a_hosted_service_without_a_key_fails_at_once_and_names_the_variable() {
    for key in [None, Some(" \n".into())] {
        let error = Model::new("anthropic:any".parse().unwrap(), key).unwrap_err();
        assert!(error.to_string().contains("ANTHROPIC_API_KEY"), "{error}");
    }
    assert!(Model::new("ollama:any".parse().unwrap(), None).is_ok());
}

#[test]
fn an_unusable_key_or_base_url_is_refused_without_being_quoted() {
    let choice: ModelChoice = "openai:any".parse().unwrap();
    assert_eq!(Model::new(choice.clone(), Some("sk-a\nb".into())).unwrap_err(), ModelError::MalformedKey);
    for typed in ["ftp://localhost", "http://me:hunter2@localhost", "not an address"] {
        let error =
            Model::new(ModelChoice { base_url: Some(typed.into()), ..choice.clone() }, None).unwrap_err();
        assert!(
            matches!(error, ModelError::BadBaseUrl(_)) && !error.to_string().contains("hunter2"),
            "{typed}"
        );
    }
}

#[tokio::test]
async fn base_urls_work_as_people_type_them() {
    for (format, end) in [(Format::Messages, "messages"), (Format::Chat, "chat/completions")] {
        let server = Server::start(format).await;
        for (typed, path) in [
            ("http://HOST", "/v1/END"),
            ("HOST/", "/v1/END"),
            (" http://HOST/v1 ", "/v1/END"),
            ("http://HOST/v1/", "/v1/END"),
            ("http://HOST/gateway", "/gateway/v1/END"),
            ("http://HOST/v1beta/openai/?version=2", "/v1beta/openai/END?version=2"),
            ("http://HOST/api/END", "/api/END"),
        ] {
            let base_url = Some(typed.replace("HOST", &server.address).replace("END", end));
            server.then_says("OK");
            Model::new(ModelChoice { base_url, ..server.choice() }, None).unwrap().check().await.unwrap();
            let seen = server.seen().pop().unwrap();
            assert_eq!(seen.path, path.replace("END", end));
            assert!(!seen.headers.contains_key("authorization") && !seen.headers.contains_key("x-api-key"));
        }
    }
}

#[tokio::test]
async fn the_name_is_sent_exactly_as_written() {
    for format in [Format::Chat, Format::Responses] {
        let server = Server::start(format).await;
        server.then_says("OK");
        let choice = ModelChoice { name: "qwen3-max".into(), ..server.choice() };
        Model::new(choice, None).unwrap().check().await.unwrap();
        let sent = server.last();
        assert_eq!(sent["model"], "qwen3-max");
        assert!(sent.get("reasoning_effort").is_none() && sent.get("reasoning").is_none(), "{sent}");
    }
}
