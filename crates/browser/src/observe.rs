//! What the agent is shown: a short header, then the outline.

use std::{
    collections::HashSet,
    mem,
    time::{Duration, Instant},
};

use serde_json::json;
use tapfirst_secrets::mask_logins;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::{
    Item, Pattern, Search, Shape, Window,
    action::{Action, FRAME_LIMIT},
    error::{BrowserError, Result},
    outline::{Outline, Rendered, quote},
    password_prompt::Prompting,
    state::{Arrival, Loading, Navigation, State, Tab},
};

const WAIT_LIMIT: Duration = Duration::from_secs(30);
/// Between looks at a site's test of the browser.
const CHECK_PAUSE: Duration = Duration::from_millis(200);
const URL_LIMIT: usize = 2000;
/// How often a page may be replaced while it is being read.
const READ_ATTEMPTS: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub text: String,
    pub url: Option<Url>,
    pub title: String,
    /// What the page itself says in the text, apart from anything that tapfirst put around it.
    pub items: Vec<Item>,
    /// `None` if the text has no outline of the page, or only some lines picked from it.
    pub outline: Option<Extent>,
}

/// Which outline a text ends with, and where that lies in it.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    document: u64,
    part: usize,
    lines: usize,
    /// One more line follows, which says how to get the other parts.
    has_foot: bool,
    /// It follows an action. Otherwise the outline is what the agent asked for.
    is_effect: bool,
    /// The line that holds the text that the agent waited for.
    pub awaited: Option<usize>,
}

impl Extent {
    /// What comes before the outline, the outline, and what comes after it.
    pub fn split(self, text: &str) -> Option<(&str, &str, &str)> {
        let (rest, foot) = text.split_at(if self.has_foot { text.rfind('\n')? } else { text.len() });
        let (start, _) = rest.rmatch_indices('\n').nth(self.lines.checked_sub(1)?)?;
        let (head, outline) = rest.split_at(start + 1);
        Some((head, outline, foot))
    }

    /// Whether this shows what became of the earlier one.
    pub fn follows(&self, earlier: &Self) -> bool {
        self.is_effect && (self.document, self.part) == (earlier.document, earlier.part)
    }
}

#[derive(Clone, Debug)]
pub enum WaitFor {
    Text(String),
    TextGone(String),
    /// Whichever is first.
    Either {
        text: String,
        gone: String,
    },
    /// Cut to 30 seconds.
    Time(Duration),
}

