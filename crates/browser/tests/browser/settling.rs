//! When an action returns, and what it says when the page fails.

use std::time::Duration;

use tapfirst_browser::{BrowserError, Profile, WaitFor};

use crate::rig::*;

const SHOW: &str = "<p id=out></p><script>const show = text => out.textContent = 'Shown ' + text</script>";

#[tokio::test]
async fn the_first_observation_shows_what_timers_and_requests_did() {
    let rig = Rig::new().await;
    rig.page("/late.js", "show('script')");
    let effects = [
        ("timer", "setTimeout(show, 150, 'timer')"),
        ("frame", "requestAnimationFrame(() => requestAnimationFrame(() => show('frame')))"),
        ("fetch", "fetch('/wait/1500').then(r => r.text()).then(() => show('fetch'))"),
        (
            "xhr",
            "const x = new XMLHttpRequest; x.open('GET', '/wait/300'); x.onload = () => show('xhr'); x.send()",
        ),
        ("chain", "setTimeout(() => fetch('/wait/100').then(() => setTimeout(show, 100, 'chain')), 100)"),
        ("script", "import('/late.js')"),
        ("idle", "requestIdleCallback(() => show('idle'))"),
        (
            "many",
            "let n = 0; for (let i = 0; i < 300; i++) setTimeout(() => ++n == 300 && setTimeout(show, 100, 'many'))",
        ),
    ];
    let buttons: String =
        effects.iter().map(|(name, code)| format!("<button onclick=\"{code}\">{name}</button>")).collect();
    let seen = rig
        .open(&format!("{buttons}{SHOW}<script>fetch('/wait/200').then(() => show('load'))</script>"))
        .await;
    shows(&seen, "Shown load");
    for (name, _) in effects {
        shows(&rig.click(&seen, &format!("button \"{name}\"")).await, &format!("Shown {name}"));
    }
    rig.end().await;
}

#[tokio::test]
async fn navigations_are_followed_to_their_end_and_back() {
    let rig = Rig::new().await;
    rig.page(
        "/hop",
        "<script>setTimeout(() => location.replace('//other.localhost/redirect/end'), 100)</script>",
    );
    let seen = rig.open("<a href=/hop>Leave</a><a href=#below>Jump</a><iframe name=side></iframe><a href=/wait/200 target=side>Side</a>").await;
    shows(&rig.click(&seen, "Jump").await, "/#below");
    shows(&rig.click(&seen, "Side").await, "Received /wait/200");
    shows(&rig.click(&seen, "Leave").await, "Received /end");
    assert_eq!(rig.window.url(), Some(url("//other.localhost/end")));
    shows(&rig.window.back().await.unwrap(), "Leave");
    shows(&rig.go("/#above").await, "/#above");
    rig.end().await;
}

#[tokio::test]
async fn clocks_and_polls_are_not_waited_for_and_a_request_without_end_is_named() {
    let rig = Rig::new().await;
    let seen = rig
        .open(
            "<button onclick=\"setTimeout(() => {}, 300)\">Calm</button><button onclick=fetch('/never')>Stuck</button><script>
            setInterval(() => fetch('/wait/400'), 100); (function tick() { setTimeout(tick, 50) })();
            (function draw() { requestAnimationFrame(draw) })(); new EventSource('//other.localhost/never');
            (async () => { for (;;) await new Promise(wake => setTimeout(wake, 100)) })()</script>",
        )
        .await;
    hides(&rig.click(&seen, "Calm").await, "Still loading");
    shows(&rig.click(&seen, "Stuck").await, "Still loading: \"http://shop.localhost/never\".");
    hides(&rig.click(&seen, "Calm").await, "Still loading");
    rig.end().await;
}

