//! The browser while a request waits for the owner.

use std::time::Duration;

use tapfirst_browser::{BrowserError, Observation, Screenshot};
use tapfirst_classify::Resource;
use tokio::{task::JoinHandle, time::sleep};

use crate::rig::*;

const FORM: &str =
    "<form method=post action=/held><input name=note aria-label=Note><button>Send</button></form>";

fn start_click(rig: &Rig, seen: &Observation) -> JoinHandle<Result<Observation, BrowserError>> {
    let (window, send) = (rig.window.clone(), target(seen, "Send"));
    tokio::spawn(async move { window.click(send.into()).await })
}

#[tokio::test]
async fn a_held_navigation_outlasts_every_limit_and_a_denied_one_keeps_the_form() {
    let rig = Rig::new().await;
    let seen = rig.open(FORM).await;
    rig.window.type_text(&reference(&seen, "Note"), "Hello", false, false).await.unwrap();
    let click = start_click(&rig, &seen);
    rig.card().await.send(false).unwrap();
    shows(&click.await.unwrap().unwrap(), ": \"Hello\"");

    let click = start_click(&rig, &seen);
    let card = rig.card().await;
    assert_eq!(rig.label("/held").await.picture().await.unwrap().bytes[..2], [0xff, 0xd8]);
    rig.window.screenshot(Screenshot::default()).await.unwrap();
    assert!(matches!(rig.window.snapshot(None, None).await, Err(BrowserError::Held)));
    assert!(matches!(rig.try_click(&seen, "Send").await, Err(BrowserError::Held)));
    rig.window.new_tab().await.unwrap();
    shows(&rig.go("/other").await, "Received /other");
    sleep(Duration::from_secs(21)).await;
    assert!(!click.is_finished());
    card.send(true).unwrap();
    shows(&click.await.unwrap().unwrap(), "Received /held note=Hello");
    rig.end().await;
}

#[tokio::test]
async fn a_navigation_that_a_service_worker_relays_is_held_as_one() {
    let rig = Rig::new().await;
    rig.page(
        "/relay.js",
        "onactivate = () => clients.claim(); onfetch = event => event.respondWith(fetch(event.request))",
    );
    let register = "serviceWorker.oncontrollerchange = () => document.body.append('Ready'); serviceWorker.register('/relay.js')";
    rig.open(&format!("{FORM}<script>const {{ serviceWorker }} = navigator; {register}</script>")).await;
    let click = start_click(&rig, &rig.wait("Ready").await);
    let card = rig.card().await;
    let label = rig.label("/held").await;
    assert_eq!((label.task.as_ref(), label.resource, label.touched), (Some(&rig.task), Resource::Page, true));
    card.send(false).unwrap();
    shows(&click.await.unwrap().unwrap(), "Send");
    rig.end().await;
}

#[tokio::test]
async fn a_held_page_can_be_left_or_closed() {
    let rig = Rig::new().await;
    let click = start_click(&rig, &rig.open(FORM).await);
    let _card = rig.card().await;
    shows(&rig.go("/elsewhere").await, "Received /elsewhere");
    click.await.unwrap().unwrap();
    let click = start_click(&rig, &rig.open(FORM).await);
    let _card = rig.card().await;
    rig.window.close().await;
    shows(&click.await.unwrap().unwrap(), "No page is open");
    rig.end().await;
}

#[tokio::test]
async fn a_pages_own_time_out_does_not_cancel_a_held_request() {
    let rig = Rig::new().await;
    for send in [
        "fetch('/held', {method:'POST', signal:AbortSignal.timeout(2000)}).then(r => r.text()).then(show, show)",
        "const x = new XMLHttpRequest; x.open('POST', '/held'); x.timeout = 2000; x.onloadend = () => show(x.response); x.send()",
    ] {
        let page = format!(
            "<button onclick=\"{send}\">Send</button><script>const show = text => document.body.append(text)</script>"
        );
        let click = start_click(&rig, &rig.open(&page).await);
        let card = rig.card().await;
        sleep(Duration::from_millis(2500)).await;
        card.send(true).expect("the request was cancelled");
        shows(&click.await.unwrap().unwrap(), "Received /held");
    }
    let abort =
        "fetch('/never', {signal:AbortSignal.timeout(50)}).catch(error => document.body.append(error.name))";
    shows(&rig.open(&format!("<body><script>{abort}</script>")).await, "TimeoutError");
    rig.end().await;
}

#[tokio::test]
async fn a_click_waits_for_its_held_socket_message() {
    let rig = Rig::new().await;
    let seen = rig
        .open(
            "<button onclick=socket.send('held')>Send</button><script>const socket = new WebSocket('ws://chat.localhost/socket');
            socket.onopen = () => document.body.append('Open'); socket.onmessage = event => document.body.append(event.data)</script>",
        )
        .await;
    rig.wait("Open").await;
    let click = start_click(&rig, &seen);
    let card = rig.card().await;
    sleep(Duration::from_millis(500)).await;
    assert!(!click.is_finished());
    card.send(true).unwrap();
    click.await.unwrap().unwrap();
    let [handshake, message] = [0, 1].map(|at| rig.all("/socket")[at].label.clone().unwrap());
    assert!(!handshake.touched && message.touched);
    assert_eq!(message.gesture.unwrap().gesture.control.as_ref().unwrap().name, "Send");
    rig.end().await;
}

#[tokio::test]
async fn a_click_waits_for_a_hold_in_its_popup_or_frame_but_not_for_an_earlier_one() {
    let rig = Rig::new().await;
    rig.page("/form", FORM);
    for page in
        [&FORM.replace("<form", "<form target=_blank"), "<iframe src=//other.localhost/form></iframe>"]
    {
        rig.open(page).await;
        let click = start_click(&rig, &rig.wait("Send").await);
        let card = rig.card().await;
        sleep(Duration::from_millis(300)).await;
        card.send(true).unwrap();
        shows(&click.await.unwrap().unwrap(), "Received /held");
    }
    let click = start_click(
        &rig,
        &rig.open(
            "<button onclick=fetch('/held')>Send</button><button onclick=this.append('ed')>Fold</button>",
        )
        .await,
    );
    let card = rig.card().await;
    shows(&rig.click(&rig.window.snapshot(None, None).await.unwrap(), "Fold").await, "Folded");
    card.send(true).unwrap();
    click.await.unwrap().unwrap();
    rig.end().await;
}
