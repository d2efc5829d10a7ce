//! The owner watching the screen, and taking it over.

use std::pin::pin;

use futures_util::{Stream, StreamExt};
use serde_json::{Value, json};
use tapfirst_browser::{BrowserError, ScreenFrame, Screenshot, Takeover};

use crate::rig::*;

pub async fn input(owner: &Takeover, event: Value) {
    owner.input(serde_json::from_value(event).unwrap()).await.unwrap();
}

pub async fn press(owner: &Takeover, key: &str) {
    input(owner, json!({ "type": "key_down", "key": key })).await;
    input(owner, json!({ "type": "key_up", "key": key })).await;
}

pub async fn click_corner(owner: &Takeover) {
    input(owner, json!({ "type": "mouse_down", "x": 20, "y": 15 })).await;
    input(owner, json!({ "type": "mouse_up", "x": 20, "y": 15 })).await;
}

/// Waits until the page asks something.
pub async fn question(screen: &mut (impl Stream<Item = ScreenFrame> + Unpin)) -> Value {
    loop {
        if let Some(question) = screen.next().await.unwrap().view.question {
            return json!(question);
        }
    }
}

#[tokio::test]
async fn the_screen_starts_at_once_and_follows_the_current_tab() {
    let rig = Rig::new().await;
    rig.go("/first").await;
    let mut screen = pin!(rig.window.watch());
    let first = screen.next().await.unwrap();
    assert_eq!(
        (first.view.width, first.view.height, first.view.url, &first.jpeg[..2]),
        (1280, 720, Some(url("/first").into()), &[0xff, 0xd8][..])
    );
    rig.window.new_tab().await.unwrap();
    let seen = rig.open("<button onclick=\"document.body.style.background='red'\">Paint</button>").await;
    let second = screen.next().await.unwrap();
    assert_eq!(second.view.url, Some(url("/").into()));
    rig.click(&seen, "Paint").await;
    while screen.next().await.unwrap().jpeg == second.jpeg {}
    rig.end().await;
}

#[tokio::test]
async fn only_what_follows_the_owners_input_is_the_owners() {
    let rig = Rig::new().await;
    rig.page("/theirs", "<script>fetch('/loaded', {method:'POST'})</script>");
    let seen = rig
        .open("<form method=post action=/redirect/theirs><button>Send</button></form><button onclick=\"setInterval(() => fetch('/tick'), 50)\">Tick</button>")
        .await;
    rig.click(&seen, "Tick").await;
    let owner = rig.window.take_over();
    assert!(matches!(rig.window.snapshot(None, None).await, Err(BrowserError::TakenOver)));
    assert!(matches!(rig.window.screenshot(Screenshot::default()).await, Err(BrowserError::TakenOver)));
    input(&owner, json!({ "type": "mouse_move", "x": 5, "y": 5 })).await;
    let ticks = rig.all("/tick").len();
    assert!(!until(|| rig.all("/tick").get(ticks + 1).cloned()).await.label.unwrap().by_owner);
    click_corner(&owner).await;
    for path in ["/redirect/theirs", "/theirs", "/loaded"] {
        assert!(rig.label(path).await.by_owner, "{path}");
    }
    drop(owner);
    rig.go("/agents").await;
    assert!(!rig.label("/agents").await.by_owner && !rig.window.owner_typed_secret());
    rig.end().await;
}

#[tokio::test]
async fn a_send_that_the_agent_left_on_a_timer_is_never_the_owners() {
    let rig = Rig::new().await;
    let script = "onkeydown = () => pressed = true; let pressed = false;
        const soon = () => setTimeout(() => pressed ? fetch('/late', {method: 'POST'}) : soon(), 600)";
    let seen = rig.open(&format!("<script>{script}</script><button onclick=soon()>Send</button>")).await;
    rig.click(&seen, "Send").await;
    let owner = rig.window.take_over();
    press(&owner, "a").await;
    assert!(!rig.label("/late").await.by_owner);
    drop(owner);
    rig.end().await;
}

#[tokio::test]
async fn the_owner_can_choose_from_a_list_wherever_it_is_by_mouse_and_by_key() {
    let rig = Rig::new().await;
    let list = |name| {
        format!(
            "<select style='appearance: none !important; width: 99px' onchange=fetch('/{name}/'+value)><option>S
            <option hidden>XS<optgroup label=Big><option>M<option>L</select>"
        )
    };
    rig.page("/inner", &format!("<body style='margin: 0'>{}", list("frame")));
    let pages = [
        ("page", list("page")),
        ("root", format!("<div><template shadowrootmode=closed>{}</template></div>", list("root"))),
        ("frame", "<iframe src=http://other.localhost/inner></iframe>".into()),
    ];
    for (name, page) in pages {
        rig.open(&page).await;
        // A press is routed to a frame only once that has been drawn.
        rig.window.screenshot(Screenshot::default()).await.unwrap();
        let owner = rig.window.take_over();
        click_corner(&owner).await;
        let asked = question(&mut pin!(rig.window.watch())).await;
        assert_eq!(
            asked["choices"][1],
            json!({ "words": "M", "group": "Big", "chosen": false, "disabled": false })
        );
        input(&owner, json!({ "type": "choose", "id": asked["id"], "index": 1 })).await;
        assert!(rig.label(&format!("/{name}/M")).await.by_owner);
        press(&owner, " ").await;
        let again = question(&mut pin!(rig.window.watch())).await;
        assert_eq!(again["choices"][1]["chosen"], true);
        let late =
            serde_json::from_value(json!({ "type": "choose", "id": asked["id"], "index": 0 })).unwrap();
        assert!(matches!(owner.input(late).await, Err(BrowserError::NotAsked)));
        input(&owner, json!({ "type": "dismiss", "id": again["id"] })).await;
        press(&owner, "ArrowDown").await;
        rig.request(&format!("/{name}/L")).await;
    }
    rig.end().await;
}

