//! A page's values as Chromium describes them, written as a console would.

use serde::Deserialize;
use serde_json::Value;

/// Chromium cuts the middle out of a member that is longer.
const LONGEST_MEMBER: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Remote {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: String,
    pub value: Value,
    pub object_id: Option<String>,
    description: Option<String>,
    preview: Option<Preview>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Preview {
    #[serde(rename = "type")]
    kind: String,
    description: String,
    overflow: bool,
    properties: Vec<Member>,
    entries: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Member {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    value: String,
}

#[derive(Deserialize)]
struct Entry {
    key: Option<Preview>,
    value: Preview,
}

/// An exception that nothing caught.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Thrown {
    text: String,
    exception: Option<Remote>,
    url: String,
    line_number: u64,
}

impl Remote {
    pub fn describe(&self) -> String {
        let name = match (&self.description, &self.value) {
            (Some(description), _) => description.clone(),
            (None, Value::String(text)) => text.clone(),
            (None, _) if self.kind == "undefined" => self.kind.clone(),
            (None, plain) => plain.to_string(),
        };
        let Some(preview) = &self.preview else { return name };
        let members = preview.properties.iter();
        let mut members: Vec<_> = match &*self.subtype {
            "" => members.map(|it| format!("{}: {}", it.name, brief(&it.kind, &it.value))).collect(),
            "array" | "typedarray" => members.map(|it| brief(&it.kind, &it.value)).collect(),
            "map" | "set" => preview.entries.iter().map(Entry::describe).collect(),
            _ => return name,
        };
        members.extend(preview.overflow.then(|| "…".into()));
        match (&*self.subtype, &*name, members.join(", ")) {
            ("array", _, members) => format!("[{members}]"),
            (_, "Object", members) => format!("{{{members}}}"),
            (_, name, members) => format!("{name} {{{members}}}"),
        }
    }
}

impl Entry {
    fn describe(&self) -> String {
        let sides = self.key.iter().chain([&self.value]);
        sides.map(|side| brief(&side.kind, &side.description)).collect::<Vec<_>>().join(" => ")
    }
}

fn brief(kind: &str, value: &str) -> String {
    match kind {
        // Half of a secret would no longer be recognised and masked.
        _ if value.contains('…') && value.encode_utf16().count() >= LONGEST_MEMBER => "(long text)".into(),
        "string" => format!("'{value}'"),
        _ if value.is_empty() => kind.into(),
        _ => value.into(),
    }
}

impl Thrown {
    pub fn describe(&self) -> String {
        let value = self.exception.as_ref().map(Remote::describe).unwrap_or_default();
        let place = match &*self.url {
            url if url.is_empty() || value.contains("\n    at ") => String::new(),
            url => format!("\n    at {url}:{}", self.line_number.saturating_add(1)),
        };
        format!("{} {value}{place}", self.text).trim_end().into()
    }

    pub fn value(&self) -> String {
        self.exception.as_ref().map_or_else(|| self.text.clone(), Remote::describe)
    }
}

/// The arguments of a call such as `console.log`, whose first may have places for the others.
pub(crate) fn describe_all(arguments: &[Remote]) -> String {
    let mut rest = arguments.iter();
    let Some(first) = rest.next() else { return String::new() };
    let (template, mut text) = (first.describe(), String::new());
    let mut characters = template.chars().peekable();
    while let Some(character) = characters.next() {
        let has_place = character == '%' && first.kind == "string" && rest.len() > 0;
        match characters.next_if(|sort| has_place && "sdifoOc".contains(*sort)) {
            Some('c') => drop(rest.next()),
            Some(_) => text.extend(rest.next().map(Remote::describe)),
            None => text.push(character),
        }
    }
    [text].into_iter().chain(rest.map(Remote::describe)).collect::<Vec<_>>().join(" ")
}
