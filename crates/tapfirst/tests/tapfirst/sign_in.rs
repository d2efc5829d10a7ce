//! Sign-in links and devices.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Device, Installation, client, text};

#[tokio::test]
async fn a_link_works_once_and_neither_it_nor_its_token_is_stored() {
    let tapfirst = Installation::new().with("RUST_LOG", "trace");
    let printed = tapfirst.as_owner(&[]);
    let link = printed.split_whitespace().find(|word| word.contains("#sign-in=")).unwrap();
    let (url, code) = link.split_once("/#sign-in=").unwrap();
    assert!(!tapfirst.has_on_disk(code));
    let sign_in = |code| client().post(format!("{url}/api/sign-in")).json(&json!({"code": code})).send();

    assert_eq!(sign_in("a guess").await.unwrap().status(), 401);
    let first = sign_in(code).await.unwrap();
    assert!(first.headers().get("set-cookie").is_none());
    let device =
        Device { url: url.into(), token: text(&first.json::<Value>().await.unwrap()["token"]).into() };
    assert_eq!(device.get("/api/cards").await, json!([]));
    assert_eq!(sign_in(code).await.unwrap().status(), 401);
    assert!(!tapfirst.has_on_disk(&device.token));
}

#[tokio::test]
async fn a_sign_in_survives_a_restart_and_is_good_for_one_installation() {
    let (tapfirst, other) = (Installation::new(), Installation::new());
    let token = tapfirst.sign_in().await.token;
    tapfirst.run(&["quit"]).ok();
    assert_eq!(Device { url: tapfirst.link().0, token: token.clone() }.status("/api/cards").await, 200);
    assert_eq!(Device { url: other.link().0, token }.status("/api/cards").await, 401);
}

#[tokio::test]
async fn revoking_a_device_ends_its_stream_and_no_other() {
    let tapfirst = Installation::new();
    let (lost, kept) = (tapfirst.sign_in().await, tapfirst.sign_in().await);
    let (mut lost_events, mut kept_events) = (lost.events().await, kept.events().await);
    assert_eq!(lost_events.next().await.unwrap()["type"], "resync");

    tapfirst.run(&["device", "remove", text(&lost.get("/api/status").await["device"])]).ok();
    while lost_events.next().await.is_some() {}
    assert_eq!(lost.status("/api/cards").await, 401);
    kept_events.until(|event| event["type"] == "configuration").await;
    assert_eq!(kept.get("/api/devices").await[0]["name"], "Test browser");
    assert_eq!(tapfirst.list(&["device", "list"]).len(), 1);
}

#[tokio::test]
async fn a_signed_in_device_pairs_another_by_qr_code() {
    let tapfirst = Installation::new();
    let device = tapfirst.sign_in().await;
    let link: Value = device.send(Method::POST, "/api/links", json!({})).await.json().await.unwrap();
    assert!(text(&link["qr"]).contains("<svg"));
    let code = text(&link["url"]).split_once("#sign-in=").unwrap().1;
    client().post(format!("{}/api/sign-in", device.url)).json(&json!({"code": code})).send().await.unwrap();
    assert_eq!(tapfirst.list(&["device"]).len(), 2);
}
