//! An outline in another form than the usual one: shallower, with positions, or in one piece.

use std::collections::HashMap;

use serde_json::json;

use crate::{
    Item,
    action::Action,
    error::Result,
    outline::{Outline, depth},
    reader::{Element, Point, Reader},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// How many levels to show below the top one.
    pub depth: Option<usize>,
    /// Each element that has a reference gets its place in the viewport.
    pub boxes: bool,
    /// Not cut into parts.
    pub whole: bool,
}

impl Outline {
    pub fn prune(&mut self, levels: usize) {
        self.lines.retain(|line| depth(line) / 2 <= levels);
    }
}

impl Action<'_> {
    pub async fn add_boxes(&self, outline: &mut Outline) -> Result<()> {
        let mut boxes = HashMap::new();
        for reader in self.look(|tab| tab.readers().collect::<Vec<_>>())? {
            boxes.extend(self.boxes_in(reader).await?);
        }
        for line in &mut outline.lines {
            if let Some(reference) = Item::of(line).and_then(|item| item.reference)
                && let Some(place) = boxes.get(&reference)
            {
                let mark = format!(" [ref={reference}]");
                *line = line.replacen(&mark, &format!(" [box={place}]{mark}"), 1);
            }
        }
        Ok(())
    }

    async fn boxes_in(&self, reader: Reader) -> Result<Vec<(String, String)>> {
        let known =
            self.look(|tab| Some(tab.frames.get(&reader.frame)?.world.as_ref()?.references.clone()))?;
        let (numbers, references): (Vec<u32>, Vec<u32>) = known.unwrap_or_default().into_iter().unzip();
        if numbers.is_empty() {
            return Ok(Vec::new());
        }
        let boxes: Vec<Option<[f64; 4]>> = self.call(&reader, "boxes", json!([numbers])).await?;
        let frame = Element { reader, number: None, name: "a frame".into() };
        let origin = self.in_viewport(&frame, Point { x: 0.0, y: 0.0 }, false, false).await?;
        let scale = self.in_viewport(&frame, Point { x: 1.0, y: 1.0 }, false, false).await?.x - origin.x;
        let place = |(reference, found): (u32, Option<[f64; 4]>)| {
            let [x, y, width, height] = found?.map(|length| length * scale);
            let place = [origin.x + x, origin.y + y, width, height].map(|it| (it.round() as i64).to_string());
            Some((format!("e{reference}"), place.join(",")))
        };
        Ok(references.into_iter().zip(boxes).filter_map(place).collect())
    }
}
