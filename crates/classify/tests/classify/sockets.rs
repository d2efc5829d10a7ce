use tapfirst_classify::{Context, Motion, Verb, typed_line};

use crate::case::{check, fetch, socket};

#[test]
fn protocol_chatter_passes() {
    let messages = [
        "2",
        "3probe",
        "40",
        "40/chat,",
        "ping",
        r#"{"type":"ping"}"#,
        r#"{"op":1,"d":251}"#,
        r#"42["join",{"room":"general"}]"#,
        r#"["3","3","room:lobby","phx_join",{}]"#,
        r#"[null,"9","phoenix","heartbeat",{}]"#,
        r#"{"command":"subscribe","identifier":"{\"channel\":\"ChatChannel\"}"}"#,
        r#"{"type":"connection_init","payload":{}}"#,
        r#"{"id":"1","type":"subscribe","payload":{"query":"subscription { news { id } }"}}"#,
        r#"{"id":"1","type":"complete"}"#,
        r#"["{\"msg\":\"sub\",\"id\":\"a\",\"name\":\"rooms\"}"]"#,
        "{\"type\":6}\u{1E}",
        "SUBSCRIBE\nid:0\ndestination:/topic/news\n\n\0",
        r#"{"jsonrpc":"2.0","id":4,"method":"getState","params":[]}"#,
    ];
    check(messages.map(|message| ("read", socket("/graphql", message))));
}

#[test]
fn a_command_or_the_agents_input_is_a_change() {
    let messages = [
        "Hello there",
        r#"42["chat message","Hello there"]"#,
        r#"42/chat,7["frob",{"id":3}]"#,
        r#"["3","8","room:lobby","new_msg",{"body":"Hello there"}]"#,
        r#"["4","9","lv:phx-1","event",{"type":"click","event":"inc","value":{}}]"#,
        r#"{"command":"message","identifier":"{}","data":"{\"action\":\"speak\",\"message\":\"Hello there\"}"}"#,
        r#"{"id":"1","type":"subscribe","payload":{"query":"mutation { frob }"}}"#,
        r#"{"type":"ping","text":"Hello there"}"#,
        r#"{"type":"input","data":"Hello there"}"#,
        r#"{"op":5,"id":3}"#,
        "{\"type\":6}\u{1E}{\"type\":1,\"target\":\"Frob\",\"arguments\":[]}\u{1E}",
        "SEND\ndestination:/app/chat\n\nHello there\0",
    ];
    check(messages.map(|message| ("send", socket("/ws", message).typed(&["Hello there"]))));
    check([
        ("delete", socket("/ws", r#"{"type":"ping","then":{"action":"delete"}}"#)),
        ("send", socket("/ws", "42").typed(&["42"]).click("Go")),
        ("illegible", socket("/ws", b"\x00\x02\x0A\x01\xFF")),
        ("illegible", socket("/ws", [br#"{"type":"ping"}"#.as_slice(), &[0xFF; 300]].concat())),
        ("illegible", socket("/ws", b"\x01{\"type\":\"ping\"}rm -rf the-whole-folder")),
        ("purchase", socket("/ws", r#"{"type":"subscribe","plan":"pro"}"#).click("Subscribe for €5")),
        ("read", fetch("POST /socket.io/?EIO=4&transport=polling&sid=a", "3")),
        ("send", fetch("POST /socket.io/?EIO=4&transport=polling&sid=a", r#"42["frob",3]"#)),
    ]);
}

#[test]
fn a_terminals_keys_wait_for_the_line() {
    let typing = |payload| {
        socket("/ws", payload)
            .control(|control| control.hints = "xterm-helper-textarea".into())
            .gesture(|g| g.motion = Motion::Type)
            .after(0)
    };
    check([
        (r#"keys "\r""#, socket("/ws", r#"["stdin","\r"]"#)),
        (r#"keys "ls -l""#, socket("/terminal", r#"{"type":"input","data":"ls -l"}"#)),
        (r#"keys "2""#, typing("2")),
        (r#"keys "l""#, typing("0l")),
        (r#"keys "ls""#, socket("/pods/a/shell", "\0ls")),
        ("read", socket("/ws", r#"["stdin","\u001b[12;1R"]"#)),
        ("read", typing(r#"{"type":"resize","cols":80}"#)),
    ]);
}

#[test]
fn a_line_is_shown_as_the_shell_will_have_it() {
    let line = |keys| typed_line(&"wss://app.example/terminal".parse().unwrap(), keys, &Context::default());
    let plain = line("lss\u{7F} -l\r");
    assert_eq!((plain.verb, plain.legible, plain.fields[0].value.as_str()), (Verb::Run, true, "ls -l"));
    assert_eq!(plain.likeness, line("ls -l\r").likeness);
    assert_ne!(plain.likeness, line("ls\r").likeness);

    let recalled = line("\u{1B}[A\u{7F}\u{1}\r");
    assert_eq!((recalled.legible, recalled.fields[0].value.as_str()), (false, "⟨Esc⟩[A⟨Backspace⟩⟨Ctrl+A⟩"));
}