#[tokio::test]
async fn the_owner_is_not_stuck_without_a_tab_or_behind_a_dialog() {
    let rig = Rig::new().await;
    rig.page("/", "<button onclick=\"confirm('Sure?') && fetch('/sure')\">Ask</button><script>onload = () => requestAnimationFrame(() => fetch('/ready'))</script>");
    let (owner, mut screen) = (rig.window.take_over(), pin!(rig.window.watch()));
    screen.next().await.unwrap();
    assert!(
        owner
            .input(serde_json::from_value(json!({ "type": "navigate", "url": "file:///" })).unwrap())
            .await
            .is_err()
    );
    input(&owner, json!({ "type": "navigate", "url": url("/") })).await;
    rig.request("/ready").await;
    click_corner(&owner).await;
    let asked = question(&mut screen).await;
    assert_eq!((&asked["message"], &asked["from"]), (&json!("Sure?"), &json!("http://shop.localhost")));
    input(&owner, json!({ "type": "dialog", "id": asked["id"], "accept": true })).await;
    rig.request("/sure").await;
    hides(
        &{
            drop(owner);
            rig.window.list_tabs().await.unwrap()
        },
        "  1",
    );
    rig.end().await;
}

#[tokio::test]
async fn a_secret_typed_in_a_closed_shadow_root_is_masked_there_and_in_one_made_unannounced() {
    let rig = Rig::new().await;
    let page = "<div><template shadowrootmode=closed><input type=password style='display: block; width: 300px; height: 40px'
        oninput='window.word = value; this.style.opacity = 0'></template></div><p id=out></p><iframe srcdoc=Beside></iframe>
        <button onclick=\"out.append(kept.content.cloneNode(true)); show(word)\">Reveal</button>
        <template id=kept><span><template shadowrootmode=closed shadowrootclonable><x-echo></x-echo></template></span></template>
        <script>customElements.define('x-echo', class extends HTMLElement { connectedCallback() {
          this.style = 'display: block; width: 300px; height: 20px'; this.attachShadow({mode: 'open'}).innerHTML = '<slot></slot>';
          window.show = text => this.textContent = text } })</script>";
    let mut pictures = Vec::new();
    for password in ["first password", "other words"] {
        let seen = rig.open(page).await;
        let owner = rig.window.take_over();
        click_corner(&owner).await;
        input(&owner, json!({ "type": "text", "text": password })).await;
        drop(owner);
        shows(&rig.click(&seen, "Reveal").await, "- text \"••••\"");
        pictures.push(rig.window.screenshot(Screenshot::default()).await.unwrap().bytes);
    }
    assert!(pictures[0] == pictures[1], "the picture depends on the secret");
    rig.end().await;
}

#[tokio::test]
async fn what_the_owner_types_into_password_and_card_fields_is_masked_from_then_on() {
    let mask = tapfirst_secrets::Mask::default();
    let rig = Rig::with(|launch| launch.mask = mask.clone()).await;
    let page = "<style>input, p { width: 300px; height: 20px; caret-color: transparent }</style>
        <input id=word type=password aria-label=Password><input id=card aria-label=Number><input autocomplete=cc-csc aria-label=Code>
        <input aria-label=Name><p id=out></p><button onclick=\"word.type='text'; out.textContent = word.value + ' ' + card.value.replace(/(....)/g, '$1 ');
        history.replaceState(0, '', '?p=' + encodeURIComponent(word.value)); document.title = btoa(word.value)\">Reveal</button>";
    let mut pictures = Vec::new();
    for (password, card, code) in
        [("tr0ub4&d\"or", "4242424242424242", "737"), ("other words", "5555555555554444", "919")]
    {
        let seen = rig.open(page).await;
        let owner = rig.window.take_over();
        click_corner(&owner).await;
        for character in password.chars() {
            press(&owner, &character.to_string()).await;
        }
        for text in [card, code, "Sam"] {
            press(&owner, "Tab").await;
            input(&owner, json!({ "type": "text", "text": text })).await;
        }
        drop(owner);
        assert!(rig.window.owner_typed_secret());
        let revealed = rig.click(&seen, "Reveal").await;
        shows(&revealed, "- text \"•••• ••••\"");
        shows(&revealed, "Title: \"••••=\"");
        shows(&revealed, ": \"Sam\"");
        let told = format!("{revealed:?}");
        for secret in [&password[..5], &card[..4], code] {
            assert!(!told.contains(secret), "{secret} in {told}");
        }
        pictures.push(rig.window.screenshot(Screenshot::default()).await.unwrap().bytes);
    }
    assert!(pictures[0] == pictures[1], "the picture depends on the secrets");
    assert_eq!(mask.text("card=4242-4242-4242-4242&n=42424"), "card=••••&n=42424");
    rig.end().await;
}

#[tokio::test]
async fn the_agent_does_not_leave_the_owners_unsaved_work_unwarned() {
    let rig = Rig::new().await;
    rig.open("<textarea></textarea><script>onbeforeunload = event => event.preventDefault()</script>").await;
    let owner = rig.window.take_over();
    click_corner(&owner).await;
    input(&owner, json!({ "type": "text", "text": "Dear Ann" })).await;
    drop(owner);
    let stayed = rig.go("/away").await;
    shows(&stayed, "The page was not left");
    shows(&stayed, "Dear Ann");
    shows(&rig.go("/away").await, "Received /away");
    rig.end().await;
}