/// Which lines of the outline to show.
#[derive(Clone, Copy)]
pub(crate) enum View<'a> {
    /// The part around the element that was acted on, and what is new elsewhere.
    Effects(Option<&'a str>),
    /// The same, of a page that the agent asked to see.
    Arrival,
    Part {
        target: Option<&'a str>,
        part: usize,
        shape: Shape,
    },
    Matches(&'a Search),
    Around(&'a str),
}

impl Window {
    /// The page, or one element of it in detail. Parts count from one.
    pub async fn snapshot(&self, target: Option<&str>, part: Option<usize>) -> Result<Observation> {
        self.snapshot_in(Shape::default(), target, part).await
    }

    pub async fn snapshot_in(
        &self,
        shape: Shape,
        target: Option<&str>,
        part: Option<usize>,
    ) -> Result<Observation> {
        let mut action = self.attend()?;
        let target = target.map(|target| action.element(target)).transpose()?;
        let target = target.as_ref().map(|element| element.name.as_str());
        action.observe(View::Part { target, part: part.unwrap_or(1), shape }, false).await
    }

    pub async fn find(&self, text: &str) -> Result<Observation> {
        self.search(&Pattern::text(text).into()).await
    }

    pub async fn search(&self, search: &Search) -> Result<Observation> {
        self.attend()?.observe(View::Matches(search), false).await
    }

    pub async fn wait_for(&self, awaited: WaitFor) -> Result<Observation> {
        self.wait_within(WAIT_LIMIT, awaited).await
    }

    /// The limit is cut to 30 seconds.
    pub async fn wait_within(&self, limit: Duration, awaited: WaitFor) -> Result<Observation> {
        let (mut action, limit) = (self.attend()?, limit.min(WAIT_LIMIT));
        let (text, wanted, or_gone) = match awaited {
            WaitFor::Time(time) => {
                sleep(time.min(limit)).await;
                return action.observe(View::Effects(None), false).await;
            }
            WaitFor::Text(text) => (text, true, None),
            WaitFor::TextGone(text) => (text, false, None),
            WaitFor::Either { text, gone } => (text, true, Some(gone)),
        };
        loop {
            let began = Instant::now();
            match action.outline(false).await {
                Ok(outline) if outline.says(&text) == wanted => break,
                Ok(outline) if or_gone.as_ref().is_some_and(|gone| !outline.says(gone)) => break,
                Err(BrowserError::DialogOpen) => break,
                Ok(_) | Err(BrowserError::PageChanged | BrowserError::Loading) => {}
                Err(error) => return Err(error),
            }
            if action.started.elapsed() > limit {
                let problem = if wanted { "had not appeared" } else { "was still there" };
                return Err(BrowserError::WaitedInVain { text, problem, seconds: limit.as_secs_f64() });
            }
            // A large page keeps most of its time for itself.
            sleep((began.elapsed() * 2).clamp(Duration::from_millis(25), Duration::from_secs(1))).await;
        }
        action.observe(if wanted { View::Around(&text) } else { View::Effects(None) }, false).await
    }

    /// Whether the current page has a link to exactly this address.
    pub async fn offers(&self, url: &Url) -> bool {
        let Ok(action) = self.attend() else { return false };
        let readers: Vec<_> = action.look(|tab| tab.readers().collect()).unwrap_or_default();
        let asked =
            readers.iter().map(|reader| timeout(FRAME_LIMIT, action.call(reader, "offers", json!([url]))));
        futures_util::future::join_all(asked).await.iter().any(|answer| matches!(answer, Ok(Ok(true))))
    }

    /// The words of the buttons that would post the page's own address back.
    pub async fn confirmations(&self) -> Result<Vec<String>> {
        let action = self.attend()?;
        action.call(&action.top().await?, "confirmations", json!([])).await
    }
}

impl Action<'_> {
    /// Waits for the action's effects, and shows them.
    pub async fn finish(&mut self, acted_on: Option<&str>) -> Result<Observation> {
        self.observe(View::Effects(acted_on), true).await
    }

    pub async fn observe(&mut self, view: View<'_>, settle: bool) -> Result<Observation> {
        let mut outline = self.read_steady(view, settle).await;
        while outline.as_ref().is_ok_and(|outline| self.survey(outline).unwrap_or_default()) {
            sleep(CHECK_PAUSE).await;
            outline = self.read_steady(view, true).await;
        }
        let is_only_prompt =
            |tab: &Tab| tab.document.failed && tab.prompt.as_ref().is_some_and(|prompt| prompt.is_for_page);
        let (title, ((body, items), extent)) = match outline {
            // The site sent no page with its challenge, and Chromium's own says that the site is broken.
            Ok(_) if self.look(is_only_prompt)? => Default::default(),
            Ok(mut outline) => {
                self.check_arrival(&outline)?;
                (mem::take(&mut outline.title), self.render(outline, view)?)
            }
            Err(BrowserError::DialogOpen | BrowserError::Loading) => Default::default(),
            Err(BrowserError::NoTab) => {
                (String::new(), ((BrowserError::NoTab.to_string(), Vec::new()), None))
            }
            Err(error) => return Err(error),
        };
        Ok(Observation { outline: extent, items, ..self.frame(&title, &body, false).await? })
    }

    async fn read_steady(&mut self, view: View<'_>, settle: bool) -> Result<Outline> {
        for _ in 0..READ_ATTEMPTS {
            match self.read(view, settle).await {
                Err(BrowserError::PageChanged) => {}
                outline => return outline,
            }
        }
        Err(BrowserError::PageChanged)
    }

    async fn read(&mut self, view: View<'_>, settle: bool) -> Result<Outline> {
        if settle {
            self.settle().await?;
        }
        let mut outline =
            self.outline(matches!(view, View::Matches(_) | View::Part { target: Some(_), .. })).await?;
        if matches!(view, View::Part { shape: Shape { boxes: true, .. }, .. }) {
            self.add_boxes(&mut outline).await?;
        }
        let leaving = self.look(|tab| tab.is_stalled(&tab.session))?;
        if leaving { Err(BrowserError::PageChanged) } else { Ok(outline) }
    }

    fn check_arrival(&self, outline: &Outline) -> Result<()> {
        let (arrival, url) = self.look(|tab| (tab.document.arrival.clone(), address(tab)))?;
        let reason = match arrival {
            Arrival::Page | Arrival::ErrorStatus(_) => return Ok(()),
            Arrival::Failed(reason) => format!("{reason}. Check the address, or try again later."),
            Arrival::GatewayMessage => {
                let message =
                    outline.lines.first().and_then(|line| line.split_once("- text ")).unwrap_or_default().1;
                format!("the answer was 502 Bad Gateway: {message}")
            }
        };
        Err(BrowserError::Unreachable { url: self.shared.state.lock().secrets.mask(url), reason })
    }

    fn render(&self, mut outline: Outline, view: View) -> Result<(Rendered, Option<Extent>)> {
        let near = match view {
            View::Matches(search) => {
                narrow(&mut outline, search.target.as_deref())?;
                return Ok((outline.render_matches(search), None));
            }
            View::Part { target, part, shape } if target.is_some() || shape != Shape::default() => {
                narrow(&mut outline, target)?;
                shape.depth.into_iter().for_each(|levels| outline.prune(levels));
                let whole = shape.whole.then(|| Ok(outline.render_whole()));
                return Ok((whole.unwrap_or_else(|| outline.render(part, &HashSet::new()))?, None));
            }
            View::Part { .. } | View::Arrival => None,
            View::Effects(target) => target.and_then(|target| outline.position(target)),
            View::Around(text) => outline.matches(&Pattern::text(text)).first().copied(),
        };
        let (document, earlier) =
            self.edit(|tab| (tab.document.id, mem::replace(&mut tab.shown, outline.fingerprints())))?;
        let (part, earlier) = match view {
            View::Part { part, .. } => (part, HashSet::new()),
            _ => (near.map_or(1, |at| outline.part_of(at)), earlier),
        };
        let (lines, has_foot) = outline.span(part);
        let is_effect = matches!(view, View::Effects(_) | View::Around(_));
        let awaited = near.filter(|_| matches!(view, View::Around(_))).map(|at| at - lines.start);
        let extent = Extent { document, part, lines: lines.len(), has_foot, is_effect, awaited };
        Ok((outline.render(part, &earlier)?, Some(extent)))
    }

    /// Puts the header on an observation.
    pub async fn frame(&self, title: &str, body: &str, always_tabs: bool) -> Result<Observation> {
        let list_tabs = always_tabs || self.shared.state.lock().tabs_of(self.task).count() > 1;
        let targets = if list_tabs { self.shared.targets().await? } else { Vec::new() };
        let mut state = self.shared.state.lock();
        if state.desk(self.task).takeovers > 0 {
            return Err(BrowserError::TakenOver);
        }
        let notes = mem::take(&mut state.desk(self.task).notes);
        let tab = state.tabs.get(&self.tab);
        let mut lines = tab.map(|tab| self.header(&state, tab, title)).unwrap_or_default();
        if list_tabs {
            lines.push("Tabs:".into());
            lines.extend(state.tabs_of(self.task).enumerate().map(|(index, tab)| {
                let title =
                    targets.iter().find(|info| info.target_id == tab.target).map_or("", |info| &info.title);
                let current = if state.current(self.task).is_some_and(|current| current.id == tab.id) {
                    " (current)"
                } else {
                    ""
                };
                format!("  {index}{current}: {} {}", quote(&state.secrets.mask(title.into())), address(tab))
            }));
        }
        lines.extend(notes);
        let header = mask_logins(&state.secrets.mask(lines.join("\n"))).into_owned();
        let url = tab.and_then(|tab| state.secrets.mask_url(tab.url()?));
        let text = format!("{header}\n{body}").trim().into();
        Ok(Observation { text, url, title: title.into(), ..Observation::default() })
    }

    fn header(&self, state: &State, tab: &Tab, title: &str) -> Vec<String> {
        let mut lines = vec![format!("URL: {}", address(tab))];
        if !title.is_empty() {
            lines.push(format!("Title: {}", quote(title)));
        }
        if let Arrival::ErrorStatus(status) = tab.document.arrival {
            lines.push(format!("HTTP status: {status}"));
        }
        if let Some(dialog) = &tab.dialog {
            let message = quote(&state.secrets.mask(dialog.message.clone()));
            lines.push(format!("Dialog ({}): {message}. Answer it with browser_handle_dialog.", dialog.kind));
        }
        lines.extend(tab.document.obstacles.line().map(String::from));
        lines.extend(tab.prompt.as_ref().map(Prompting::line));
        if let Some(chooser) = &tab.chooser {
            let files = if chooser.multiple { "files" } else { "one file" };
            lines.push(format!("A file chooser is open. Give it {files} with browser_file_upload."));
        }
        let downloads = state.downloading(self.task).take(5).map(|download| quote(&download.name));
        lines.extend(
            downloads.map(|name| format!("Still downloading: {name}. It is lost if the task ends first.")),
        );
        let mut loading: Vec<_> = tab.traffic.unanswered(self.started).take(3).map(quote).collect();
        match (tab.navigation(), tab.frames.get(&tab.target).and_then(|frame| frame.loading)) {
            (Some(Navigation::Started { url, .. }), _) => {
                loading = vec![format!("the next page, {}", quote(url))]
            }
            (_, Some(Loading::Parsing(_))) => loading.insert(0, "the page itself".into()),
            _ => {}
        }
        if !loading.is_empty() && tab.dialog.is_none() {
            lines
                .push(format!("Still loading: {}. Use browser_wait_for if you need it.", loading.join(", ")));
        }
        lines
    }
}

fn narrow(outline: &mut Outline, target: Option<&str>) -> Result<()> {
    let Some(target) = target else { return Ok(()) };
    let hidden = || BrowserError::Unfit {
        target: target.into(),
        why: "it is gone or hidden. Take a new snapshot".into(),
    };
    outline.narrow_to(outline.position(target).ok_or_else(hidden)?);
    Ok(())
}

fn address(tab: &Tab) -> String {
    let own = tab.frames.get(&tab.target).and_then(|frame| frame.url.as_ref());
    let mut address = own.map_or("about:blank", Url::as_str).replace("[ref=", "%5Bref=");
    address.truncate(address.floor_char_boundary(URL_LIMIT));
    address
}
