//! The API over the network: who gets in, and what they get.

use std::{env, fs, io::Read};

use reqwest::{Certificate, Method};
use serde_json::{Value, json};

use crate::{
    harness::{Device, Installation, client, text},
    world::{GuestBook, ScriptedModel, Turn},
};

const OPENAPI: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");

/// Every documented route but signing in, with `1` for each part of its path that varies.
fn owners_routes() -> Vec<(Method, String)> {
    let description: Value = serde_json::from_str(&fs::read_to_string(OPENAPI).unwrap()).unwrap();
    let mut routes = Vec::new();
    for (path, operations) in description["paths"].as_object().unwrap() {
        let parts: Vec<_> =
            path.split('/').map(|part| if part.starts_with('{') { "1" } else { part }).collect();
        let methods =
            operations.as_object().unwrap().keys().map(|method| method.to_uppercase().parse().unwrap());
        routes.extend(
            methods.map(|method| (method, parts.join("/"))).filter(|(_, path)| path != "/api/sign-in"),
        );
    }
    routes
}

#[tokio::test]
async fn the_committed_openapi_description_is_current() {
    let tapfirst = Installation::new();
    let served = client().get(format!("{}/api/openapi.json", tapfirst.link().0)).send().await.unwrap();
    let served = format!("{:#}\n", served.json::<Value>().await.unwrap());
    if env::var_os("TAPFIRST_UPDATE_OPENAPI").is_some() {
        fs::write(OPENAPI, &served).unwrap();
    }
    assert!(fs::read_to_string(OPENAPI).unwrap() == served, "run this test with TAPFIRST_UPDATE_OPENAPI=1");
}

#[tokio::test]
async fn every_route_refuses_a_stranger_and_an_agents_token() {
    let tapfirst = Installation::new();
    let agent = tapfirst.agent_token();
    let stranger = Device { url: agent.url.clone(), token: "a-guess".into() };
    assert!(owners_routes().len() > 40);
    for (method, path) in owners_routes() {
        let bare = client().request(method.clone(), format!("{}{path}", agent.url)).send().await.unwrap();
        assert_eq!(bare.status(), 401, "{method} {path}");
        assert_eq!(stranger.send(method.clone(), &path, json!({})).await.status(), 401, "{method} {path}");
        assert_eq!(agent.send(method.clone(), &path, json!({})).await.status(), 403, "{method} {path}");
    }
    assert_eq!(stranger.status("/relay/default").await, 404);
}

#[tokio::test]
async fn a_foreign_host_or_origin_gets_403_on_every_path() {
    let tapfirst = Installation::new();
    let device = tapfirst.sign_in().await;
    let port = device.url.rsplit_once(':').unwrap().1;
    let foreign = [
        ("host", format!("rebound.example:{port}")),
        ("host", format!("localhost.rebound.example:{port}")),
        ("host", "tapfirst".into()),
        ("origin", "https://other.example".into()),
        ("origin", "http://127.0.0.1:1".into()),
        ("origin", "null".into()),
    ];
    for path in ["/", "/sw.js", "/nothing", "/mcp", "/api/cards", "/api/sign-in", "/api/openapi.json"] {
        for (name, value) in &foreign {
            for method in [Method::GET, Method::POST, Method::OPTIONS] {
                let response = device.request(method, path).header(*name, value).send().await.unwrap();
                assert_eq!(response.status(), 403, "{path} with {name}: {value}");
            }
        }
    }
    let own = device.request(Method::GET, "/api/cards").header("host", format!("localhost:{port}"));
    let own = own.header("origin", format!("http://localhost:{port}")).send().await.unwrap();
    assert_eq!((own.status().as_u16(), &own.headers()["cache-control"]), (200, &"no-store".parse().unwrap()));
}

#[tokio::test]
async fn the_web_app_loads_without_a_sign_in_compressed_and_unframeable() {
    let tapfirst = Installation::new();
    let url = tapfirst.link().0;
    let page = client().get(&url).header("accept-encoding", "gzip").send().await.unwrap();
    let headers = page.headers().clone();
    let header = |name| headers[name].to_str().unwrap();
    assert_eq!((page.status().as_u16(), header("x-content-type-options")), (200, "nosniff"));
    let policy = header("content-security-policy");
    assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"));
    let mut html = String::new();
    flate2::read::GzDecoder::new(&*page.bytes().await.unwrap()).read_to_string(&mut html).unwrap();
    assert!(html.contains("<script"));

    let again = client().get(&url).header("if-none-match", header("etag")).send().await.unwrap();
    assert_eq!(again.status(), 304);
    let worker = client().get(format!("{url}/sw.js")).send().await.unwrap();
    assert!(worker.headers()["content-type"].to_str().unwrap().contains("javascript"));
}

#[tokio::test]
async fn a_malformed_or_huge_request_gets_an_error_in_json() {
    let tapfirst = Installation::new();
    let device = tapfirst.sign_in().await;
    let cases = [
        ("/api/rules", "{".to_owned(), 400),
        ("/api/rules", json!({"effect": "allow", "kind": "purchase"}).to_string(), 400),
        ("/api/tasks", json!({"aim": "none"}).to_string(), 400),
        ("/api/cards/c_none/answer", json!({"answer": "once"}).to_string(), 404),
        ("/api/nothing", "{}".into(), 404),
        ("/api/cards", "{}".into(), 405),
        ("/api/tasks", " ".repeat(2 * 1024 * 1024 + 1), 413),
    ];
    for (path, body, status) in cases {
        let request = device.request(Method::POST, path).header("content-type", "application/json");
        let response = request.body(body).send().await.unwrap();
        assert_eq!(response.status(), status, "{path}");
        assert!(text(&response.json::<Value>().await.unwrap()["error"]).len() > 20);
    }
}

