//! Reads a page's outline for a challenge that is meant for people, or a refusal of automated browsers.
//!
//! A *widget* is one control or frame in a page that is otherwise usable. A *wall* is a page or dialog that has
//! little else to say. Words alone make neither: a long page only talks about such things.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::words::{ADDRESSES, LABELS, OBSTACLES, Sense, Senses, senses};

/// The most lines, characters outside links, and links and buttons of a wall. With an error status, thrice that.
const WALL: [usize; 3] = [60, 1200, 20];
/// In so few characters, a heading alone makes a wall.
const BARE: usize = 300;
/// A control with more words than these beside a challenge's is about something else.
const STRAY_WORDS: usize = 5;
/// How many lines after a challenge's picture its field may come.
const FIELD_REACH: usize = 3;
/// Words that are read at once.
const PIECE: usize = 40;
const PRESSED: [&str; 7] = ["button", "checkbox", "radio", "switch", "slider", "generic", "canvas"];

/// What only a person can get past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Challenge,
    Passkey,
    /// The site turns automated browsers away.
    Refusal,
}

/// One line of an outline.
#[derive(Clone, Copy, Debug, Default)]
pub struct Line<'a> {
    pub depth: usize,
    pub role: &'a str,
    /// Its name, or else the hint from its markup.
    pub words: &'a str,
    /// It is ticked, or holds a value.
    pub is_set: bool,
    /// Of a frame's document.
    pub address: Option<&'a Url>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// An unanswered challenge, on a page that has other uses.
    Widget,
    Challenge,
    /// A test of the browser, which may end by itself.
    Check,
    Refusal,
}

#[derive(Debug, Default)]
pub struct Survey {
    pub finding: Option<Finding>,
    /// The lines that belong to a challenge, answered or not.
    pub closed: Vec<usize>,
    /// So does whatever has no line.
    pub is_all_closed: bool,
}

/// A widget's lines, and how it stands.
struct Widget {
    lines: Range<usize>,
    state: WidgetState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum WidgetState {
    /// It shows nothing to operate: a badge, or a test that is running.
    Passive,
    Open,
    Answered,
}

/// `error` is the page's HTTP status, if that is 400 or more.
pub fn survey(url: Option<&Url>, error: Option<u16>, title: &str, lines: &[Line]) -> Survey {
    let widgets = widgets(lines);
    let has = |state| widgets.iter().any(|widget| widget.state == state);
    let is_error = error.is_some_and(|status| !matches!(status, 404 | 410));
    // A search's results repeat its words.
    let echoed = url.iter().flat_map(|url| url.query_pairs()).filter(|(_, value)| value.contains(' '));
    let echoed = echoed.map(|(_, value)| said_in(&value)).collect();
    let dialogs = numbered(lines, 0..lines.len()).filter(|(_, line)| line.role.ends_with("dialog"));
    let page = [(0..lines.len(), title, is_error)].into_iter();
    let wall = page.chain(dialogs.map(|(at, _)| (branch(lines, at), "", false))).find_map(|part| {
        let (range, title, is_error) = part;
        Some((wall(lines.get(range.clone())?, title, is_error, echoed)?, range))
    });

    let mut closed: Vec<_> = widgets.iter().flat_map(|widget| widget.lines.clone()).collect();
    let is_other_field = |(at, line): (usize, &Line)| line.role == "textbox" && !closed.contains(&at);
    let finding = match &wall {
        Some((Finding::Refusal, _)) => Some(Finding::Refusal),
        Some((_, range)) if numbered(lines, range.clone()).any(is_other_field) => {
            has(WidgetState::Open).then_some(Finding::Widget)
        }
        Some(_) if has(WidgetState::Open) => Some(Finding::Challenge),
        Some(_) if has(WidgetState::Answered) => None,
        Some(_) if has(WidgetState::Passive) => Some(Finding::Check),
        Some((finding, _)) => Some(*finding),
        None if !has(WidgetState::Open) => None,
        None => {
            let rest = || numbered(lines, 0..lines.len()).filter(|(at, _)| !closed.contains(at));
            let is_bare = rest().map(|(_, line)| line.words.len()).sum::<usize>() <= BARE;
            let is_alone = (is_bare || is_error) && !rest().any(is_other_field);
            Some(if is_alone { Finding::Challenge } else { Finding::Widget })
        }
    };
    // With no widget to point at, any control may be a part of it.
    let whole = wall.filter(|_| finding == Some(Finding::Challenge) && closed.is_empty());
    let is_all_closed = whole.as_ref().is_some_and(|(_, range)| range.len() == lines.len());
    let parts = whole.into_iter().flat_map(|(_, range)| numbered(lines, range));
    closed.extend(parts.filter(|(_, line)| !is_way_out(line)).map(|(at, _)| at));
    Survey { finding, closed, is_all_closed }
}

/// Whether a frame at this address is a challenge's, whatever it shows.
pub fn serves_challenge(url: &Url) -> bool {
    // In a name such as `how-captchas-work`, it is only a topic.
    let names_it = |part: &str| {
        let words = ADDRESSES.read(part);
        words.senses.has(Sense::Challenge) && words.count() <= 2
    };
    url.host_str().unwrap_or_default().split('.').chain(url.path().split('/').take(4)).any(names_it)
}

fn numbered<'l>(lines: &'l [Line], range: Range<usize>) -> impl Iterator<Item = (usize, &'l Line<'l>)> {
    lines.iter().enumerate().take(range.end).skip(range.start)
}

