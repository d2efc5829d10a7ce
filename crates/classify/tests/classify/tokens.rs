use proptest::{prelude::*, test_runner::RngSeed};
use tapfirst_classify::{hide_tokens, hide_tokens_in_address};

fn short(hidden: &str) -> String {
    hidden.replace("••••••••", "*")
}

#[test]
fn an_address_keeps_its_words_and_loses_its_tokens() {
    for (address, shown) in [
        ("https://a.example/api/orders/4471?page=2&q=blue+tea", None),
        ("https://a.example/rpc/getUserById?fields=name,email", None),
        ("https://ann:tea@a.example/", Some("https://a.example/")),
        ("https://a.example/reset/Zk3x9QpL7vB2/done", Some("https://a.example/reset/*/done")),
        ("https://a.example/app.3f9a1c2b.js", Some("https://a.example/app.*.js")),
        (
            "https://a.example/x;jsessionid=abc?access_token=tea",
            Some("https://a.example/x;jsessionid=*?access_token=*"),
        ),
        ("https://a.example/back?code=123456&lang=nl", Some("https://a.example/back?code=*&lang=nl")),
        ("https://a.example/#id_token=tea&t=Zk3x9QpL", Some("https://a.example/#id_token=*&t=*")),
        ("https://a.example/?next=%2Fin%3Fpassword%3Dtea", Some("https://a.example/?next=*")),
        ("https://a.example/?n=4242+4242+4242+4242", Some("https://a.example/?n=*")),
    ] {
        assert_eq!(short(&hide_tokens_in_address(address)), shown.unwrap_or(address));
    }
}

#[test]
fn a_log_keeps_a_programmers_words_and_loses_its_credentials() {
    for (line, shown) in [
        ("ReferenceError: getBoundingClientRect is not defined", None),
        ("Uint8Array ERR_CONNECTION_REFUSED at draw (https://a.example/app.js:12:5)", None),
        ("SyntaxError: Unexpected token '<', status code: 404", None),
        (r#"{"user":"ann","password":"my old tea"}"#, Some(r#"{"user":"ann","password":"*"}"#)),
        ("Authorization: Basic YTpi sent", Some("Authorization: * sent")),
        ("with Bearer tea", Some("with Bearer *")),
        ("cookie: a=1; b=2\nnext", Some("cookie: *\nnext")),
        ("got Zk3x9QpL7vB2mN8r and kQzXbWnRtYpLvMcH", Some("got * and *")),
        ("GET wss://a.example/live?sid=7 failed", Some("GET wss://a.example/live?sid=* failed")),
    ] {
        assert_eq!(short(&hide_tokens(line)), shown.unwrap_or(line));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_token_is_hidden_whatever_is_around_it(
        before in "([ -~é茶]|token|https://a/|%2){0,12}",
        token in "([a-z]{1,2}[0-9][A-Z]{1,2}){6}",
        after in "[ -~é茶]{0,12}",
    ) {
        for text in [format!("{before} {token} {after}"), format!("{before} https://a.example/x?y={token} {after}")] {
            prop_assert!(!hide_tokens(&text).contains(&token), "{text}");
        }
    }
}
