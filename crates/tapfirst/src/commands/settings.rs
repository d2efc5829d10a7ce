//! `tapfirst settings`.

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use jiff::SignedDuration;
use tapfirst_engine::Settings;
use tapfirst_gate::Caution;
use tapfirst_model::ModelChoice;

use super::model::{self, ModelOptions, Service};
use crate::{
    client::Client,
    terminal::{Format, Table},
};

const NONE: &str = "none";
const FOR_EVER: &str = "for ever";
const SYSTEMS: &str = "the system's";

#[derive(clap::Args)]
pub struct ChangeSettings {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the settings
    List,
    /// Change a setting
    #[command(alias = "change", alias = "add")]
    Set {
        name: Name,
        value: String,
        #[command(flatten)]
        service: Service,
    },
    /// Put a setting back to its default
    #[command(alias = "remove")]
    Reset { name: Name },
}

#[derive(Clone, Copy, ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
enum Name {
    /// Apps and web: ask-for-some or always-ask
    Web,
    /// The computer: ask-for-some or always-ask
    Computer,
    /// PROVIDER:NAME, for agents that have no model of their own
    Model,
    /// PROVIDER:NAME, to settle whether an unsure change is a purchase
    QuickCheck,
    /// Loopback ports where all that is sent passes, such as 3000,5173
    DevelopmentPorts,
    /// The results page, with {query} for the words, unless search-engine names a service
    SearchUrl,
    /// For how many days ended tasks stay in the journal
    RetentionDays,
    /// How many megabytes of the newest steps' page text and pictures the journal keeps
    StepsMb,
    /// How many processes and threads a task's commands may have
    SandboxProcesses,
    /// How many megabytes of memory a task's commands may use
    SandboxMemoryMb,
    /// For how many seconds one command may run
    SandboxSeconds,
    /// How many megabytes one command may print
    SandboxOutputMb,
    /// The most that all model calls may cost in a month, in US dollars, or none
    MonthlyLimit,
    /// For routines and the turn of the month, such as Europe/Brussels
    TimeZone,
    /// The languages in which pages are asked for, best first, such as nl-BE,fr,en
    Languages,
    /// The most tool calls in one task, or none
    TaskSteps,
    /// The most clicks in one task, or none
    TaskClicks,
    /// The longest that a task may work, such as 45m or 2h, or none
    TaskTime,
    /// Whether outside agents are held to those three as well: yes or no
    LimitOutsideAgents,
    /// How long an outside agent can be idle and keep its grants, such as 30m
    IdleTime,
    /// Folders that undo covers besides your home, such as /srv/a,/srv/b
    SnapshotFolders,
    /// Folders that undo does not cover, such as ~/.cache,~/Videos
    SnapshotLeftOut,
    /// The size in megabytes of the largest file that undo covers
    SnapshotLargestFileMb,
    /// How many megabytes all snapshots may take
    SnapshotMostMb,
}

impl ChangeSettings {
    pub async fn run(self) -> Result<()> {
        let client = Client::new().await?;
        let mut settings: Settings = client.get("/api/settings").await?;
        let changed = match self.verb.unwrap_or(Verb::List) {
            Verb::List => None,
            Verb::Set { name, value, service } => {
                name.set(&mut settings, value.trim(), service).map(|()| Some(name))?
            }
            Verb::Reset { name } => {
                name.reset(&mut settings);
                Some(name)
            }
        };
        if changed.is_some() {
            settings = client.put("/api/settings", &settings).await?;
        }
        let names = if changed.is_some() { changed.as_slice() } else { Name::value_variants() };
        self.format.print(&settings, |settings| {
            let rows = names.iter().map(|name| [name.to_string(), name.value(settings)]);
            Table { headings: ["SETTING", "VALUE"], empty: "" }.print(rows);
        })
    }
}

