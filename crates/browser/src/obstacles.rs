//! What only a person can get past: a challenge, a request for a passkey, or a refusal of automated browsers.

use std::{
    collections::{HashMap, HashSet},
    iter::successors,
    time::{Duration, Instant},
};

use tapfirst_classify::obstacle::{Finding, Line, Obstacle, serves_challenge, survey};
use url::Url;

use crate::{
    Window,
    action::Action,
    cdp::Session,
    error::{BrowserError, Result},
    outline::{Outline, depth},
    reader::Reader,
    state::{Arrival, Frame, State, Tab, TabId, serial},
};

/// For a site's test of the browser to end by itself.
const CHECK_PATIENCE: Duration = Duration::from_secs(8);

const PASSKEY: &str = "The page asked for a passkey, which this browser cannot give, so that was declined. \
                                  Use another way in if it has one, or else ask_owner.";
const WIDGET: &str = "This page has a challenge for people. Leave it alone; if it is in your way, use ask_owner with take_over.";
const CHALLENGE: &str = "This site wants a person to pass a challenge. Do not try it: wait for the owner with ask_owner and take_over, or go elsewhere.";
const REFUSAL: &str =
    "This site seems to turn automated browsers away. Do not work around it: use ask_owner, or go elsewhere.";

/// What the latest outline of a document showed.
#[derive(Clone, Default)]
pub(crate) struct Obstacles {
    finding: Option<Finding>,
    /// The references of a challenge's elements, and of all others if what has none is the challenge's too.
    closed: HashSet<u32>,
    only_open: Option<HashSet<u32>>,
    /// The agent has filled in the form around a widget, or tried the widget itself.
    is_needed: bool,
    checked_since: Option<Instant>,
}

/// A request that was declined. It is kept until the agent acts again, or the owner has seen it.
pub(crate) struct PasskeyRequest {
    pub id: u64,
    pub from: Option<Url>,
    /// It came during a take-over.
    is_owners: bool,
}

impl State {
    pub fn on_passkey_request(&mut self, id: TabId, session: &Session, context: i64) {
        let Some(tab) = self.tabs.get(&id).filter(|tab| tab.passkey.is_none()) else { return };
        let asker = tab.readers().find(|reader| reader.session == *session && reader.context == context);
        let from = asker.and_then(|reader| tab.address_of(&reader.frame)).or_else(|| tab.url());
        let request = PasskeyRequest { id: serial(), from, is_owners: self.taken_over(tab) };
        self.tabs.entry(id).and_modify(|tab| tab.passkey = Some(request));
        if let Some(desk) = self.agents_desk(id) {
            desk.note(PASSKEY.into());
        }
    }
}

impl Obstacles {
    pub fn line(&self) -> Option<&'static str> {
        Some(match self.finding? {
            Finding::Widget if !self.is_needed => WIDGET,
            Finding::Widget | Finding::Challenge | Finding::Check => CHALLENGE,
            Finding::Refusal => REFUSAL,
        })
    }
}

impl Window {
    /// What keeps the agent from going on in its current tab, as of its latest look.
    pub fn obstacle(&self) -> Option<Obstacle> {
        let state = self.shared.state.lock();
        let tab = state.current(&self.task)?;
        let Obstacles { finding, is_needed, .. } = tab.document.obstacles;
        match finding {
            Some(Finding::Refusal) => Some(Obstacle::Refusal),
            Some(Finding::Challenge | Finding::Check) => Some(Obstacle::Challenge),
            Some(Finding::Widget) if is_needed => Some(Obstacle::Challenge),
            _ => tab.passkey.as_ref().filter(|request| !request.is_owners).map(|_| Obstacle::Passkey),
        }
    }
}

