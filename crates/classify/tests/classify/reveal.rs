use tapfirst_classify::{looks_alike, reveal};

#[test]
fn hidden_characters_are_spelled_out() {
    assert_eq!(reveal("photo\u{202E}gnp.exe"), "photo⟨U+202E⟩gnp.exe");
    assert_eq!(reveal("\u{1B}[2Jok\rno"), "⟨U+001B⟩[2Jok⟨U+000D⟩no");
    assert_eq!(reveal("pay\u{200D}pal\u{E0041}"), "pay⟨U+200D⟩pal⟨U+E0041⟩");
}

#[test]
fn ordinary_text_is_left_alone() {
    let scotland = "🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}";
    for text in
        ["a\r\n\tb", "👩\u{200D}💻 ❤\u{FE0F} 1\u{FE0F}\u{20E3}", "می\u{200C}خواهم", "ශ්\u{200D}රී", scotland]
    {
        assert_eq!(reveal(text), text);
    }
}

#[test]
fn a_deceptive_host_is_shown_in_unicode() {
    let ascii = |host: &str| url::Host::parse(host).unwrap().to_string();
    for host in ["pаypal.example", "аре.example", "www.gοοgle.example"] {
        assert_eq!(looks_alike(&ascii(host)).as_deref(), Some(host));
    }
    for host in ["shop.example", "bücher.example", "пример.рф", "日本語のサイト.example", "127.0.0.1"]
    {
        assert_eq!(looks_alike(&ascii(host)), None, "{host}");
    }
}