#[tokio::test]
async fn a_page_that_polls_streams_and_animates_still_shows_each_effect_at_once() {
    let rig = Rig::new().await;
    let seen = rig
        .open(&format!(
            "<button onclick=\"setTimeout(show, 150, 'timer')\">Timer</button>
            <button onclick=\"fetch('/wait/300').then(() => show('fetch'))\">Fetch</button>{SHOW}<script>
            (function tick() {{ setTimeout(tick, 150) }})(); (function draw() {{ requestAnimationFrame(draw) }})();
            (function refresh() {{ fetch('//other.localhost/wait/50').then(() => setTimeout(refresh, 20)) }})();
            new EventSource('//other.localhost/stream/event-stream');
            fetch('//other.localhost/stream/plain').then(reply => reply.body.pipeTo(new WritableStream));
            const socket = new WebSocket('ws://chat.localhost/socket');
            socket.onopen = () => setInterval(() => socket.send('ping'), 20);
            fetch('/wait/200').then(() => show('load'))</script>"
        ))
        .await;
    shows(&seen, "Shown load");
    for effect in ["Timer", "Fetch"] {
        let after = rig.click(&seen, effect).await;
        shows(&after, &format!("Shown {}", effect.to_lowercase()));
        hides(&after, "Still loading");
    }
    rig.end().await;
}

#[tokio::test]
async fn a_stream_that_a_click_began_is_shown_as_far_as_it_came_and_named() {
    let rig = Rig::new().await;
    let read = "fetch('/stream/event-stream').then(reply => reply.body.pipeTo(new WritableStream({write: () => show('part')})))";
    let seen =
        rig.click(&rig.open(&format!("<button onclick=\"{read}\">Ask</button>{SHOW}")).await, "Ask").await;
    shows(&seen, "Shown part");
    shows(&seen, "Still loading: \"http://shop.localhost/stream/event-stream\"");
    rig.end().await;
}

#[tokio::test]
async fn an_allowed_long_poll_by_post_keeps_no_action_waiting() {
    let rig = Rig::new().await;
    let seen = rig
        .open(&format!(
            "<button onclick=\"fetch('/news').then(() => setTimeout(() => {{}}, 400))\">Say</button>{SHOW}<script>
            (async function poll() {{ for (let n = 1; ; show(n++)) await fetch('/allowed', {{method: 'POST'}}) }})()</script>"
        ))
        .await;
    for round in 1..=2 {
        until(|| (rig.all("/allowed").len() == round).then_some(())).await;
        let click = tokio::time::timeout(Duration::from_secs(60), rig.click(&seen, "Say"));
        click.await.expect("the click waited for the poll's next round");
        rig.wait(&format!("Shown {round}")).await;
    }
    rig.end().await;
}

#[tokio::test]
async fn the_agent_can_wait_for_text_to_come_and_go() {
    let rig = Rig::new().await;
    let script = "setTimeout(() => out.innerHTML = 'All <a href=/>done</a>', 900); setTimeout(() => busy.remove(), 1200)";
    rig.open(&format!("<p id=busy>Busy</p><p id=out></p><script>{script}</script>")).await;
    shows(&rig.window.wait_for(WaitFor::Text("All done".into())).await.unwrap(), "link \"done\"");
    hides(&rig.window.wait_for(WaitFor::TextGone("Busy".into())).await.unwrap(), "Busy");
    shows(&rig.window.wait_for(WaitFor::Time(Duration::from_millis(1))).await.unwrap(), "done");
    rig.end().await;
}

#[tokio::test]
async fn a_page_that_cannot_be_had_is_an_error_with_its_reason() {
    let rig = Rig::new().await;
    let failure =
        async |address| rig.window.navigate(&url(address), Profile::Agent).await.unwrap_err().to_string();
    assert!(failure("/gateway").await.contains("The name was not found"));
    // The test server speaks no TLS.
    assert!(failure("https://shop.localhost/").await.contains("net::ERR_"));
    for address in
        ["file:///", "chrome://version", "javascript:1", "data:,x", "view-source:http://shop.localhost/"]
    {
        assert!(failure(address).await.starts_with("Only http and https"));
    }
    shows(&rig.go("/missing").await, "HTTP status: 404");
    rig.end().await;
}

#[tokio::test]
async fn an_endless_loop_is_an_error_and_the_next_page_works() {
    let rig = Rig::new().await;
    let seen = rig.open("<button onclick='for(;;);'>Spin</button>").await;
    assert!(matches!(rig.try_click(&seen, "Spin").await, Err(BrowserError::Unresponsive)));
    shows(&rig.go("/next").await, "Received /next");
    rig.end().await;
}
