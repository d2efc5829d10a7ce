//! What clients of Playwright MCP send to the browser's tools. Nothing of it is dropped in silence.

use std::{collections::HashMap, sync::LazyLock};

use serde::Deserialize;
use serde_json::{Map, Value};
use tapfirst_browser::quote_within;
use tapfirst_model::ToolSpec;

use super::ToolError;

const PREFIX: &str = "browser_";
const LONGEST_NAME: usize = 60;

#[derive(Deserialize)]
struct Playwright {
    /// Each tool takes these too. They are left out of the list of tools, which every model call pays for.
    unlisted_arguments: HashMap<String, Vec<String>>,
    /// Gemini CLI and Cursor add these to a tool's schema for themselves, and then pass them on.
    clients_own_arguments: Vec<String>,
    field_members: Vec<String>,
    /// The first that fits counts.
    absent_tools: Vec<Absent>,
}

#[derive(Deserialize)]
struct Absent {
    starts: Vec<String>,
    why: String,
}

// INVARIANT: the file is compiled in, and a test reads it.
#[allow(clippy::expect_used)]
static PLAYWRIGHT: LazyLock<Playwright> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/playwright.json")).expect("playwright.json is valid")
});

/// For a tool that tapfirst does not have, if it is one of Playwright MCP's.
pub(super) fn refusal_of(tool: &str) -> Option<ToolError> {
    let is_meant = |absent: &&Absent| absent.starts.iter().any(|start| tool.starts_with(start));
    let Absent { why, .. } = PLAYWRIGHT.absent_tools.iter().find(is_meant)?;
    Some(ToolError::Mistake(format!("tapfirst does not offer {}: {why}.", quote_within(tool, LONGEST_NAME))))
}

/// Refuses what a browser tool does not take, and makes whole numbers of those that are written as `2.0`.
pub(super) fn check_arguments(spec: &ToolSpec, given: &mut Map<String, Value>) -> Result<(), ToolError> {
    if !spec.name.starts_with(PREFIX) {
        return Ok(());
    }
    given.retain(|name, _| !PLAYWRIGHT.clients_own_arguments.contains(name));
    let listed = spec.schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
    let taken: Vec<_> =
        listed.chain(PLAYWRIGHT.unlisted_arguments.get(&spec.name).into_iter().flatten()).collect();
    check_names(&spec.name, given, &taken)?;
    let fields = given.get("fields").and_then(Value::as_array).into_iter().flatten();
    for field in fields.filter_map(Value::as_object) {
        check_names("A field", field, &Vec::from_iter(&PLAYWRIGHT.field_members))?;
    }
    for value in given.values_mut().filter(|value| value.is_f64()) {
        if let Some(whole) = value.as_f64().filter(|it| it.fract() == 0.0 && it.abs() <= u32::MAX.into()) {
            *value = (whole as i64).into();
        }
    }
    Ok(())
}

fn check_names(taker: &str, given: &Map<String, Value>, taken: &[&String]) -> Result<(), ToolError> {
    let Some(unknown) = given.keys().find(|name| !taken.contains(name)) else { return Ok(()) };
    let names = taken.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ");
    Err(ToolError::Mistake(format!(
        "Nothing was done. {taker} does not take {}. It takes {}.",
        quote_within(unknown, LONGEST_NAME),
        if names.is_empty() { "no arguments" } else { &names }
    )))
}
