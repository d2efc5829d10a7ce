//! A page only says where each letter is drawn. This makes words and lines of them, in the order of drawing.

use std::mem;

use hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask,
    font::{Glyph, GlyphRun},
    hayro_cmap::{BfString, WritingMode},
    hayro_syntax::object::{self, Dict},
    kurbo::{Affine, BezPath, Point},
};
use unicode_bidi::{BidiClass, ParagraphBidiInfo, bidi_class};
use unicode_normalization::UnicodeNormalization;

use crate::LONGEST_LINE;

// In thousandths of the font's size, as glyphs are measured.
const EM: f64 = 1000.0;
const WORD_GAP: f64 = 150.0;
const COLUMN_GAP: f64 = 1500.0;
const LINE_STEP: f64 = 600.0;

#[derive(Default)]
pub struct Layout {
    lines: Vec<String>,
    /// From left to right, whatever the script.
    line: String,
    /// The last glyph's own coordinates, and its width in them.
    last: Option<(Affine, f64)>,
    /// For each open span, the text that the page gives in place of its glyphs.
    spans: Vec<Option<String>>,
}

impl Layout {
    pub fn lines(mut self) -> Vec<String> {
        self.end_line();
        self.lines
    }

    fn end_line(&mut self) {
        let drawn = mem::take(&mut self.line);
        let read = ParagraphBidiInfo::new(&drawn, None).reorder_line(0..drawn.len());
        if !read.trim().is_empty() {
            self.lines.push(read.trim().into());
        }
    }

    fn place(&mut self, placed: Affine, width: f64, vertical: bool) {
        let Some((last, last_width)) = self.last.replace((placed, width)) else { return };
        let Point { x, y } = last.inverse() * (placed * Point::ZERO);
        let (gap, across) = if vertical { (-y - EM, x) } else { (x - last_width, y) };
        if across.abs() > LINE_STEP || gap < -2.0 * COLUMN_GAP {
            self.end_line();
        } else if gap > COLUMN_GAP {
            self.line += " | ";
        } else if gap > WORD_GAP && !self.line.ends_with(' ') {
            self.line.push(' ');
        }
    }

    fn write(&mut self, text: &str) {
        // Ligatures, the joined forms of Arabic, and radicals that fonts use for their look-alikes.
        let is_variant = |letter| matches!(letter, '\u{2f00}'..='\u{2fdf}' | '\u{fb00}'..='\u{fefc}');
        let plain: String = if text.contains(is_variant) { text.nfkc().collect() } else { text.into() };
        let mut letters: Vec<_> = plain.chars().filter(|letter| !letter.is_control()).collect();
        if letters.iter().any(|letter| matches!(bidi_class(*letter), BidiClass::R | BidiClass::AL)) {
            letters.reverse();
        }
        for letter in letters {
            // Between words where it can be: half of a secret would not be masked.
            if self.line.len() > if letter == ' ' { LONGEST_LINE / 2 } else { LONGEST_LINE } {
                self.end_line();
            }
            self.line.push(letter);
        }
    }
}

fn actual_text(properties: &Dict) -> Option<String> {
    let text = properties.get::<object::String>(b"ActualText")?;
    Some(match text.as_bytes() {
        [0xfe, 0xff, wide @ ..] => {
            let units: Vec<_> = wide.as_chunks::<2>().0.iter().copied().map(u16::from_be_bytes).collect();
            String::from_utf16_lossy(&units)
        }
        [0xef, 0xbb, 0xbf, bytes @ ..] => String::from_utf8_lossy(bytes).into(),
        bytes => bytes.iter().copied().map(char::from).collect(),
    })
}

impl Device<'_> for Layout {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, mode: &DrawMode) {
        let placed = |glyph: Affine| props.transform * glyph;
        // Text that is filled and then outlined comes twice.
        let ending = run.glyphs().last().map(|glyph| placed(glyph.transform()));
        if matches!(mode, DrawMode::Stroke(_)) && ending == self.last.map(|(last, _)| last) {
            return;
        }
        for glyph in run.glyphs() {
            let width = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawn) => drawn.advance_width(),
            };
            let vertical = run.writing_mode() == WritingMode::Vertical;
            self.place(placed(glyph.transform()), width.map_or(EM / 2.0, f64::from), vertical);
            let text = match (self.spans.iter_mut().flatten().next(), glyph.as_unicode()) {
                (Some(given), _) => mem::take(given),
                (None, Some(BfString::Char(letter))) => letter.into(),
                (None, Some(BfString::String(letters))) => letters,
                (None, None) => char::REPLACEMENT_CHARACTER.into(),
            };
            self.write(&text);
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        self.spans.push(properties.and_then(actual_text));
    }

    fn end_marked_content(&mut self) {
        self.spans.pop();
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}
    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_transparency_group(&mut self) {}
}
