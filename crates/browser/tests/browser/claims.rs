//! Whose a request is during a take-over, however late it comes.

use std::pin::pin;

use serde_json::json;
use tapfirst_browser::BrowserError;

use crate::{owner::*, rig::*};

/// `LATE` is past the three seconds in which a request of unknown descent follows the owner's input.
const SCRIPT: &str = "<script>const LATE = 3500, post = path => fetch(path, { method: 'POST' });
    const worker = code => new Worker(URL.createObjectURL(new Blob([code])))</script>";

#[tokio::test]
async fn what_the_owners_click_causes_is_theirs_however_slow_the_page_is() {
    let rig = Rig::new().await;
    rig.page("/next", "<script>fetch('/arrived', { method: 'POST' })</script>");
    let page = "<button onclick=begin()>Sign in</button><button>Look</button><br><iframe name=beside></iframe>
        <form method=post action=/form target=beside><input name=action value=in></form><script>
        const sums = worker(`onmessage = () => setTimeout(() => postMessage(0), ${LATE})`), { port1, port2 } = new MessageChannel();
        const socket = new WebSocket('ws://shop.localhost/socket');
        let pressed = Infinity;
        sums.onmessage = () => post('/worker');
        port1.onmessage = () => post('/port');
        socket.onmessage = () => post('/reply');
        const own = setInterval(() => Date.now() > pressed + 2 * LATE && (clearInterval(own), post('/own')), 100);
        async function begin() {
          pressed = Date.now() - LATE;
          sums.postMessage(0);
          setTimeout(() => setTimeout(() => { post('/timer'); port2.postMessage(0); socket.send('late') }, LATE / 2), LATE / 2);
          await fetch(`/wait/${LATE}`);
          await crypto.subtle.digest('SHA-256', new Uint8Array(9));
          document.forms[0].submit();
          while (await (await fetch('/may-leave')).text().then(text => !text.includes('Yes'))) await fetch('/wait/50');
          location = '/next';
        }</script>";
    let seen = rig.open(&format!("{SCRIPT}{page}")).await;
    rig.click(&seen, "Look").await;
    let owner = rig.window.take_over();
    click_corner(&owner).await;
    for path in ["/timer", "/port", "/worker", "/form", "/reply"] {
        assert!(rig.label(path).await.by_owner, "{path}");
    }
    assert!(rig.all("/socket").pop().is_some_and(|it| it.body == "late" && it.label.unwrap().by_owner));
    assert!(!rig.label("/own").await.by_owner);
    rig.page("/may-leave", "Yes");
    assert!(rig.label("/next").await.by_owner && rig.label("/arrived").await.by_owner);
    rig.end().await;
}

#[tokio::test]
async fn what_the_agent_left_going_is_not_the_owners_even_in_the_moment_of_their_key() {
    let rig = Rig::new().await;
    let page = "<button onclick=leave()>Send</button><iframe name=beside></iframe><form method=post action=/form target=beside></form>
        <script>let pressed = false; onkeydown = () => { pressed = true; post('/key') };
        function leave() {
          const clock = worker('onmessage = () => setInterval(() => postMessage(0), 50)');
          clock.onmessage = () => pressed && (clock.terminate(), post('/worker'));
          clock.postMessage(0);
          const quick = setInterval(() => pressed && (clearInterval(quick), post('/quick'), document.forms[0].submit()), 50);
        }</script>";
    let seen = rig.open(&format!("{SCRIPT}{page}")).await;
    rig.click(&seen, "Send").await;
    let owner = rig.window.take_over();
    press(&owner, "a").await;
    assert!(rig.label("/key").await.by_owner);
    for path in ["/quick", "/form", "/worker"] {
        assert!(!rig.label(path).await.by_owner, "{path}");
    }
    rig.end().await;
}

