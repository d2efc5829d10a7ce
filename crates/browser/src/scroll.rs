//! Scrolling the page or a box in it. Its other side is `page/src/scroll.ts`.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tapfirst_classify::{Gesture, Motion};

use crate::{
    Observation, Target, Window,
    error::{BrowserError, Result},
    pointer::Mouse,
    reader::{Element, Point},
};

const PAGES: std::ops::RangeInclusive<f64> = 0.01..=100_000.0;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    #[default]
    Down,
    Left,
    Right,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scrolled {
    Moved,
    AtEnd,
    Wheel { at: Point, by: Point },
}

impl Window {
    /// Scrolls the box around an element, or the page. At a position it turns the mouse's wheel.
    pub async fn scroll(
        &self,
        target: Option<Target>,
        direction: Direction,
        pages: f64,
    ) -> Result<Observation> {
        if !PAGES.contains(&pages) {
            return Err(BrowserError::OutOfRange("`pages` must be from 0.01 to 100000."));
        }
        let mut action = self.act(false)?;
        let spot = match &target {
            Some(target) => action.spot(target).await?,
            None => Element { reader: action.top().await?, number: None, name: "the page".into() }.into(),
        };
        action.record(Gesture { motion: Motion::Hover, ..Gesture::default() })?;
        let by_wheel = matches!(target, Some(Target::Position { .. }));
        let wanted = json!([spot.element.number, direction, pages, by_wheel]);
        match action.call_on(&spot.element, "scroll", wanted).await? {
            Scrolled::Moved => {}
            Scrolled::AtEnd => {
                self.shared.state.lock().note(action.tab, "It scrolls no further that way.".into());
            }
            Scrolled::Wheel { at, by } => {
                let at = if target.is_some() { action.destination(&spot).await?.0 } else { at };
                let mouse = Mouse { at, modifiers: 0 };
                action.send([mouse.moved(None), mouse.wheeled(by)]).await?;
            }
        }
        action.redrawn(&spot.element.reader).await;
        action.finish(target.map(|_| spot.element.name.as_str())).await
    }
}
