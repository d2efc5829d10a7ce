//! A tool's result, as text and at most one picture.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::{AppError, Image, Reply, error::Result};

/// What model providers accept.
const PICTURE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const LARGEST_PICTURE: usize = 5_000_000;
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
    if texts.is_empty() {
        texts.extend(result.structured_content.map(|value| value.to_string()));
    }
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