#[tokio::test]
async fn a_sign_in_in_a_popup_is_the_owners_in_the_page_that_opened_it_too() {
    let rig = Rig::new().await;
    rig.page("/ask", "<form method=post action=/done><button>Allow</button></form>");
    rig.page("/done", "<script>opener.postMessage('token', '*'); close()</script>");
    let page = "<button onclick=\"window.open('http://other.localhost/ask', '', 'popup')\">Sign in</button>
        <script>onmessage = () => post('/session')</script>";
    let seen = rig.open(&format!("{SCRIPT}{page}")).await;
    shows(&rig.click(&seen, "Sign in").await, "Allow");
    let owner = rig.window.take_over();
    click_corner(&owner).await;
    assert!(rig.label("/session").await.by_owner);
    rig.end().await;
}

#[tokio::test]
async fn the_owners_slow_click_outlasts_the_hand_back_but_not_the_agents_next_act() {
    let rig = Rig::new().await;
    let page = "<button onclick=\"once('first'); once('second')\">Sign in</button><button>Look</button><script>
        async function once(name) {
          while (!(await (await fetch(`/may/${name}`)).text()).includes('Yes')) await new Promise(on => setTimeout(on, 600));
          post(`/${name}`);
        }</script>";
    let seen = rig.open(&format!("{SCRIPT}{page}")).await;
    let owner = rig.window.take_over();
    click_corner(&owner).await;
    owner.end();
    assert!(owner.input(serde_json::from_value(json!({ "type": "new_tab" })).unwrap()).await.is_err());
    rig.page("/may/first", "Yes");
    assert!(rig.label("/first").await.by_owner);
    rig.click(&seen, "Look").await;
    rig.page("/may/second", "Yes");
    assert!(!rig.label("/second").await.by_owner);
    rig.end().await;
}

#[tokio::test]
async fn the_agents_request_does_not_take_the_place_of_a_like_one_of_the_owners() {
    let rig = Rig::new().await;
    // Both wait for a preflight.
    let page = "<button onclick=leave()>Send</button><script>let pressed = false;
        const put = body => fetch('http://other.localhost/wait/900', { method: 'PUT', body });
        onkeydown = () => { pressed = true; setTimeout(put, 300, 'owner') };
        function leave() { const quick = setInterval(() => pressed && (clearInterval(quick), put('agent')), 50) }</script>";
    rig.click(&rig.open(page).await, "Send").await;
    let owner = rig.window.take_over();
    press(&owner, "a").await;
    let agents = until(|| rig.all("/wait/900").into_iter().find(|it| it.body == "agent")).await;
    assert!(!agents.label.unwrap().by_owner);
    rig.end().await;
}

#[tokio::test]
async fn only_a_yes_makes_what_follows_the_agents_dialog_the_owners() {
    let rig = Rig::new().await;
    for (name, dialog, answer) in [
        ("closed", "alert", json!({ "type": "dialog", "accept": true })),
        ("cancelled", "confirm", json!({ "type": "dialog", "accept": false })),
        ("left", "alert", json!({ "type": "navigate", "url": url("/elsewhere") })),
        ("confirmed", "confirm", json!({ "type": "dialog", "accept": true })),
    ] {
        let page = format!("{SCRIPT}<button onclick=\"{dialog}('Sure?'); post('/{name}')\">Send</button>");
        rig.click(&rig.open(&page).await, "Send").await;
        let (owner, mut answer) = (rig.window.take_over(), answer);
        answer["id"] = question(&mut pin!(rig.window.watch())).await["id"].clone();
        input(&owner, answer).await;
        assert_eq!(rig.label(&format!("/{name}")).await.by_owner, name == "confirmed", "{name}");
    }
    rig.end().await;
}

#[tokio::test]
async fn an_action_that_is_held_types_no_more_once_the_owner_has_the_screen() {
    let rig = Rig::new().await;
    let page = "<input aria-label=Note oninput=\"value.length == 1 && post('/held')\">";
    let (window, field) =
        (rig.window.clone(), reference(&rig.open(&format!("{SCRIPT}{page}")).await, "Note"));
    let typing = tokio::spawn(async move { window.type_text(&field, &"tea ".repeat(500), true, true).await });
    let _card = rig.card().await;
    let _owner = rig.window.take_over();
    until(|| typing.is_finished().then_some(())).await;
    assert!(matches!(typing.await.unwrap(), Err(BrowserError::TakenOver)));
    rig.end().await;
}
