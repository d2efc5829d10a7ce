//! One call of an app's tool: prepare it, judge it, perform it.

use std::{path::Path, sync::Arc};

use serde_json::Value;
use tapfirst_apps::{AppError, Arguments, Call, Description, Reply};
use tapfirst_classify::{Change, Field, Nature, Verb, receipt::reference_in, reveal};
use tapfirst_gate::{Action, AppCall, Digest, Gate, Kind, Refusal, ToolSetting};
use tapfirst_model::Picture;
use tapfirst_store::{Act, Event, Outcome, Part, TaskState, UndoingCall, Void, WayBack};

use super::{
    SEPARATOR,
    connected::{Connected, Listed},
    files::FilesOf,
};
use crate::{
    ToolOutput,
    proposal::{Display, No, Proposal},
    task::Task,
};

const LONGEST_REPLY: usize = 100_000;
const LONGEST_DEED: usize = 80;
const LINES_FOR_REFERENCE: usize = 20;
const MOST_ADDRESSES: usize = 50;

/// Why there is no reply.
enum Failed {
    /// The agent has been told.
    NotAllowed,
    /// It was sent or tried, and the agent has been told how that ended.
    Told,
    Because(String),
}

impl From<No> for Failed {
    fn from(_: No) -> Self {
        Self::NotAllowed
    }
}

/// A tool as it was when the agent called it.
struct Called<'a> {
    task: &'a Arc<Task>,
    connected: Arc<Connected>,
    listed: Listed,
}

impl Task {
    pub(crate) async fn call_app(self: &Arc<Self>, name: &str, arguments: Arguments) -> ToolOutput {
        let result = async { self.app_tool(name).await?.call(arguments).await }.await;
        // Calls to apps overlap, so each takes what was said about it before another can.
        let mut lines = self.take_notices();
        let failed = matches!(result, Err(Failed::Told | Failed::Because(_)));
        let mut picture = None;
        match result {
            Ok(Reply { text, image, .. }) => {
                picture = image.map(|image| Picture { mime: image.mime, bytes: image.bytes });
                lines.push(match self.bounded(text) {
                    text if text.is_empty() && picture.is_none() => "The app answered with no text.".into(),
                    text => text,
                });
            }
            Err(Failed::Because(why)) => lines.push(why),
            Err(Failed::NotAllowed | Failed::Told) => {}
        }
        ToolOutput { text: lines.join("\n\n"), failed, picture, ..ToolOutput::default() }
    }

    /// Keys are masked first, since a cut could leave half of one.
    pub(crate) fn bounded(&self, text: String) -> String {
        let mut text = self.engine.store.mask().text(text).into_owned();
        let whole = text.len();
        if whole > LONGEST_REPLY {
            text.truncate(text.floor_char_boundary(LONGEST_REPLY));
            text += &format!("\n[Cut at {LONGEST_REPLY} of {whole} bytes. Ask for less at a time.]");
        }
        text
    }

    /// Asks the app for its tools at a task's first call, since not every app says when they change.
    async fn app_tool<'a>(self: &'a Arc<Self>, name: &str) -> Result<Called<'a>, Failed> {
        let unknown = || Failed::Because(format!("There is no tool {name:.100} among this agent's apps."));
        let app = name.split_once(SEPARATOR).and_then(|(app, _)| app.parse().ok()).ok_or_else(unknown)?;
        let connected = self.engine.apps.get(&self.agent, &app).map_err(|_| unknown())?;
        if connected.listed(name).is_some_and(|listed| listed.setting == ToolSetting::Off) {
            let act = Act { title: format!("Use {name}"), tool: Some(name.into()), ..Act::default() };
            self.report(&No::because(Refusal::ToolOff), &act);
            return Err(Failed::NotAllowed);
        }
        if self.apps_used.lock().insert(app.clone()) {
            connected.app().inspect(|app| app.doubt_tools()).ok();
        }
        let unusable = |error| {
            Failed::Because(format!("Not sent: {app} cannot be used, because {}.", self.engine.told(&error)))
        };
        connected.refresh(&self.engine).await.map_err(unusable)?;
        Ok(Called { task: self, listed: connected.listed(name).ok_or_else(unknown)?, connected })
    }
}