impl Name {
    fn value(self, settings: &Settings) -> String {
        let caution =
            |caution| if caution == Caution::AlwaysAsk { "always-ask" } else { "ask-for-some" }.into();
        let ports: Vec<_> = settings.development_ports.iter().map(ToString::to_string).collect();
        let (limits, time) =
            (settings.limits, |seconds: u32| format!("{:#}", SignedDuration::from_secs(seconds.into())));
        let listed = |paths: &[String]| (!paths.is_empty()).then(|| paths.join(","));
        let value = match self {
            Self::Web => Some(caution(settings.permissions.web)),
            Self::Computer => Some(caution(settings.permissions.computer)),
            Self::Model => settings.model.as_ref().map(model::in_words),
            Self::QuickCheck => settings.quick_check.as_ref().map(model::in_words),
            Self::DevelopmentPorts => (!ports.is_empty()).then(|| ports.join(",")),
            Self::SearchUrl => Some(settings.search_url.clone()),
            Self::RetentionDays => {
                Some(settings.retention_days.map_or(FOR_EVER.into(), |days| days.to_string()))
            }
            Self::StepsMb => Some(settings.steps_mb.to_string()),
            Self::SandboxProcesses => Some(settings.sandbox.processes.to_string()),
            Self::SandboxMemoryMb => Some(settings.sandbox.memory_mb.to_string()),
            Self::SandboxSeconds => Some(settings.sandbox.seconds.to_string()),
            Self::SandboxOutputMb => Some(settings.sandbox.output_mb.to_string()),
            Self::MonthlyLimit => limits.monthly.map(String::from),
            Self::TimeZone => Some(settings.time_zone.clone().unwrap_or(SYSTEMS.into())),
            Self::Languages => listed(&settings.languages).or(Some(SYSTEMS.into())),
            Self::TaskSteps => limits.steps.map(|steps| steps.to_string()),
            Self::TaskClicks => limits.clicks.map(|clicks| clicks.to_string()),
            Self::TaskTime => limits.seconds.map(time),
            Self::LimitOutsideAgents => Some(if limits.outside_agents { "yes" } else { "no" }.into()),
            Self::IdleTime => Some(time(limits.idle_seconds)),
            Self::SnapshotFolders => listed(&settings.snapshots.folders),
            Self::SnapshotLeftOut => listed(&settings.snapshots.left_out),
            Self::SnapshotLargestFileMb => Some(settings.snapshots.largest_file_mb.to_string()),
            Self::SnapshotMostMb => Some(settings.snapshots.most_mb.to_string()),
        };
        value.unwrap_or(NONE.into())
    }

    fn set(self, settings: &mut Settings, value: &str, service: Service) -> Result<()> {
        let is_model = matches!(self, Self::Model | Self::QuickCheck);
        ensure!(
            is_model || !service.is_given(),
            "--base-url, --context-window and --workspace are only for a model"
        );
        // What the list shows for a setting that is empty can be typed back.
        let given =
            Some(value).filter(|_| ![NONE, FOR_EVER, SYSTEMS].contains(&value.to_lowercase().as_str()));
        let listed = given.unwrap_or_default();
        let model =
            || ModelOptions { model: given.map(str::parse::<ModelChoice>).transpose()?, service }.over(None);
        let number =
            || value.parse().with_context(|| format!("{value:?} is not a whole number: write it like 600"));
        let items =
            || listed.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect();
        match self {
            Self::Web => settings.permissions.web = caution(value)?,
            Self::Computer => settings.permissions.computer = caution(value)?,
            Self::Model => settings.model = model()?,
            Self::QuickCheck => settings.quick_check = model()?,
            Self::DevelopmentPorts => {
                let ports = listed.split([',', ' ']).filter(|port| !port.is_empty()).map(str::parse);
                let problem = || format!("{value:?} is not a list of ports: write it like 3000,5173");
                settings.development_ports = ports.collect::<Result<_, _>>().with_context(problem)?;
            }
            Self::SearchUrl => settings.search_url = value.into(),
            Self::RetentionDays => {
                let problem = || format!("{value:?} is not a number of days: write it like 90");
                settings.retention_days = given.map(str::parse).transpose().with_context(problem)?;
            }
            Self::StepsMb => settings.steps_mb = number()?,
            Self::SandboxProcesses => settings.sandbox.processes = number()?,
            Self::SandboxMemoryMb => settings.sandbox.memory_mb = number()?,
            Self::SandboxSeconds => settings.sandbox.seconds = number()?,
            Self::SandboxOutputMb => settings.sandbox.output_mb = number()?,
            Self::MonthlyLimit => settings.limits.monthly = given.map(str::parse).transpose()?,
            Self::TimeZone => settings.time_zone = given.map(Into::into),
            Self::Languages => settings.languages = items(),
            Self::TaskSteps => settings.limits.steps = given.map(|_| number()).transpose()?,
            Self::TaskClicks => settings.limits.clicks = given.map(|_| number()).transpose()?,
            Self::TaskTime => settings.limits.seconds = given.map(seconds).transpose()?,
            Self::LimitOutsideAgents => settings.limits.outside_agents = yes_or_no(value)?,
            Self::IdleTime => settings.limits.idle_seconds = seconds(value)?,
            Self::SnapshotFolders => settings.snapshots.folders = items(),
            Self::SnapshotLeftOut => settings.snapshots.left_out = items(),
            Self::SnapshotLargestFileMb => settings.snapshots.largest_file_mb = number()?,
            Self::SnapshotMostMb => settings.snapshots.most_mb = number()?,
        }
        Ok(())
    }

