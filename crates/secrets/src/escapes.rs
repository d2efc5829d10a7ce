//! Undoing URL, JSON and HTML escapes. Encoders differ in which characters they escape and how, so text is
//! decoded, and no list of encoded forms could be complete.

use std::ops::Range;

/// Enough for JSON in an address in JSON in an outline.
const MOST_LAYERS: usize = 4;
const LONGEST_ENTITY: usize = 34;

/// Some bytes with one layer of escapes undone.
pub(crate) struct Layer {
    pub bytes: Vec<u8>,
    /// Where each escape ends, here and in the layer above.
    ends: Vec<(usize, usize)>,
}

/// The layers under these bytes, outermost first. Text with no escapes has none.
pub(crate) fn layers(bytes: &[u8]) -> Vec<Layer> {
    let mut layers: Vec<Layer> = Vec::new();
    while layers.len() < MOST_LAYERS
        && let Some(layer) = peel(layers.last().map_or(bytes, |layer| &layer.bytes))
    {
        layers.push(layer);
    }
    layers
}

impl Layer {
    /// Where these bytes stand in the layer above.
    pub fn above(&self, place: Range<usize>) -> Range<usize> {
        let above = |at: usize| {
            let earlier = self.ends.partition_point(|(end, _)| *end <= at).checked_sub(1);
            earlier.and_then(|index| self.ends.get(index)).map_or(at, |(here, there)| there + (at - here))
        };
        above(place.start)..above(place.end)
    }
}

fn peel(bytes: &[u8]) -> Option<Layer> {
    let (mut layer, mut done) = (Layer { bytes: Vec::new(), ends: Vec::new() }, 0);
    for at in memchr::memchr3_iter(b'%', b'\\', b'&', bytes) {
        let Some(before) = bytes.get(done..at) else { continue };
        let Some((meaning, length)) = escape(bytes.get(at..)?) else { continue };
        layer.bytes.extend_from_slice(before);
        match meaning {
            Meaning::Byte(byte) => layer.bytes.push(byte),
            Meaning::Character(one) => layer.bytes.extend(one.encode_utf8(&mut [0; 4]).bytes()),
        }
        done = at + length;
        layer.ends.push((layer.bytes.len(), done));
    }
    layer.ends.first()?;
    layer.bytes.extend_from_slice(bytes.get(done..)?);
    Some(layer)
}

enum Meaning {
    Byte(u8),
    Character(char),
}

/// What the escape at the start of these bytes stands for, and how long it is.
fn escape(bytes: &[u8]) -> Option<(Meaning, usize)> {
    let (character, length) = match bytes {
        [b'%' | b'\\', b'u', ..] => unicode(bytes)?,
        [b'%', rest @ ..] => return Some((Meaning::Byte(hex(rest.get(..2)?)?.try_into().ok()?), 3)),
        [b'\\', b'x', rest @ ..] => (char::from_u32(hex(rest.get(..2)?)?)?, 4),
        [b'\\', b'b', ..] => ('\u{8}', 2),
        [b'\\', b'f', ..] => ('\u{C}', 2),
        [b'\\', b't', ..] => ('\t', 2),
        [b'\\', b'n', ..] => ('\n', 2),
        [b'\\', b'r', ..] => ('\r', 2),
        [b'\\', itself @ (b'"' | b'\'' | b'\\' | b'/'), ..] => (char::from(*itself), 2),
        [b'&', ..] => entity(bytes)?,
        _ => return None,
    };
    Some((Meaning::Character(character), length))
}

/// One UTF-16 unit, or a pair of them.
fn unicode(bytes: &[u8]) -> Option<(char, usize)> {
    let unit = |escape: &[u8]| match escape {
        [b'%' | b'\\', b'u', digits @ ..] => u16::try_from(hex(digits)?).ok(),
        _ => None,
    };
    let character = char::decode_utf16(bytes.chunks_exact(6).map_while(unit)).next()?.ok()?;
    Some((character, 6 * character.len_utf16()))
}

fn entity(bytes: &[u8]) -> Option<(char, usize)> {
    let name = bytes.iter().skip(1).take(LONGEST_ENTITY);
    let length = name.take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'#').count() + 2;
    let written = str::from_utf8(bytes.get(..length)?).ok().filter(|written| written.ends_with(';'))?;
    let meant = html_escape::decode_html_entities(written);
    meant.parse().ok().map(|character| (character, length))
}

fn hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |number, digit| Some(number * 16 + char::from(*digit).to_digit(16)?))
}
