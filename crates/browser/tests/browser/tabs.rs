//! Tabs, and the tasks and profiles that they belong to.

use tapfirst_browser::{BrowserError, Click, Evaluated, Modifier, Notation, Profile};
use tapfirst_gate::TaskId;

use crate::rig::*;

#[tokio::test]
async fn tasks_share_a_browser_and_never_see_each_others_tabs() {
    let rig = Rig::new().await;
    let (other_task, page) = (TaskId::random(), "<a href=/popped target=_blank>Pop</a>");
    let other = rig.browser.window(other_task.clone());
    assert!(matches!(other.snapshot(None, None).await, Err(BrowserError::NoTab)));
    let theirs = url("/theirs");
    let (seen, _) = tokio::join!(rig.open(page), other.navigate(&theirs, Profile::Agent));
    assert_eq!(rig.label("/theirs").await.task, Some(other_task));
    shows(&rig.click(&seen, "Pop").await, "Received /popped");
    hides(&rig.window.list_tabs().await.unwrap(), "theirs");
    hides(&other.list_tabs().await.unwrap(), "popped");
    assert!(matches!(other.select_tab(1).await, Err(BrowserError::NoSuchTab(1))));
    rig.window.close().await;
    shows(&other.snapshot(None, None).await.unwrap(), "Received /theirs");
    other.close().await;
    shows(&rig.go("/again").await, "Received /again");
    rig.end().await;
}

#[tokio::test]
async fn a_popup_becomes_current_and_closing_it_returns_to_its_opener() {
    let rig = Rig::new().await;
    rig.page("/popup", "<title>Consent</title><button onclick=window.close()>Finish</button>");
    let seen = rig.open("<button onclick=\"window.open('//other.localhost/popup', '', 'width=300')\">Start</button><a href=/side>Side</a>").await;
    let popup = rig.click(&seen, "Start").await;
    shows(&popup, "1 (current): \"Consent\" http://other.localhost/popup");
    rig.click(&popup, "Finish").await;
    until(|| rig.window.url().filter(|current| *current == url("/"))).await;
    let side = Click { modifiers: vec![Modifier::Control], ..target(&seen, "Side").into() };
    shows(&rig.window.click(side).await.unwrap(), "Received /side");
    shows(&rig.window.select_tab(0).await.unwrap(), "Start");
    shows(&rig.window.new_tab().await.unwrap(), "2 (current)");
    hides(&rig.window.close_tab(Some(1)).await.unwrap(), "/side");
    shows(&rig.window.close_tab(None).await.unwrap(), "Start");
    shows(&rig.window.close_tab(None).await.unwrap(), "No page is open");
    rig.end().await;
}

#[tokio::test]
async fn the_empty_profile_has_no_cookies_and_keeps_none() {
    let rig = Rig::new().await;
    let empty = async |path| rig.window.navigate(&url(path), Profile::Empty).await.unwrap();
    rig.go("/sign-in").await;
    shows(&empty("/cookies").await, "Cookies None");
    assert_eq!(rig.label("/cookies").await.profile, Profile::Empty);
    empty("/sign-in").await;
    shows(&empty("/cookies").await, "session=yes");
    rig.window.close().await;
    shows(&empty("/cookies").await, "Cookies None");
    shows(&rig.go("/cookies").await, "session=yes");
    rig.end().await;
}

#[tokio::test]
async fn a_new_tab_can_begin_with_a_page_that_gets_a_process_of_its_own() {
    let rig = Rig::new().await;
    for profile in [Profile::Agent, Profile::Empty].repeat(2) {
        shows(&rig.window.navigate(&url("/isolated"), profile).await.unwrap(), "Alone");
    }
    rig.end().await;
}

#[tokio::test]
async fn a_script_runs_only_in_the_document_that_it_was_meant_for() {
    let rig = Rig::new().await;
    let run = async |realm| {
        let script = "async () => (await fetch('/ran' + location.pathname)).status";
        rig.window.evaluate(realm, script, Notation::Default).await.unwrap().0
    };
    rig.go("/first").await;
    let realm = rig.window.realm(None).unwrap();
    assert!(matches!(run(&realm).await, Evaluated::Returned(status) if status == "200"));
    // The same process takes the first of these, and another the second.
    for next in [url("/next"), url("//other.test/next")] {
        rig.window.navigate(&next, Profile::Agent).await.unwrap();
        assert!(matches!(run(&realm).await, Evaluated::Interrupted));
    }
    assert_eq!((rig.all("/ran/first").len(), rig.all("/ran/next").len()), (1, 0));
    rig.end().await;
}
