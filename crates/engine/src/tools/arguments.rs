//! A tool call, parsed.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tapfirst_apps::Arguments;
use tapfirst_browser::{Button, Direction, Modifier, Target};
use tapfirst_desktop::Desktop;

use super::{
    ToolError,
    computer::{EditFile, FileCall, ListFiles, ReadFile, RunCommand, SearchFiles, WriteFile},
    desktop,
    logs::{ConsoleMessages, NetworkRequests},
    looking::{Find, Snapshot, TakeScreenshot, Wait},
    pdf::is_pdf,
    playwright,
    printing::PdfSave,
    script::Evaluate,
    tools,
};
use crate::apps::{CALL_TOOL, FIND_TOOLS, SEPARATOR};

const LARGEST_ARGUMENTS: usize = 1024 * 1024;
/// What earlier versions of Playwright MCP called them.
const OLDER_NAMES: [(&str, &str); 3] =
    [("ref", "target"), ("startRef", "startTarget"), ("endRef", "endTarget")];

#[derive(Debug, Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Call {
    BrowserNavigate {
        url: String,
    },
    BrowserNavigateBack {},
    BrowserSnapshot(Snapshot),
    BrowserFind(Find),
    BrowserClick {
        target: Reference,
        #[serde(default)]
        double_click: bool,
        #[serde(default)]
        button: Button,
        #[serde(default)]
        modifiers: Vec<Modifier>,
    },
    BrowserHover {
        target: Reference,
    },
    BrowserType {
        target: Reference,
        text: Text,
        #[serde(default)]
        submit: bool,
        #[serde(default)]
        slowly: bool,
    },
    BrowserFillForm {
        fields: Vec<FormField>,
    },
    BrowserFillSecret {
        target: Option<Reference>,
        name: String,
    },
    BrowserSelectOption {
        target: Reference,
        values: Vec<String>,
    },
    BrowserPressKey {
        key: String,
        times: Option<usize>,
    },
    BrowserScroll {
        target: Option<Reference>,
        #[serde(default)]
        direction: Direction,
        pages: Option<f64>,
    },
    BrowserDrag {
        start_target: Reference,
        end_target: Reference,
    },
    BrowserFileUpload {
        #[serde(default)]
        paths: Vec<PathBuf>,
    },
    BrowserHandleDialog {
        accept: bool,
        prompt_text: Option<String>,
    },
    BrowserTakeScreenshot(TakeScreenshot),
    BrowserPdfSave(PdfSave),
    BrowserConsoleMessages(ConsoleMessages),
    BrowserNetworkRequests(NetworkRequests),
    BrowserEvaluate(Evaluate),
    BrowserWaitFor(Wait),
    BrowserTabs {
        action: TabAction,
        index: Option<usize>,
        url: Option<String>,
        #[serde(default)]
        isolated_context: String,
    },
    BrowserResize {
        width: u32,
        height: u32,
    },
    BrowserClose {},
    WebSearch {
        query: String,
    },
    RunCommand(RunCommand),
    ReadFile(FileCall<ReadFile>),
    WriteFile(FileCall<WriteFile>),
    EditFile(FileCall<EditFile>),
    ListFiles(FileCall<ListFiles>),
    SearchFiles(FileCall<SearchFiles>),
    DesktopScreenshot {},
    DesktopClick(desktop::Click),
    DesktopType {
        text: Text,
    },
    DesktopPressKey {
        key: String,
    },
    /// A connected app's tool, by its own name or through `call_app_tool`.
    #[serde(rename = "call_app_tool")]
    App {
        name: String,
        #[serde(default)]
        arguments: Arguments,
    },
    FindAppTools {
        query: String,
    },
    WaitForApproval {
        #[serde(default)]
        card: String,
    },
    AskAboutParked {
        #[serde(default)]
        request: String,
    },
    ConfirmOutcome {
        reference: Text,
    },
    AskOwner {
        question: String,
        #[serde(default, rename = "take_over")]
        take_over: bool,
    },
}