/// The line at this position and those nested under it.
fn branch(lines: &[Line], at: usize) -> Range<usize> {
    let own = lines.get(at).map_or(0, |line| line.depth);
    at..at + 1 + lines.iter().skip(at + 1).take_while(|line| line.depth > own).count()
}

fn is_way_out(line: &Line) -> bool {
    matches!(line.role, "link" | "searchbox") || LABELS.read(line.words).first.has(Sense::Cancel)
}

fn widgets(lines: &[Line]) -> Vec<Widget> {
    let state = |line: &Line| if line.is_set { WidgetState::Answered } else { WidgetState::Open };
    let one = |(at, line): (usize, &Line)| Widget { lines: at..at + 1, state: state(line) };
    let mut found: Vec<Widget> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if found.last().is_some_and(|widget| widget.lines.end > at) {
            continue;
        }
        found.extend(match line.role {
            "iframe" if line.address.is_some_and(serves_challenge) || is_named(line.words, 1) => {
                let inside = || numbered(lines, branch(lines, at)).map(|(_, line)| line);
                let operated = || inside().filter(|it| PRESSED.contains(&it.role) || it.role == "textbox");
                // Among several boxes, a ticked one is only a part of the answer.
                let mut boxes = operated().filter(|it| matches!(it.role, "checkbox" | "textbox"));
                let state = match (boxes.next(), boxes.next()) {
                    (Some(only), None) => state(only),
                    _ if operated().next().is_some() => WidgetState::Open,
                    _ => WidgetState::Passive,
                };
                Some(Widget { lines: branch(lines, at), state })
            }
            "textbox" | "spinbutton" if is_named(line.words, 0) || asks(line, senses!(Human | Puzzle)) => {
                Some(one((at, line)))
            }
            "checkbox" | "button" | "switch" | "slider" if asks(line, senses!(Human)) => {
                Some(one((at, line)))
            }
            "img" | "canvas" if is_named(line.words, 0) => {
                let mut next = numbered(lines, at + 1..at + 1 + FIELD_REACH);
                next.find(|(_, line)| line.role == "textbox").map(one)
            }
            _ => None,
        });
    }
    found
}

/// Whether these words are a challenge's name, but for so many of them.
fn is_named(words: &str, others: usize) -> bool {
    let words = OBSTACLES.read(words);
    words.senses.has(Sense::Challenge) && words.unknown <= others
}

fn asks(line: &Line, what: Senses) -> bool {
    let words = OBSTACLES.read(line.words);
    words.senses.has(what) && words.unknown <= STRAY_WORDS && said_in(line.words).has(what)
}

/// What a text says itself. What it puts in quotation marks, it only mentions.
fn said_in(text: &str) -> Senses {
    let own = text.split(['"', '“', '”', '„', '«', '»', '「', '」']).step_by(2);
    let sentences = own.flat_map(|text| text.split(['.', '!', '?', '。']));
    let pieces = sentences.flat_map(|sentence| {
        Vec::from_iter(sentence.split(' ')).chunks(PIECE).map(|words| words.join(" ")).collect::<Vec<_>>()
    });
    pieces.map(|piece| OBSTACLES.senses(&piece)).collect()
}

fn wall(lines: &[Line], title: &str, is_error: bool, echoed: Senses) -> Option<Finding> {
    let [most_lines, most_prose, most_controls] = WALL.map(|most| if is_error { 3 * most } else { most });
    if lines.len() > most_lines {
        return None;
    }
    let prose = || lines.iter().filter(|line| line.role != "link");
    let length: usize = prose().map(|line| line.words.chars().count()).sum();
    let controls = lines.iter().filter(|line| matches!(line.role, "link" | "button")).count();
    let is_article = !is_error && lines.iter().any(|line| line.role == "article");
    if length > most_prose || controls > most_controls || is_article {
        return None;
    }
    let headings = prose().filter(|line| line.role == "heading").map(|line| line.words);
    let headline = headings.chain([title]).map(said_in).collect::<Senses>().without(echoed);
    let said = prose().map(|line| said_in(line.words)).collect::<Senses>().without(echoed) | headline;
    let all = |senses: &[Sense]| senses.iter().all(|sense| said.has(*sense));

    let is_short = is_error || length <= BARE;
    let is_check = said.has(Sense::Checking) && (is_short || headline.has(Sense::Checking))
        || is_error && all(&[Sense::Shield, Sense::Next]) && !said.has(Sense::Blocked);
    let wants_person = said.has(Sense::Puzzle) && said.has(senses!(Human | Automated))
        || all(&[Sense::Human, Sense::Automated])
        || is_error && said.has(senses!(Human | Puzzle))
        || is_short && (all(&[Sense::Puzzle, Sense::Challenge]) || headline.has(Sense::Human));
    let refuses = all(&[Sense::Automated, Sense::Blocked])
        || is_error && (said.has(Sense::Automated) || all(&[Sense::Blocked, Sense::Shield]));
    if is_check {
        Some(Finding::Check)
    } else if wants_person {
        Some(Finding::Challenge)
    } else {
        refuses.then_some(Finding::Refusal)
    }
}
