//! Which tools an agent is shown. A few apps are listed whole; past that, the rest are found by searching.

use std::collections::HashSet;

use serde_json::json;
use tapfirst_apps::AppName;
use tapfirst_gate::{AgentName, Digest, ToolSetting};
use tapfirst_model::ToolSpec;

use super::connected::{Connected, Listed};
use crate::{Engine, tools::tools};

pub(crate) const SEPARATOR: &str = "__";
pub(crate) const FIND_TOOLS: &str = "find_app_tools";
pub(crate) const CALL_TOOL: &str = "call_app_tool";

/// Providers take at most 128 tools, with names of at most 64 characters.
const MOST_LISTED: usize = 90;
const LONGEST_NAME: usize = 64;
/// All apps are listed if they fit in the first. Otherwise the smallest are, as far as they fit in the second.
const ALL_BYTES: usize = 64_000;
const SOME_BYTES: usize = 16_000;
const LONGEST_DESCRIPTION: usize = 2_000;
const MOST_FOUND: usize = 8;
const FOUND_BYTES: usize = 16_000;
const MOST_NAMED: usize = 100;

impl Engine {
    /// The built-in tools, and those of the agent's apps that are not Off.
    pub fn tools_of(&self, agent: &AgentName) -> Vec<ToolSpec> {
        let mut apps: Vec<_> = self.apps.of(agent).iter().map(|app| (app.name.clone(), specs(app))).collect();
        apps.retain(|(_, specs)| !specs.is_empty());
        apps.sort_by_cached_key(|(_, specs)| size(specs));
        let fitting = |room: usize| {
            let (mut count, mut bytes) = (0, 0);
            let fits = |(_, specs): &&(AppName, Vec<ToolSpec>)| {
                (count, bytes) = (count + specs.len(), bytes + size(specs));
                count <= MOST_LISTED && bytes <= room
            };
            apps.iter().take_while(fits).count()
        };
        let listed = if fitting(ALL_BYTES) == apps.len() { apps.len() } else { fitting(SOME_BYTES) };
        let unlisted = apps.split_off(listed);
        let mut offered = tools().to_vec();
        offered.extend(apps.into_iter().flat_map(|(_, specs)| specs));
        if !unlisted.is_empty() {
            offered.extend(ways_to_the_rest(&unlisted));
        }
        offered
    }

    /// Yields each time that what [`Engine::tools_of`] gives is no longer what it was.
    pub fn tool_changes(&self, agent: &AgentName) -> impl futures_util::Stream<Item = ()> + use<> {
        let changed = self.apps.changed.subscribe();
        let offer = |engine: &Engine, agent: &AgentName| {
            let texts = |spec: ToolSpec| [spec.name, spec.description, spec.schema.to_string()];
            Digest::of(engine.tools_of(agent).into_iter().flat_map(texts))
        };
        let start = (self.clone(), agent.clone(), changed, offer(self, agent));
        futures_util::stream::unfold(start, move |(engine, agent, mut changed, before)| async move {
            loop {
                changed.changed().await.ok()?;
                let now = offer(&engine, &agent);
                if now != before {
                    return Some(((), (engine, agent, changed, now)));
                }
            }
        })
    }

    /// The best matches in full, and the names of the next.
    pub(crate) fn find_app_tools(&self, agent: &AgentName, query: &str) -> String {
        let query = query.to_lowercase();
        let words: Vec<&str> =
            query.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).take(20).collect();
        let all: Vec<ToolSpec> = self.apps.of(agent).iter().flat_map(|app| specs(app)).collect();
        let texts: Vec<_> =
            all.iter().map(|spec| (spec.name.to_lowercase(), spec.description.to_lowercase())).collect();
        let mut scores: Vec<usize> =
            texts.iter().map(|(name, _)| if name.ends_with(query.trim()) { 100_000 } else { 0 }).collect();
        for word in words {
            let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
            let hits = texts
                .iter()
                .map(|(name, text)| 3 * usize::from(name.contains(stem)) + usize::from(text.contains(stem)));
            let hits: Vec<usize> = hits.collect();
            // A word that few tools have says more.
            let weight = 1 + 1_000 / hits.iter().filter(|hit| **hit > 0).count().max(1);
            scores.iter_mut().zip(hits).for_each(|(score, hit)| *score += hit * weight);
        }
        let mut found: Vec<_> = scores.into_iter().zip(&all).filter(|(score, _)| *score > 0).collect();
        found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        if found.is_empty() {
            return "No tool matches. Try other words, or an app's name.".into();
        }
        let (mut text, mut found) = (String::new(), found.into_iter().map(|(_, spec)| spec).peekable());
        for _ in 0..MOST_FOUND {
            let fits = |spec: &&ToolSpec| text.is_empty() || text.len() + size([*spec]) <= FOUND_BYTES;
            if let Some(ToolSpec { name, description, schema }) = found.next_if(fits) {
                text += &format!("{name}: {description}\nArguments: {schema}\n\n");
            }
        }
        let names: Vec<&str> = found.by_ref().take(MOST_NAMED).map(|spec| spec.name.as_str()).collect();
        if !names.is_empty() {
            let more =
                if found.peek().is_some() { format!(" and {} more", found.count()) } else { String::new() };
            text += &format!(
                "Also matching, and described if you search for their name: {}{more}.",
                names.join(", ")
            );
        }
        text.trim_end().into()
    }
}

/// `APP__TOOL`, in the characters that every provider takes, and unlike those `taken`.
pub(super) fn offered_name(app: &AppName, tool: &str, taken: &mut HashSet<String>) -> String {
    let plain = tool.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let mut name = format!("{app}{SEPARATOR}{plain}");
    while name.len() > LONGEST_NAME || taken.contains(&name) {
        let mark = format!("{:?}", Digest::of([tool, &name]));
        name = format!("{name:.55}_{mark:.8}");
    }
    taken.insert(name.clone());
    name
}

fn specs(app: &Connected) -> Vec<ToolSpec> {
    app.read(|record| {
        record.tools.iter().filter(|listed| listed.setting != ToolSetting::Off).map(spec).collect()
    })
}

fn spec(Listed { name, tool, .. }: &Listed) -> ToolSpec {
    ToolSpec::portable(
        name.clone(),
        tool.description.chars().take(LONGEST_DESCRIPTION).collect(),
        &tool.schema,
    )
}

fn size<'a>(specs: impl IntoIterator<Item = &'a ToolSpec>) -> usize {
    specs
        .into_iter()
        .map(|spec| spec.name.len() + spec.description.len() + spec.schema.to_string().len())
        .sum()
}

fn ways_to_the_rest(unlisted: &[(AppName, Vec<ToolSpec>)]) -> [ToolSpec; 2] {
    let apps: Vec<_> = unlisted.iter().map(|(name, specs)| format!("{name} ({})", specs.len())).collect();
    let find = ToolSpec {
        name: FIND_TOOLS.into(),
        description: format!(
            "Search the tools of connected apps that are too many to list: {}. Gives names, descriptions and \
             arguments, for {CALL_TOOL}.",
            apps.join(", ")
        ),
        schema: json!({
            "type": "object",
            "properties": {"query": {"type": "string", "description": "A few words, or an app's or a tool's name"}},
            "required": ["query"],
        }),
    };
    let call = ToolSpec {
        name: CALL_TOOL.into(),
        description: format!("Call a tool that {FIND_TOOLS} gave."),
        schema: json!({
            "type": "object",
            "properties": {"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": true}},
            "required": ["name"],
        }),
    };
    [find, call]
}
