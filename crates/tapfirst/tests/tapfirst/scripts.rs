//! What widens works only from a terminal, unless the server takes it from scripts.

use crate::{
    harness::{Installation, text},
    world::GuestBook,
};

const ONLY_A_TERMINAL: &str = "works only from a terminal";

#[test]
fn a_script_cannot_widen_and_a_terminal_can() {
    let tapfirst = Installation::new();
    let ask = tapfirst.json(&["rule", "add", "ask", "--kind", "send"]);
    tapfirst.run(&["settings", "set", "web", "always-ask"]).ok();
    let widening: [&[&str]; 12] = [
        &[],
        &["device", "pair"],
        &["token", "add"],
        &["token", "resume"],
        &["rule", "add", "allow", "--kind", "send"],
        &["rule", "remove", text(&ask["id"])],
        &["settings", "reset", "web"],
        &["settings", "set", "development-ports", "3000"],
        &["settings", "set", "model", "ollama:small"],
        &["agent", "add", "second"],
        &["agent", "change", "second", "--instructions", "Be brief."],
        &["agent", "remove", "second"],
    ];
    for command in widening {
        let state = || ["rule", "settings", "agent", "token"].map(|topic| tapfirst.json(&[topic]));
        let before = state();
        tapfirst.run(command).refused(ONLY_A_TERMINAL);
        assert_eq!(state(), before, "{command:?}");
        tapfirst.as_owner(command);
    }
}

#[test]
fn a_script_can_take_back_an_allow_rule() {
    let tapfirst = Installation::new();
    tapfirst.as_owner(&["rule", "add", "allow", "--kind", "send"]);
    tapfirst.run(&["rule", "remove", text(&tapfirst.list(&["rule"])[0]["id"])]).ok();
    assert!(tapfirst.list(&["rule"]).is_empty());
}

#[test]
fn only_the_servers_environment_lets_scripts_widen() {
    let allow = ["rule", "add", "allow", "--kind", "send"];
    let tapfirst = Installation::new();
    tapfirst.run(&["tasks"]).ok();
    let mut tapfirst = tapfirst.with("TAPFIRST_ALLOW_SCRIPTS", "1");
    tapfirst.run(&allow).refused(ONLY_A_TERMINAL);

    tapfirst.run(&["quit"]).ok();
    tapfirst.run(&["tasks"]).ok();
    tapfirst.variables.clear();
    tapfirst.run(&allow).ok();
}

#[test]
fn a_script_can_deny_a_card_but_not_allow_it_or_speak_for_the_owner() {
    let (tapfirst, book) = (Installation::new(), GuestBook::new());
    let model = book.signer("Hello");
    let run = tapfirst.spawn(&model.run(&book.goal()));
    let card = tapfirst.wait_for_card();
    let id = text(&card["id"]);
    for yes in ["once", "task", "always"] {
        tapfirst.run(&["answer", id, yes]).refused(ONLY_A_TERMINAL);
    }
    tapfirst.run(&["say", text(&card["task"]), "Go ahead"]).refused(ONLY_A_TERMINAL);
    tapfirst.run(&["lift", id]).refused(ONLY_A_TERMINAL);

    tapfirst.run(&["answer", id, "deny", "--note", "Not today"]).ok();
    run.finish().ok();
    assert!(book.received().is_empty() && model.was_told("Not today"));
    assert!(!model.was_told("tapfirst answer"));
}
