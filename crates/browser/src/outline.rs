//! The outline of a whole tab: its frames joined, with references, and cut into parts.

use std::{
    collections::HashSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    ops::Range,
};

use futures_util::future::{BoxFuture, join_all};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use crate::{
    Item, Pattern, Search,
    action::{Action, FRAME_LIMIT},
    cdp::Session,
    error::{BrowserError, Result},
    reader::Reader,
    state::{Frame, FrameId, State, TabId},
};

const PART_BYTES: usize = 20_000;
/// For dialogs and new lines from outside the part that is shown.
const ELSEWHERE_BYTES: usize = 6_000;
/// So many elements in a row that differ in nothing but their references are a grid, such as a chart's.
const SHORTEST_RUN: usize = 50;
/// Stands for a reference in what the reader returns.
const MARK: char = '\u{1}';

#[derive(Deserialize)]
struct Walked {
    title: String,
    text: String,
    elements: Vec<u32>,
}

pub(crate) struct Outline {
    pub title: String,
    pub lines: Vec<String>,
}

/// Some of an outline as the agent reads it, and the page's own items in that.
pub(crate) type Rendered = (String, Vec<Item>);

/// Text from a page as one short quoted string that can pass for neither a line nor a reference.
pub fn quote(text: &str) -> String {
    quote_within(text, 1000)
}

/// As [`quote`], cut to so many bytes of the text.
pub fn quote_within(text: &str, limit: usize) -> String {
    let short = text.get(..text.floor_char_boundary(limit)).unwrap_or_default();
    let more = if short.len() < text.len() { "…" } else { "" };
    // Unlike `{:?}`, this leaves the marks of Indic and Arabic letters readable.
    let escaped = short.escape_debug().to_string().replace("\\'", "'");
    format!("\"{escaped}\"{more}").replace("[ref=", "[ref\\=")
}

impl Action<'_> {
    /// In detail, every link has its address and every list all its options, and no run is folded.
    pub async fn outline(&self, detailed: bool) -> Result<Outline> {
        let mut outline = self.outline_of(self.top().await?, detailed).await?;
        if !detailed {
            outline.fold_runs();
        }
        Ok(outline)
    }

    fn outline_of(&self, reader: Reader, detailed: bool) -> BoxFuture<'_, Result<Outline>> {
        Box::pin(async move {
            let Walked { title, text, elements } = self.call(&reader, "outline", json!([detailed])).await?;
            let mut frames = self.frames_in(&reader).await?;
            frames.retain(|(number, _)| elements.contains(number));
            let (title, text, references) = {
                let references = self.references(&reader, &elements)?;
                (self.masked(title)?, self.masked(text)?, references)
            };
            let inner = join_all(frames.iter().map(|(_, id)| self.frame_lines(id, detailed))).await;
            let mut marked = elements.iter().zip(references);
            let mut lines = Vec::new();
            for line in text.lines() {
                let Some(((before, after), (number, reference))) =
                    line.split_once(MARK).and_then(|cut| Some((cut, marked.next()?)))
                else {
                    lines.push(line.into());
                    continue;
                };
                lines.push(format!("{before} [ref=e{reference}]{after}"));
                if let Some((_, inner)) =
                    frames.iter().zip(&inner).find(|((element, _), _)| element == number)
                {
                    let indent = " ".repeat(depth(line) + 2);
                    lines.extend(inner.iter().map(|line| format!("{indent}{line}")));
                }
            }
            Ok(Outline { title, lines })
        })
    }

    async fn frame_lines(&self, id: &FrameId, detailed: bool) -> Vec<String> {
        let read = async {
            if self.look(|tab| tab.frames.get(id).is_none_or(|frame| tab.is_stalled(&frame.session)))? {
                return Err(BrowserError::Loading);
            }
            self.outline_of(self.reader(id).await?, detailed).await
        };
        match timeout(FRAME_LIMIT, read).await {
            Ok(Ok(outline)) => outline.lines,
            Ok(Err(_)) => vec!["- (still loading)".into()],
            Err(_) => vec!["- (not responding)".into()],
        }
    }

    fn references(&self, reader: &Reader, elements: &[u32]) -> Result<Vec<u32>> {
        let is_readers = |frame: &Frame| frame.world.as_ref().is_some_and(|it| it.unique_id == reader.world);
        self.shared.state.lock().references(self.tab, is_readers, elements).ok_or(BrowserError::PageChanged)
    }
}

