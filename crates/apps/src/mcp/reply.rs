//! A tool's result, as text and at most one picture.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use crate::{AppError, Image, Reply, error::Result};

/// What model providers accept.
const PICTURE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const LARGEST_PICTURE: usize = 5_000_000;
const MOST_COMPARED: usize = 50;
/// An app that reports one of these does not know itself what the service behind it did.
const LOST_ANSWERS: [&str; 6] =
    ["timed out", "timeout", "etimedout", "econnreset", "connection reset", "bad gateway"];

pub(super) fn read(result: CallToolResult) -> Result<Reply> {
    let (mut texts, mut image) = (Vec::new(), None);
    for block in result.content {
        texts.push(match block {
            ContentBlock::Text(block) => block.text,
            ContentBlock::Image(block) => {
                let fits = PICTURE_TYPES.contains(&&*block.mime_type) && block.data.len() <= LARGEST_PICTURE;
                match BASE64_STANDARD.decode(&block.data) {
                    Ok(bytes) if fits && image.is_none() => {
                        image = Some(Image { mime: block.mime_type, bytes });
                        continue;
                    }
                    _ => "[A picture was left out: only one PNG, JPEG, GIF or WebP of up to 3.7 MB passes.]"
                        .into(),
                }
            }
            ContentBlock::Resource(block) => match block.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => format!("{uri}:\n{text}"),
                _ => "[A file that is not text was left out.]".into(),
            },
            ContentBlock::ResourceLink(link) => format!("{}: {}", link.name, link.uri),
            _ => "[Something that is neither text nor a picture was left out.]".into(),
        });
    }
    // The protocol asks servers to repeat it as text, but many give only a summary there.
    let structured =
        result.structured_content.filter(|value| texts.is_empty() || !is_repeated(value, &texts));
    texts.extend(structured.map(|value| value.to_string()));
    let text = texts.join("\n");
    if result.is_error != Some(true) {
        return Ok(Reply { text, image, way_back: None });
    }
    let lowered = text.to_lowercase();
    let why = format!("the app answered: {text}");
    Err(if LOST_ANSWERS.iter().any(|words| lowered.contains(words)) {
        AppError::Unknown(why)
    } else {
        AppError::Rejected(why)
    })
}

/// Whether the texts hold its first values, as they are or as JSON.
fn is_repeated(structured: &Value, texts: &[String]) -> bool {
    if texts.iter().any(|text| serde_json::from_str(text).is_ok_and(|value: Value| value == *structured)) {
        return true;
    }
    let shows = |leaf: &str| texts.iter().any(|text| text.contains(leaf));
    let (mut open, mut compared) = (vec![structured], 0);
    while let Some(value) = open.pop().filter(|_| compared < MOST_COMPARED) {
        match value {
            Value::Array(items) => open.extend(items),
            Value::Object(members) => open.extend(members.values()),
            Value::Null | Value::Bool(_) => {}
            leaf if leaf.as_str().is_some_and(shows) || shows(&leaf.to_string()) => compared += 1,
            _ => return false,
        }
    }
    true
}