impl Called<'_> {
    async fn call(self, arguments: Arguments) -> Result<Reply, Failed> {
        let given = Value::Object(arguments.clone());
        let written = given.to_string();
        let prepared = async {
            self.connected
                .app()?
                .prepare(&self.listed.tool, arguments, Arc::new(FilesOf(self.task.clone())))
                .await
        };
        let call = prepared.await.map_err(|error| self.failed(&error))?;
        let proposal = self.proposal(&call, &given);
        self.check(&call.description, &written)
            .inspect_err(|no| self.task.report(no, &proposal.display.act))?;
        for address in &call.description.addresses {
            self.task.clear_for_app(address).await?;
        }
        self.task.words.lock().agent_wrote(&written);
        if proposal.action.is_read {
            self.read(call, proposal).await
        } else {
            self.change(call, proposal).await
        }
    }

    async fn read(&self, call: Call, proposal: Proposal) -> Result<Reply, Failed> {
        self.task.advance(|progress| progress.doing = TaskState::Observing);
        let attempt = self.task.may_read(proposal, Gate::judge, self.goes()).await?;
        self.task.standing.lock().private = true;
        call.perform(attempt).await.map_err(|error| self.failed(&error))
    }

    async fn change(&self, call: Call, proposal: Proposal) -> Result<Reply, Failed> {
        let task = self.task;
        let _held = task.count(|progress| &mut progress.held);
        let last_check = |_: &_| if self.stands() { Ok(()) } else { Err(No::because(Void::ToolChanged)) };
        let begun = task.begin_change(proposal, Gate::judge, self.goes(), last_check).await?;
        task.standing.lock().private = true;
        let mut reply = None;
        let execute = async |attempt| match call.perform(attempt).await {
            Ok(answer) => {
                reply = Some(answer);
                (Outcome::Accepted, "the app answered".into())
            }
            Err(error) => (outcome_of(&error), self.explain(&error)),
        };
        let made = task.perform(begun, execute).await;
        let reply = reply.ok_or(Failed::Told)?;
        self.keep_receipt(made.entry.id, &reply);
        Ok(reply)
    }

    fn proposal(&self, call: &Call, arguments: &Value) -> Proposal {
        let (Description { deed, change, is_read, can_undo, .. }, app) =
            (&call.description, &self.connected.name);
        let extension =
            |name: &str| Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let reads = self.listed.tool.nature == Nature::Read;
        let kind = match self.listed.tool.nature {
            Nature::Purchase => Kind::Purchase,
            _ if change.kind.buys() => change.kind,
            Nature::MaybePurchase => Kind::MaybePurchase,
            Nature::Read | Nature::Change => Kind::App,
        };
        // Allow on a tool that reads does not cover the call that makes it write.
        let setting =
            if reads && !is_read { self.listed.setting.max(ToolSetting::Ask) } else { self.listed.setting };
        let action = Action {
            likeness: Digest::of([app.as_str().as_bytes(), change.likeness.as_bytes()]),
            is_read: reads && *is_read && kind == Kind::App && !self.listed.unreviewed,
            legible: change.legible,
            card_number: change.card_number,
            tool: Some(self.listed.name.clone()),
            app: Some(AppCall {
                setting,
                unreviewed: self.listed.unreviewed,
                deletes: change.verb == Verb::Delete,
            }),
            recipients: change.recipients.clone(),
            file_types: change.files.iter().map(|file| extension(&file.name)).collect(),
            amount: change.total.filter(|_| kind.buys()),
            ..Action::new(kind, None, call.digest())
        };
        let deed = reveal(&deed.chars().take(LONGEST_DEED).collect::<String>()).replace('\n', " ");
        let act = Act {
            verb: Some(change.verb).filter(|_| !action.is_read),
            can_undo: *can_undo,
            subject: Some(deed.clone()),
            ..Act::of(&action, format!("{deed} with the {app} app"))
        };
        let part = Part {
            destination: if change.address.is_empty() { app.to_string() } else { change.address.clone() },
            fields: self.marked(change, arguments),
            files: change.files.clone(),
            exact: change.exact.clone(),
        };
        Proposal { action, display: Display::new(act, part) }
    }

    /// The fields, with a mark on what did not come from the owner.
    fn marked(&self, change: &Change, arguments: &Value) -> Vec<Field> {
        let (mut words, mut fields) = (self.task.words.lock(), change.fields.clone());
        for field in &mut fields {
            field.destination |= change.recipients.contains(&field.value);
            // One that the app itself took from elsewhere is not the agent's to vouch for.
            if field.destination && !field.from_elsewhere {
                words.agent_typed(&field.value);
            }
        }
        words.mark(&mut fields);
        if change.verb == Verb::SendMessage {
            words.mark_within(&mut fields, arguments);
        }
        for field in fields.iter_mut().filter(|field| field.is_hidden()) {
            let password = arguments.pointer(&format!("/{}", field.name.replace('.', "/")));
            let password = password.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from));
            words.mark_password(field, password.as_deref());
        }
        fields
    }

    /// What no answer of the owner's could allow.
    fn check(&self, description: &Description, written: &str) -> Result<(), No> {
        if self.task.engine.store.mask().shows_in(written) {
            Err(No::because("it holds a saved password or key"))
        } else if description.addresses.len() > MOST_ADDRESSES {
            Err(No::because(format!("it names more than {MOST_ADDRESSES} web addresses")))
        } else {
            self.task.check_paths(&description.paths)
        }
    }

    /// Whether the tool is still the one that was called, and not Off.
    fn stands(&self) -> bool {
        let now = self.connected.listed(&self.listed.name);
        now.is_some_and(|now| now.tool == self.listed.tool && now.setting != ToolSetting::Off)
    }

    async fn goes(&self) -> Void {
        // The sender lives as long as the engine.
        let mut changed = self.task.engine.apps.changed.subscribe();
        while self.stands() && changed.changed().await.is_ok() {}
        Void::ToolChanged
    }

    fn keep_receipt(&self, sending: i64, reply: &Reply) {
        let undo = reply.way_back.as_ref().and_then(|way| {
            let named = |listed: &&Listed| listed.tool.name == way.tool;
            let tool = self.connected.read(|record| Some(record.tools.iter().find(named)?.name.clone()))?;
            let call = UndoingCall { tool, arguments: way.arguments.clone().into() };
            Some(WayBack { words: "Undo".into(), until: way.until, call: Some(call) })
        });
        let reference = reply.text.lines().take(LINES_FOR_REFERENCE).find_map(reference_in).map(String::from);
        let address = format!("app:{}", self.connected.name);
        self.task.journal(Event::Receipt { sending, address, reference, undo, picture: None });
    }

    fn explain(&self, error: &AppError) -> String {
        if matches!(error, AppError::NeedsSignIn | AppError::Unavailable(_)) {
            self.connected.note(&self.task.engine, error);
        }
        self.task.engine.told(error).trim_end_matches('.').into()
    }

    fn failed(&self, error: &AppError) -> Failed {
        Failed::Because(format!("{} failed, because {}.", self.listed.name, self.explain(error)))
    }
}

fn outcome_of(error: &AppError) -> Outcome {
    match error {
        AppError::Invalid(_) | AppError::Unavailable(_) | AppError::NeedsSignIn => Outcome::NotSent,
        AppError::Rejected(_) => Outcome::Rejected,
        AppError::Unknown(_) => Outcome::Unknown,
    }
}