impl State {
    /// Numbers count up through a whole task, so none ever comes to mean another element.
    fn references(
        &mut self,
        tab: TabId,
        is_meant: impl Fn(&Frame) -> bool,
        elements: &[u32],
    ) -> Option<Vec<u32>> {
        let tab = self.tabs.get_mut(&tab)?;
        let last = &mut self.desks.get_mut(tab.task.as_ref()?)?.last_reference;
        let world = tab.frames.values_mut().find(|frame| is_meant(frame))?.world.as_mut()?;
        let mut next = || {
            *last += 1;
            *last
        };
        Some(
            elements
                .iter()
                .map(|number| *world.references.entry(*number).or_insert_with(&mut next))
                .collect(),
        )
    }

    /// For words from the reader in this context that end with the mark and an element's number.
    pub fn with_reference(&mut self, session: &Session, context: i64, words: &str) -> String {
        let Some((words, number)) = words.split_once(MARK) else { return words.into() };
        let is_readers = |frame: &Frame| {
            frame.session == *session && frame.world.as_ref().is_some_and(|it| it.id == context)
        };
        let found = self.sessions.get(session).copied().zip(number.parse().ok());
        match found.and_then(|(tab, number)| self.references(tab, is_readers, &[number])?.pop()) {
            Some(reference) => format!("{words} [ref=e{reference}]"),
            None => words.into(),
        }
    }
}