#[derive(Debug, Deserialize)]
pub(super) struct FormField {
    #[serde(alias = "ref")]
    pub target: Reference,
    pub value: Text,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TabAction {
    List,
    New,
    Select,
    Close,
}

/// An element's reference, however a model copies it from `[ref=e12]`, a position as `x,y`, or a PDF's name.
#[derive(Debug)]
pub(super) struct Reference(pub String);

impl<'de> Deserialize<'de> for Reference {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if is_pdf(&text) {
            return Ok(Self(text));
        }
        let bare = text.rsplit("ref=").next().unwrap_or_default();
        Ok(Self(bare.trim_matches(|c: char| c.is_whitespace() || "[]()@".contains(c)).into()))
    }
}

impl From<Reference> for Target {
    fn from(Reference(text): Reference) -> Self {
        let position =
            text.split_once(',').and_then(|(x, y)| x.trim().parse().ok().zip(y.trim().parse().ok()));
        position.map_or(Self::Ref(text), |(x, y)| Self::Position { x, y })
    }
}

/// Text that a model may have sent as a number or a boolean.
#[derive(Debug)]
pub(super) struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            plain @ (Value::Number(_) | Value::Bool(_)) => Ok(Self(plain.to_string())),
            _ => Err(serde::de::Error::custom("a value must be text")),
        }
    }
}

impl Call {
    pub fn parse(tool: &str, arguments: &Value) -> Result<Self, ToolError> {
        if arguments.to_string().len() > LARGEST_ARGUMENTS {
            return Err(ToolError::Mistake(
                "The arguments are over 1 MB. Send less, or upload a file.".into(),
            ));
        }
        if tool.contains(SEPARATOR) {
            return Ok(Self::App {
                name: tool.into(),
                arguments: arguments.as_object().cloned().unwrap_or_default(),
            });
        }
        if [CALL_TOOL, FIND_TOOLS].contains(&tool) {
            let call = serde_json::from_value(json!({ "tool": tool, "arguments": arguments }));
            return call.map_err(|error| ToolError::Mistake(format!("Wrong arguments for {tool}: {error}.")));
        }
        if tool.starts_with(desktop::PREFIX) {
            Desktop::is_there()?;
        }
        let Some(spec) = tools().iter().find(|spec| spec.name == tool) else {
            let names: Vec<&str> = tools().iter().map(|spec| spec.name.as_str()).collect();
            let unknown =
                ToolError::Mistake(format!("There is no such tool. The tools are: {}.", names.join(", ")));
            return Err(playwright::refusal_of(tool).unwrap_or(unknown));
        };
        // Some models send null for what they mean to leave out.
        let mut given = arguments.as_object().cloned().unwrap_or_default();
        given.retain(|_, value| !value.is_null());
        for (older, name) in OLDER_NAMES {
            if let Some(value) = given.remove(older) {
                given.entry(name).or_insert(value);
            }
        }
        playwright::check_arguments(spec, &mut given)?;
        if let Some(one) = given.get_mut("values").filter(|values| values.is_string()) {
            *one = json!([one]);
        }
        serde_json::from_value(json!({ "tool": tool, "arguments": given })).map_err(|error| {
            ToolError::Mistake(format!("Wrong arguments for {tool}: {error}. It takes {}.", spec.schema))
        })
    }

    /// Whether it does something to a page, as opposed to looking at one.
    pub fn acts(&self) -> bool {
        !matches!(
            self,
            Self::BrowserSnapshot { .. }
                | Self::BrowserConsoleMessages(_)
                | Self::BrowserNetworkRequests(_)
                | Self::BrowserFind { .. }
                | Self::BrowserTakeScreenshot { .. }
                | Self::BrowserWaitFor { .. }
                | Self::BrowserTabs { action: TabAction::List, .. }
                | Self::App { .. }
                | Self::FindAppTools { .. }
                | Self::WaitForApproval { .. }
                | Self::ConfirmOutcome { .. }
                | Self::AskOwner { .. }
        )
    }

    pub fn uses_computer(&self) -> bool {
        use Call::{EditFile, ListFiles, ReadFile, RunCommand, SearchFiles, WriteFile};
        matches!(
            self,
            RunCommand(_) | ReadFile(_) | WriteFile(_) | EditFile(_) | ListFiles(_) | SearchFiles(_)
        ) || matches!(
            self,
            Self::DesktopScreenshot {}
                | Self::DesktopClick(_)
                | Self::DesktopType { .. }
                | Self::DesktopPressKey { .. }
        )
    }