    fn reset(self, settings: &mut Settings) {
        let usual = Settings::default();
        match self {
            Self::Web => settings.permissions.web = usual.permissions.web,
            Self::Computer => settings.permissions.computer = usual.permissions.computer,
            Self::Model => settings.model = usual.model,
            Self::QuickCheck => settings.quick_check = usual.quick_check,
            Self::DevelopmentPorts => settings.development_ports = usual.development_ports,
            Self::SearchUrl => settings.search_url = usual.search_url,
            Self::RetentionDays => settings.retention_days = usual.retention_days,
            Self::StepsMb => settings.steps_mb = usual.steps_mb,
            Self::SandboxProcesses => settings.sandbox.processes = usual.sandbox.processes,
            Self::SandboxMemoryMb => settings.sandbox.memory_mb = usual.sandbox.memory_mb,
            Self::SandboxSeconds => settings.sandbox.seconds = usual.sandbox.seconds,
            Self::SandboxOutputMb => settings.sandbox.output_mb = usual.sandbox.output_mb,
            Self::MonthlyLimit => settings.limits.monthly = usual.limits.monthly,
            Self::TimeZone => settings.time_zone = usual.time_zone,
            Self::Languages => settings.languages = usual.languages,
            Self::TaskSteps => settings.limits.steps = usual.limits.steps,
            Self::TaskClicks => settings.limits.clicks = usual.limits.clicks,
            Self::TaskTime => settings.limits.seconds = usual.limits.seconds,
            Self::LimitOutsideAgents => settings.limits.outside_agents = usual.limits.outside_agents,
            Self::IdleTime => settings.limits.idle_seconds = usual.limits.idle_seconds,
            Self::SnapshotFolders => settings.snapshots.folders = usual.snapshots.folders,
            Self::SnapshotLeftOut => settings.snapshots.left_out = usual.snapshots.left_out,
            Self::SnapshotLargestFileMb => {
                settings.snapshots.largest_file_mb = usual.snapshots.largest_file_mb
            }
            Self::SnapshotMostMb => settings.snapshots.most_mb = usual.snapshots.most_mb,
        }
    }
}

fn caution(value: &str) -> Result<Caution> {
    match value.to_lowercase().replace(['_', ' '], "-").as_str() {
        "ask-for-some" | "ask-for-some-actions" => Ok(Caution::AskForSome),
        "always-ask" => Ok(Caution::AlwaysAsk),
        _ => bail!("{value:?} is not a setting for an area: use ask-for-some or always-ask"),
    }
}

fn seconds(value: &str) -> Result<u32> {
    let seconds = value.parse::<SignedDuration>().ok().and_then(|time| time.as_secs().try_into().ok());
    seconds.with_context(|| format!("{value:?} is not a length of time: write it like 90s, 45m or 2h"))
}

fn yes_or_no(value: &str) -> Result<bool> {
    match value.to_lowercase().as_str() {
        "yes" | "on" | "true" => Ok(true),
        "no" | "off" | "false" => Ok(false),
        _ => bail!("{value:?} is neither yes nor no"),
    }
}
