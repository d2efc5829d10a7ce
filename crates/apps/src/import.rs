//! Reads the list of MCP servers that people keep for Claude, Cursor or VS Code.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{AppError, AppName, AppSource, Local, OAuthClient, Remote, error::Result};

const LARGEST: usize = 1 << 20;
const MOST_SERVERS: usize = 100;

/// One server of the list.
pub struct Imported {
    /// As the list names it.
    pub given: String,
    /// The app, or why it is left out.
    pub app: Result<(AppName, AppSource)>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    r#type: Option<String>,
    disabled: bool,
    command: Option<String>,
    args: Vec<Value>,
    env: BTreeMap<String, Value>,
    env_file: Option<String>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, Value>,
    #[serde(alias = "auth")]
    oauth: Value,
}

/// `variables` fill in `${NAME}`, `${env:NAME}` and the like. Local servers get their `PATH`, and run in
/// their `workspaceFolder`.
pub fn import(text: &str, variables: &BTreeMap<String, String>) -> Result<Vec<Imported>> {
    let document = parse(text)?;
    let projects = document.get("projects").and_then(Value::as_object).into_iter().flat_map(Map::values);
    let lists = ["/mcpServers", "/servers", "/mcp/servers"].into_iter().map(|at| document.pointer(at));
    let lists = lists.chain(projects.map(|project| project.get("mcpServers"))).flatten();
    let mut entries: Vec<_> = lists.filter_map(Value::as_object).flatten().collect();
    if entries.is_empty() {
        let is_server = |entry: &Value| entry.get("command").or(entry.get("url")).is_some();
        entries.extend(document.as_object().into_iter().flatten().filter(|(_, entry)| is_server(entry)));
    }
    if entries.is_empty() || entries.len() > MOST_SERVERS {
        return Err(invalid(format!(
            "this lists {} servers; give JSON with 1 to {MOST_SERVERS}, like \
             {{\"mcpServers\": {{\"NAME\": {{\"command\": \"…\"}}}}}}",
            entries.len()
        )));
    }
    let mut taken = Vec::new();
    let read = |(given, entry): (&String, &Value)| {
        let app = AppName::nearest(given).map_err(invalid).and_then(|name| {
            // The parser's own message could quote a key.
            let entry = Entry::deserialize(entry).map_err(|_| {
                invalid("command and url must be text, args a list, and env and headers objects")
            })?;
            let source = entry.source(variables)?;
            if taken.contains(&name) {
                return Err(invalid(format!("an earlier server is also named {name}; rename one")));
            }
            taken.push(name.clone());
            Ok((name, source))
        });
        Imported { given: given.clone(), app }
    };
    Ok(entries.into_iter().map(read).collect())
}

fn parse(text: &str) -> Result<Value> {
    if text.len() > LARGEST {
        return Err(invalid("this is over 1 MB; give only its mcpServers part"));
    }
    let text = text.trim_start_matches('\u{feff}');
    let read = |text: &str| jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default());
    // People often copy a few members without the braces around them.
    read(text).or_else(|error| read(&format!("{{{text}\n}}")).map_err(|_| error)).map_err(|error| {
        let (line, column) = (error.line_display(), error.column_display());
        invalid(format!("this is not JSON: look at line {line}, column {column}"))
    })
}

impl Entry {
    fn source(self, variables: &BTreeMap<String, String>) -> Result<AppSource> {
        let fill = |value: &Value| match value {
            Value::String(text) => expand(text, variables),
            other => Ok(other.to_string()),
        };
        let fill_all = |map: &BTreeMap<String, Value>| -> Result<BTreeMap<String, String>> {
            let set = map.iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| Ok((name.clone(), fill(value)?))).collect()
        };
        let path = variables.get("PATH").map(|path| ("PATH".to_owned(), path.clone()));
        let cwd = self.cwd.as_ref().map(|cwd| expand(cwd, variables)).transpose();
        match (&self.command, &self.url) {
            _ if self.disabled => Err(invalid("it is disabled")),
            _ if self.env_file.is_some() => Err(invalid("envFile is not read; put its variables under env")),
            _ if self.r#type.as_deref() == Some("sse") => {
                Err(invalid("it uses the retired SSE transport; give the server's streamable HTTP address"))
            }
            (Some(command), _) if Path::new(command).ends_with("tapfirst") => {
                Err(invalid("it is tapfirst itself"))
            }
            (Some(command), _) => Ok(AppSource::Local(Local {
                command: expand(command, variables)?,
                args: self.args.iter().map(fill).collect::<Result<_>>()?,
                env: path.into_iter().chain(fill_all(&self.env)?).collect(),
                cwd: cwd?.or(variables.get("workspaceFolder").cloned()).map(Into::into),
                timeout: None,
            })),
            (None, Some(url)) => {
                let member =
                    |names: [&str; 2]| names.iter().find_map(|n| self.oauth.get(n)).map(fill).transpose();
                let secret = member(["clientSecret", "CLIENT_SECRET"])?;
                Ok(AppSource::Remote(Remote {
                    url: expand(url, variables)?.parse().map_err(|_| invalid("its url is no web address"))?,
                    headers: fill_all(&self.headers)?,
                    client: member(["clientId", "CLIENT_ID"])?.map(|id| OAuthClient { id, secret }),
                    timeout: None,
                }))
            }
            (None, None) => Err(invalid("it has neither a command nor a url")),
        }
    }
}

fn expand(text: &str, variables: &BTreeMap<String, String>) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, (inner, after))) =
        rest.split_once("${").and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
    {
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, or)| (name, Some(or)));
        let value = match name {
            "userHome" => variables.get("HOME").map(String::as_str),
            "/" | "pathSeparator" => Some("/"),
            _ => variables.get(name.trim_start_matches("env:")).map(String::as_str),
        };
        let missing = || invalid(format!("${{{name}}} has no value here; write the value in its place"));
        expanded.extend([before, value.or(default).ok_or_else(missing)?]);
        rest = after;
    }
    Ok(expanded + rest)
}

fn invalid(why: impl ToString) -> AppError {
    AppError::Invalid(why.to_string())
}