    pub fn opens(&self) -> bool {
        matches!(self, Self::BrowserNavigate { .. } | Self::WebSearch { .. })
    }

    pub fn fills_in(&self) -> bool {
        matches!(
            self,
            Self::BrowserType { .. }
                | Self::BrowserFillForm { .. }
                | Self::BrowserFillSecret { .. }
                | Self::BrowserSelectOption { .. }
                | Self::BrowserFileUpload { .. }
        )
    }

    /// What it does in a few words, and the element or text that it does it to.
    pub fn summary(&self) -> (&'static str, Subject<'_>) {
        use Subject::{Element, Nothing, Words};
        match self {
            Self::BrowserNavigate { url } => ("Open", Words(url)),
            Self::BrowserNavigateBack {} => ("Go back", Nothing),
            Self::BrowserSnapshot { .. } => ("Read the page", Nothing),
            Self::BrowserFind(call) => ("Look on the page for", Words(call.sought())),
            Self::BrowserClick { target, .. } => ("Click", Element(target)),
            Self::BrowserHover { target } => ("Point at", Element(target)),
            Self::BrowserType { target, .. } => ("Type into", Element(target)),
            Self::BrowserFillForm { .. } => ("Fill in a form", Nothing),
            Self::BrowserFillSecret { target: Some(target), .. } => {
                ("Put a saved secret into", Element(target))
            }
            Self::BrowserFillSecret { .. } => ("Answer the password prompt with a saved secret", Nothing),
            Self::BrowserSelectOption { target, .. } => ("Choose in", Element(target)),
            Self::BrowserPressKey { key, .. } if key.len() > 1 && key.is_ascii() => ("Press", Words(key)),
            Self::BrowserPressKey { .. } => ("Press a key", Nothing),
            Self::BrowserScroll { .. } => ("Scroll", Nothing),
            Self::BrowserDrag { start_target, .. } => ("Drag", Element(start_target)),
            Self::BrowserFileUpload { .. } => ("Choose files", Nothing),
            Self::BrowserHandleDialog { .. } => ("Answer a dialog", Nothing),
            Self::BrowserTakeScreenshot { .. } => ("Take a screenshot", Nothing),
            Self::BrowserPdfSave(_) => ("Save the page as a PDF", Nothing),
            Self::BrowserConsoleMessages(_) => ("Read the page's console", Nothing),
            Self::BrowserNetworkRequests(_) => ("List the page's requests", Nothing),
            Self::BrowserEvaluate(_) => ("Run a script on the page", Nothing),
            Self::BrowserWaitFor { .. } => ("Wait for the page", Nothing),
            Self::BrowserTabs { .. } => ("Use the tabs", Nothing),
            Self::BrowserResize { .. } => ("Resize the page", Nothing),
            Self::BrowserClose {} => ("Close the browser", Nothing),
            Self::WebSearch { query } => ("Search the web for", Words(query)),
            Self::RunCommand(call) => ("Run", Words(&call.command)),
            Self::ReadFile(call) => ("Read", Words(&call.path)),
            Self::WriteFile(call) => ("Write", Words(&call.path)),
            Self::EditFile(call) => ("Edit", Words(&call.path)),
            Self::ListFiles(call) => ("List", Words(&call.path)),
            Self::SearchFiles(call) => ("Search", Words(&call.path)),
            Self::App { name, .. } => ("Use", Words(name)),
            Self::FindAppTools { query } => ("Look among the apps' tools for", Words(query)),
            Self::DesktopScreenshot {} => ("Look at your screen", Nothing),
            Self::DesktopClick(_) => ("Click on your screen", Nothing),
            Self::DesktopType { .. } => ("Type on your keyboard", Nothing),
            Self::DesktopPressKey { .. } => ("Press a key on your keyboard", Nothing),
            Self::WaitForApproval { .. } => ("Wait for your answer", Nothing),
            Self::AskAboutParked { .. } => ("Ask about parked requests", Nothing),
            Self::ConfirmOutcome { .. } => ("Check the result", Nothing),
            Self::AskOwner { .. } => ("Ask you", Nothing),
        }
    }
}

pub(super) enum Subject<'a> {
    Nothing,
    Element(&'a Reference),
    Words(&'a str),
}
