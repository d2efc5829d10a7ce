//! Saved passwords on the practice site, and from scripts.

use serde_json::json;
use tapfirst_practice::{PASSWORD, Practice, SEED};

use crate::{
    harness::{Finished, Installation, text},
    mcp::Stdio,
    world::reference,
};

fn add(tapfirst: &Installation, site: &str) -> Finished {
    let mut command = tapfirst.spawn(&["secret", "add", "practice", "--site", site, "--one-time-code"]);
    command.write(&format!("{PASSWORD}\n{SEED}\n"));
    command.finish()
}

#[test]
fn signing_in_with_practice_id_takes_one_tap() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (tapfirst, practice) = (Installation::new(), runtime.block_on(Practice::start()).unwrap());
    let identity = practice.sites().pop().unwrap();
    add(&tapfirst, identity.as_str()).ok();
    // Loopback addresses would ask even from a link.
    tapfirst.as_owner(&["rule", "add", "allow", "--kind", "open_site", "--site", identity.as_str()]);

    let mut agent = Stdio::connect(&tapfirst);
    let page = agent.open(&tapfirst, practice.shop_url().join("sign-in").unwrap().as_str());
    let page = agent.call("browser_click", json!({"target": reference(&page, "link \"Use Practice ID")}));
    let name = json!({"target": reference(&page, "textbox"), "text": "ann@mail.example", "submit": true});
    let page = agent.call("browser_type", name);

    let password = json!({"target": reference(&page, "textbox"), "name": "practice"});
    agent.send("tools/call", json!({"name": "browser_fill_secret", "arguments": password}));
    let card = tapfirst.wait_for_card();
    assert_eq!(card["kind"], "secret");
    tapfirst.as_owner(&["answer", text(&card["id"]), "once"]);
    agent.result();
    let page = agent.call("browser_click", json!({"target": reference(&page, "button")}));
    agent.call("browser_fill_secret", json!({"target": reference(&page, "textbox"), "name": "practice"}));
    let page = agent.call("browser_click", json!({"target": reference(&page, "button")}));

    assert!(page.contains("button \"Sign out\""), "{page}");
    assert_eq!(practice.received().sign_in_steps, ["name", "password", "code", "return"]);
    assert_eq!(tapfirst.list(&["signed-in"]).len(), 2);
    assert!(!tapfirst.has_on_disk(PASSWORD) && !tapfirst.has_on_disk(SEED));
}

#[test]
fn a_script_may_add_a_secret_but_not_unmask_one() {
    let tapfirst = Installation::new();
    add(&tapfirst, "mail.example").ok();
    add(&tapfirst, "other.example").refused("only from a terminal");
    tapfirst.run(&["secret", "remove", "practice"]).refused("only from a terminal");
    tapfirst.run(&["journal", PASSWORD]).refused("no task ••••");
    assert_eq!(tapfirst.list(&["secret", "list"])[0]["site"], "mail.example");
}