pub(crate) fn depth(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn fingerprint(line: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(line.trim_start())
}

/// What comes before a line's reference, and its number, if the line ends with it.
fn numbered(line: &str) -> Option<(&str, u32)> {
    let (before, number) = line.strip_suffix(']')?.rsplit_once(" [ref=e")?;
    Some((before, number.parse().ok()?))
}

impl Outline {
    /// Gives a long run of like elements as its first line and the references of the rest.
    fn fold_runs(&mut self) {
        let follows = |one: &String, next: &String| {
            numbered(one).is_some_and(|(words, number)| numbered(next) == Some((words, number + 1)))
        };
        let (mut folds, mut at) = (Vec::new(), 0);
        for run in self.lines.chunk_by(follows) {
            // The last stays too, as lines may be nested under it.
            if let [_, second, .., last_but_one, _] = run
                && run.len() >= SHORTEST_RUN
                && let Some(((_, from), (_, to))) = numbered(second).zip(numbered(last_but_one))
            {
                let (indent, count) = (" ".repeat(depth(second)), run.len() - 2);
                folds.push((
                    at + 1..at + 1 + count,
                    format!("{indent}- … {count} more like it: e{from} to e{to}"),
                ));
            }
            at += run.len();
        }
        for (run, line) in folds.into_iter().rev() {
            self.lines.splice(run, [line]);
        }
    }

    pub fn position(&self, reference: &str) -> Option<usize> {
        let mark = format!(" [ref={reference}]");
        self.lines.iter().position(|line| line.contains(&mark))
    }

    /// The line at this position and those nested under it.
    fn branch(&self, at: usize) -> Range<usize> {
        let own = self.lines.get(at).map_or(0, |line| depth(line));
        at..at + 1 + self.lines.iter().skip(at + 1).take_while(|line| depth(line) > own).count()
    }

    pub fn narrow_to(&mut self, at: usize) {
        let own = self.lines.get(at).map_or(0, |line| depth(line));
        let branch = self.branch(at);
        self.lines = self.lines.drain(branch).map(|mut line| line.split_off(own)).collect();
    }

    pub fn fingerprints(&self) -> HashSet<u64> {
        self.lines.iter().map(|line| fingerprint(line)).collect()
    }

    /// There is always at least one.
    fn parts(&self) -> Vec<Range<usize>> {
        let (mut parts, mut start, mut bytes) = (Vec::new(), 0, 0);
        for (at, line) in self.lines.iter().enumerate() {
            if bytes > 0 && bytes + line.len() >= PART_BYTES {
                parts.push(start..at);
                (start, bytes) = (at, 0);
            }
            bytes += line.len() + 1;
        }
        parts.push(start..self.lines.len());
        parts
    }

    /// The number of the part that holds this line, counting from one.
    pub fn part_of(&self, at: usize) -> usize {
        self.parts().iter().take_while(|part| part.start <= at).count()
    }

    /// The lines of a part, and whether there are others.
    pub fn span(&self, part: usize) -> (Range<usize>, bool) {
        let parts = self.parts();
        (parts.get(part.wrapping_sub(1)).cloned().unwrap_or_default(), parts.len() > 1)
    }

    /// One part. Open dialogs, and lines that were not in the `earlier` outline, come along from the others.
    pub fn render(&self, part: usize, earlier: &HashSet<u64>) -> Result<Rendered> {
        let parts = self.parts();
        let shown = part.checked_sub(1).and_then(|index| parts.get(index));
        let shown = shown.ok_or(BrowserError::NoSuchPart { part, parts: parts.len() })?;
        let lines = self.lines.get(shown.clone()).unwrap_or_default();
        let (mut text, mut items) =
            (lines.join("\n"), Vec::from_iter(lines.iter().filter_map(|it| Item::of(it))));
        if parts.len() == 1 {
            return Ok((if text.is_empty() { "(The page is empty.)".into() } else { text }, items));
        }
        let numbered = || self.lines.iter().enumerate();
        let is_dialog =
            |line: &str| ["- dialog", "- alertdialog"].iter().any(|role| line.trim_start().starts_with(role));
        let dialogs = numbered().filter(|(_, line)| is_dialog(line)).flat_map(|(at, _)| self.branch(at));
        let new = numbered().filter(|(_, line)| !earlier.is_empty() && !earlier.contains(&fingerprint(line)));
        let mut taken = HashSet::new();
        let elsewhere =
            dialogs.chain(new.map(|(at, _)| at)).filter(|at| !shown.contains(at) && taken.insert(*at));
        let (elsewhere, more) = self.excerpt(elsewhere, ELSEWHERE_BYTES);
        items.extend(more);
        if !elsewhere.is_empty() {
            text = format!("Open or new in other parts:\n{elsewhere}\nPart {part}:\n{text}");
        }
        let count = parts.len();
        let text = format!(
            "{text}\nThis is part {part} of {count}. Get another with browser_snapshot and `part`, or use browser_find."
        );
        Ok((text, items))
    }

    pub fn render_whole(&self) -> Rendered {
        (self.lines.join("\n"), self.lines.iter().filter_map(|line| Item::of(line)).collect())
    }

    pub fn matches(&self, pattern: &Pattern) -> Vec<usize> {
        self.lines.iter().enumerate().filter(|(_, line)| pattern.fits(line)).map(|(at, _)| at).collect()
    }

    /// Whether the page says this, also across links and emphasis. Roles and states do not count.
    pub fn says(&self, text: &str) -> bool {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>().to_lowercase();
        let items = self.lines.iter().filter_map(|line| Item::of(line));
        let said: String = items.flat_map(|item| [squeeze(&item.words), squeeze(&item.value)]).collect();
        said.contains(&squeeze(text))
    }

    pub fn render_matches(&self, search: &Search) -> Rendered {
        let (mut found, sought) = (self.matches(&search.pattern), search.pattern.quoted());
        let count = found.len();
        if count == 0 {
            return (format!("No line holds {sought}."), Vec::new());
        }
        found.truncate(search.most.unwrap_or(count));
        let shown =
            if found.len() < count { format!(", of which the first {}", found.len()) } else { String::new() };
        // A match often only names the control that follows it.
        let bare =
            |at: &usize| self.lines.get(*at).is_some_and(|line| line.trim_start().starts_with("- text"));
        let control =
            |at: &usize| !bare(at) && self.lines.get(*at).is_some_and(|line| line.contains(" [ref="));
        let mut lines: Vec<_> = found
            .iter()
            .flat_map(|at| [Some(*at), Some(at + 1).filter(|next| bare(at) && control(next))])
            .flatten()
            .collect();
        lines.dedup();
        let (lines, items) =
            self.excerpt(lines.into_iter(), if search.whole { usize::MAX } else { PART_BYTES });
        (format!("Lines that hold {sought}: {count}{shown}\n{lines}"), items)
    }

    /// These lines, as far as they fit, each run under the number of its part if there are several.
    fn excerpt(&self, mut positions: impl Iterator<Item = usize>, limit: usize) -> Rendered {
        let parts = self.parts();
        let (mut lines, mut items, mut bytes, mut last_part) = (Vec::new(), Vec::new(), 0, None);
        while let Some((at, line)) =
            positions.next().and_then(|at| Some((at, self.lines.get(at)?.trim_start())))
        {
            let part = parts.partition_point(|part| part.start <= at);
            if bytes > limit {
                lines.push(format!("({} more lines, from part {part} on)", positions.count() + 1));
                break;
            }
            if parts.len() > 1 && last_part.replace(part) != Some(part) {
                lines.push(format!("(in part {part})"));
            }
            bytes += line.len() + 1;
            lines.push(line.into());
            items.extend(Item::of(line));
        }
        (lines.join("\n"), items)
    }
}
