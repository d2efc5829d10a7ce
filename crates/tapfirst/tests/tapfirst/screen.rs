//! Watching an agent's screen and taking it over, by WebSocket.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async,
    tungstenite::{Message, client::IntoClientRequest},
};

use crate::{
    harness::{Device, Installation, PATIENCE, eventually, text},
    mcp::Stdio,
    world::GuestBook,
};

struct Screen(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Screen {
    async fn open(device: &Device, task: &str) -> Self {
        let url = format!("{}/api/tasks/{task}/screen", device.url.replace("http", "ws"));
        let mut request = url.into_client_request().unwrap();
        let offered = format!("tapfirst, bearer.{}", device.token);
        request.headers_mut().insert("sec-websocket-protocol", offered.parse().unwrap());
        Self(connect_async(request).await.unwrap().0)
    }

    async fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).await.unwrap();
    }

    async fn next(&mut self) -> Option<Message> {
        timeout(PATIENCE, self.0.next()).await.unwrap()?.ok()
    }

    async fn until(&mut self, kind: &str) -> Value {
        loop {
            let message: Value =
                serde_json::from_slice(&self.next().await.unwrap().into_data()).unwrap_or_default();
            if message["type"] == kind {
                return message;
            }
        }
    }
}

#[tokio::test]
async fn the_owner_watches_takes_over_and_sends_with_no_card() {
    let (tapfirst, book) = (Installation::new(), GuestBook::new());
    let mut agent = Stdio::connect(&tapfirst);
    let outline = agent.open(&tapfirst, &book.site.url);
    agent.call("browser_click", json!({"target": crate::world::reference(&outline, "textbox")}));
    let (device, task) = (tapfirst.sign_in().await, tapfirst.list(&["tasks"]).remove(0));
    let mut screen = Screen::open(&device, text(&task["id"])).await;
    assert!(screen.until("page").await["width"].as_u64().unwrap() > 100);
    while !screen.next().await.unwrap().into_data().starts_with(&[0xff, 0xd8]) {}

    let input = |input| json!({"type": "input", "input": input});
    screen.send(input(json!({"type": "text", "text": "Too soon"}))).await;
    assert_eq!(screen.until("error").await["error"], "take over the screen first");
    screen.send(json!({"type": "take_over"})).await;
    assert_eq!(screen.until("control").await["yours"], true);
    let mut second = Screen::open(&device, text(&task["id"])).await;
    assert_eq!(second.until("control").await["yours"], true);
    drop(second);

    screen.send(input(json!({"type": "text", "text": "Myself"}))).await;
    screen.send(input(json!({"type": "key_down", "key": "Enter"}))).await;
    assert_eq!(eventually("the message", || book.received().pop()), "message=Myself");

    // Revoking the device closes its socket, and leaves the screen to the owner's other devices.
    tapfirst.run(&["device", "remove", text(&tapfirst.list(&["device"])[0]["id"])]).ok();
    while screen.next().await.is_some() {}
    let mut other = Screen::open(&tapfirst.sign_in().await, text(&task["id"])).await;
    assert_eq!(other.until("control").await["yours"], true);
    other.send(json!({"type": "hand_back"})).await;
    assert!(agent.call("browser_wait_for", json!({"text": "Thank you"})).contains("Thank you"));
}