#[tokio::test]
async fn two_windows_see_a_card_the_first_answer_wins_and_the_export_has_it_all() {
    let (tapfirst, book) = (Installation::new(), GuestBook::new());
    let (device, model) = (tapfirst.sign_in().await, book.signer("Hello"));
    let (mut first, mut second) = (device.events().await, device.events().await);
    device.send(Method::POST, "/api/tasks", json!({"goal": book.goal(), "model": model.choice()})).await;
    let card = first.until(|event| event["type"] == "card").await["card"].clone();
    assert_eq!(second.until(|event| event["type"] == "card").await["card"]["id"], card["id"]);

    let path = format!("/api/cards/{}/answer", text(&card["id"]));
    let answer = || device.send(Method::POST, &path, json!({"answer": "once"}));
    let mut statuses = <[_; 2]>::from(tokio::join!(answer(), answer())).map(|reply| reply.status().as_u16());
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409]);
    second.until(|event| event["card"]["state"] == "answered").await;
    first.until(|event| event["type"] == "text").await;
    first.until(|event| event["entry"]["event"] == "ended").await;
    assert_eq!(book.received(), ["message=Hello"]);

    let export = device.get(&format!("/api/tasks/{}/export", text(&card["task"]))).await;
    assert_eq!((&export["task"]["id"], &export["cards"][0]["answer"]), (&card["task"], &json!("once")));
    assert!(export["entries"].as_array().unwrap().iter().any(|entry| entry["event"] == "sent"));
    for (id, picture) in export["pictures"].as_object().unwrap() {
        assert!(text(picture).starts_with("data:image/"));
        assert_eq!(device.status(&format!("/api/pictures/{id}")).await, 200);
    }
}

#[tokio::test]
async fn a_key_is_tested_sealed_and_sent_only_to_its_own_service() {
    let tapfirst = Installation::new().with("RUST_LOG", "trace");
    let device = tapfirst.sign_in().await;
    let [own, other] = [(); 2].map(|()| ScriptedModel::new(vec![Turn::Say("Ready.")]));
    assert_eq!(device.get("/api/status").await["has_model"], false);
    assert_eq!(device.get("/api/providers").await[0]["key_variable"], "ANTHROPIC_API_KEY");

    let with_key = json!({"model": own.choice(), "key": "canary-key"});
    assert_eq!(device.send(Method::PUT, "/api/keys", with_key).await.status(), 204);
    for model in [&own, &other] {
        assert_eq!(
            device.send(Method::POST, "/api/models/check", json!({"model": model.choice()})).await.status(),
            204
        );
    }
    let key_of = |model: &ScriptedModel| model.requests.lock().unwrap()[0].0.clone();
    assert!(key_of(&own).contains("canary-key") && !key_of(&other).contains("canary-key"));
    assert!(!tapfirst.has_on_disk("canary-key"));
    device.send(Method::PUT, "/api/settings", json!({"model": own.choice()})).await;
    assert_eq!(device.get("/api/status").await["has_model"], true);
}

#[test]
fn listening_beyond_loopback_is_refused_without_tls() {
    let tapfirst = Installation::new();
    tapfirst.run(&["serve", "--listen", "0.0.0.0:0"]).refused("needs TLS");
    tapfirst
        .run(&["serve", "--listen", "0.0.0.0:0", "--public-url", "http://localhost:7878"])
        .refused("needs TLS");
    tapfirst.run(&["serve", "--public-url", "http://home.example"]).refused("give https://");
    tapfirst
        .run(&["serve", "--tls-cert", "/nowhere.pem", "--tls-key", "/nowhere.pem"])
        .refused("/nowhere.pem");
}

#[tokio::test]
async fn it_serves_tls_with_the_owners_certificate() {
    let tapfirst = Installation::new();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let [certificate, key] =
        ["cert.pem", "key.pem"].map(|name| tapfirst.folder.path().join(name).display().to_string());
    fs::write(&certificate, made.cert.pem()).unwrap();
    fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    let server = tapfirst.spawn(&["serve", "--listen", "0", "--tls-cert", &certificate, "--tls-key", &key]);
    server.wait_for("tapfirst is at https://");

    let (url, code) = tapfirst.link();
    let trusting = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([Certificate::from_der(made.cert.der()).unwrap()]);
    let sign_in = trusting.build().unwrap().post(format!("{url}/api/sign-in")).header("origin", &url);
    assert_eq!(sign_in.json(&json!({"code": code})).send().await.unwrap().status(), 200);
    assert!(client().get(url.replace("https", "http")).send().await.is_err());
}

#[tokio::test]
async fn behind_a_reverse_proxy_links_and_checks_use_its_address() {
    let tapfirst = Installation::new();
    let server = tapfirst.spawn(&["serve", "--public-url", "https://home.example"]);
    server.wait_for("tapfirst is at https://home.example/");
    assert!(tapfirst.as_owner(&["device", "pair"]).contains("█▀▀▀▀▀█"));

    let port = fs::read_to_string(tapfirst.home.join("port")).unwrap();
    let forwarded = |origin| {
        let request =
            client().post(format!("http://127.0.0.1:{port}/api/sign-in")).header("host", "home.example");
        request.header("origin", origin).json(&json!({"code": tapfirst.link().1})).send()
    };
    assert_eq!(forwarded("https://home.example").await.unwrap().status(), 200);
    assert_eq!(forwarded("http://home.example").await.unwrap().status(), 403);
}