impl Action<'_> {
    /// Takes in what an outline shows. Returns whether that is a check which may still end by itself.
    pub fn survey(&self, outline: &Outline) -> Result<bool> {
        let (url, arrival, frames) =
            self.look(|tab| (tab.url(), tab.document.arrival.clone(), tab.frame_addresses()))?;
        let error = if let Arrival::ErrorStatus(status) = arrival { Some(status) } else { None };
        let read = outline.lines.iter().map(|line| read_line(line, &frames));
        let (lines, references): (Vec<_>, Vec<_>) = read.unzip();
        let found = survey(url.as_ref(), error, &outline.title, &lines);
        let closed: HashSet<_> = found.closed.iter().filter_map(|at| *references.get(*at)?).collect();
        let others = || references.iter().flatten().filter(|it| !closed.contains(it)).copied().collect();
        let only_open = found.is_all_closed.then(others);
        let is_filled = lines.iter().any(|line| line.role == "textbox" && line.is_set);
        self.edit(|tab| {
            let earlier = &tab.document.obstacles;
            let is_needed =
                found.finding.is_some() && (earlier.is_needed || is_filled && tab.document.touched);
            let checked_since = (found.finding == Some(Finding::Check))
                .then(|| earlier.checked_since.unwrap_or_else(Instant::now));
            tab.document.obstacles =
                Obstacles { finding: found.finding, closed, only_open, is_needed, checked_since };
            // A check that keeps loading itself anew gets no more time for that.
            checked_since.is_some_and(|since| since.elapsed() < CHECK_PATIENCE)
                && self.started.elapsed() < 2 * CHECK_PATIENCE
        })
    }

    /// Fails if input to this element of a reader's document would go into a challenge.
    pub fn keep_out_of_challenge(&self, reader: &Reader, element: Option<u32>) -> Result<()> {
        self.edit(|tab| {
            let Obstacles { closed, only_open, .. } = &tab.document.obstacles;
            let own = tab.frames.get(&reader.frame);
            let reference = own.zip(element).and_then(|(frame, element)| frame.reference_of(element));
            let is_closed = |reference: Option<u32>| reference.is_some_and(|it| closed.contains(&it));
            let mut frames = successors(own, |frame| tab.frames.get(frame.parent.as_ref()?));
            // A frame may have come since the last outline.
            let is_challenges = |frame: &Frame| {
                frame.parent.is_some() && frame.url.as_ref().is_some_and(serves_challenge)
                    || is_closed(tab.reference_of_frame(frame))
            };
            let is_open =
                only_open.as_ref().is_none_or(|open| reference.is_some_and(|it| open.contains(&it)));
            if is_open && !is_closed(reference) && !frames.any(is_challenges) {
                return Ok(());
            }
            let obstacles = &mut tab.document.obstacles;
            obstacles.finding.get_or_insert(Finding::Widget);
            obstacles.is_needed = true;
            Err(BrowserError::Challenge)
        })?
    }
}

impl Frame {
    fn reference_of(&self, element: u32) -> Option<u32> {
        self.world.as_ref()?.references.get(&element).copied()
    }
}

impl Tab {
    fn reference_of_frame(&self, frame: &Frame) -> Option<u32> {
        self.frames.get(frame.parent.as_ref()?)?.reference_of(frame.element?)
    }

    fn frame_addresses(&self) -> HashMap<u32, Url> {
        let address = |frame: &Frame| Some((self.reference_of_frame(frame)?, frame.url.clone()?));
        self.frames.values().filter_map(address).collect()
    }
}

/// A line and its reference. Unlike an `Item` it copies nothing, since every line of every outline is read.
fn read_line<'l>(line: &'l str, frames: &'l HashMap<u32, Url>) -> (Line<'l>, Option<u32>) {
    let rest = line.trim_start().trim_start_matches("- ");
    let (role, rest) = rest.split_at(rest.find([' ', ':']).unwrap_or(rest.len()));
    let (before, after) = rest.split_once(" [ref=e").unwrap_or((rest, ""));
    let (reference, value) = after.split_once(']').unwrap_or_default();
    let (words, states) = before.split_once('"').map_or(("", before), |(_, quoted)| {
        let mut is_escaped = false;
        let end = quoted.bytes().position(|byte| {
            let ends = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            ends
        });
        quoted.split_at(end.unwrap_or(quoted.len()))
    });
    // An unnamed control has its states before its hint.
    let is_ticked = states.contains(" [checked]") || before.starts_with(" [checked]");
    let reference = reference.parse().ok();
    let address = reference.filter(|_| role == "iframe").and_then(|it| frames.get(&it));
    (Line { depth: depth(line), role, words, is_set: is_ticked || !value.is_empty(), address }, reference)
}
