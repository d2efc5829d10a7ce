//! HTML as text, with each link's address after its words. Anybody can send mail, so this reads tokens and
//! builds no tree: time and memory follow the length, however the tags are nested.

use html5gum::{DefaultEmitter, Token, Tokenizer};

const UNSEEN: [&[u8]; 3] = [b"script", b"style", b"title"];
const BLOCKS: &str = "p div br hr tr table ul ol li dl dt dd h1 h2 h3 h4 h5 h6 pre blockquote section article header footer center";

pub(super) fn to_text(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut text, mut link, mut is_unseen, mut keeps_lines) = (String::new(), None, false, false);
    let is_block = |name: &[u8]| BLOCKS.split(' ').any(|block| block.as_bytes() == name);
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => {
                let attribute = |name: &str| {
                    tag.attributes
                        .get(name.as_bytes())
                        .map(|value| String::from_utf8_lossy(value).into_owned())
                };
                is_unseen = UNSEEN.contains(&tag.name.as_slice());
                keeps_lines |= tag.name.as_slice() == b"pre";
                match tag.name.as_slice() {
                    b"a" => link = attribute("href").filter(|address| address.contains("://")),
                    b"img" => text.extend(attribute("alt").map(|words| format!(" {words} "))),
                    b"td" | b"th" => text.push(' '),
                    b"li" => text += "\n- ",
                    name if is_block(name) => text.push('\n'),
                    _ => {}
                }
            }
            Token::EndTag(tag) => {
                is_unseen = false;
                keeps_lines &= tag.name.as_slice() != b"pre";
                match tag.name.as_slice() {
                    b"a" => {
                        let address = link.take().map(|address| address.replace(char::is_whitespace, ""));
                        let is_new = |address: &String| {
                            !text.strip_suffix(' ').unwrap_or(&text).ends_with(address.as_str())
                        };
                        text.extend(address.filter(is_new).map(|address| format!(" <{address}> ")));
                    }
                    name if is_block(name) && name != b"li" && name != b"tr" => text.push('\n'),
                    _ => {}
                }
            }
            Token::String(words) if !is_unseen => {
                let words = String::from_utf8_lossy(&words);
                text.extend(words.chars().map(|c| if c.is_whitespace() && !keeps_lines { ' ' } else { c }));
            }
            _ => {}
        }
    }
    let mut lines: Vec<String> =
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    lines.join("\n")
}
