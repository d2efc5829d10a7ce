//! One file for each command: its arguments, and what it does with them.

mod activity;
mod agent;
mod answer;
mod app;
mod backup;
mod cards;
mod certificate;
mod connect;
mod demo;
mod device;
mod diff;
mod dismiss;
mod doctor;
mod exec;
mod folders;
mod guard;
mod journal;
mod key;
mod lift;
mod mail;
mod manual;
mod mcp;
mod model;
mod open;
mod price;
mod quit;
mod resume;
mod revert;
mod routine;
mod rule;
mod run;
mod say;
mod search_engine;
mod secret;
mod secret_import;
mod serve;
mod service;
mod settings;
mod sign_in;
mod sign_out;
mod spending;
mod stop;
mod tasks;
mod token;
mod trackers;
mod undo;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;
use tokio::runtime::Builder;

#[derive(Default, clap::Subcommand)]
pub enum Command {
    /// Print a sign-in link and open the web app
    #[default]
    Open,
    /// Watch a scripted agent shop on a practice site; needs no key
    Demo(demo::Demo),
    /// Give the built-in agent one task, with cards as prompts
    Run(run::Run),
    /// Run Claude Code, Codex or any other agent in the sandbox, in this folder
    Guard(guard::Guard),
    /// Be an MCP server on standard input and output
    Mcp(mcp::Mcp),
    /// Run a command as an agent, in its sandbox and folder
    Exec(exec::Exec),
    /// Print the set-up for Claude Code, Codex, Cursor or VS Code
    Connect(connect::Connect),
    /// Show the cards that wait for you
    Cards(cards::Cards),
    /// Answer a card
    Answer(answer::AnswerCard),
    /// Let an agent ask again for something that you denied
    Lift(lift::Lift),
    /// List tasks, newest first
    Tasks(tasks::Tasks),
    /// Write to a task: reply to its question, follow up, or resume it
    Say(say::Say),
    /// Stop one task, or all
    Stop(stop::Stop),
    /// Carry on a task that is To resume, or let a stopped outside agent work again
    Resume(resume::Resume),
    /// Take a task that is To resume out of the Inbox, and leave it as it is
    Dismiss(dismiss::Dismiss),
    /// Take back a change on a site, where its receipt has a way back
    Revert(revert::Revert),
    /// Print what a task changed in your files, as a patch
    Diff(diff::Diff),
    /// Preview, then undo what a task changed in your files
    Undo(undo::Undo),
    /// List what needed no card, and why
    Activity(activity::ListActivity),
    /// Show all that happened in a task
    Journal(journal::Journal),
    /// List, add and remove rules
    #[command(alias = "rules")]
    Rule(rule::Rules),
    /// List, add and remove the passwords that agents may ask to use
    #[command(alias = "secrets")]
    Secret(secret::Secrets),
    /// Sign an agent in yourself, in a normal browser window
    SignIn(sign_in::SignIn),
    /// List the sites that agents are signed in to
    SignedIn(sign_out::ListSignedIn),
    /// Sign an agent out of one site, or all
    SignOut(sign_out::SignOut),
    /// Show and update the lists of trackers and advertising that pages may not load
    Trackers(trackers::Trackers),
    /// List, trust and remove the certificates of your own servers
    #[command(alias = "certificates")]
    Certificate(certificate::Certificates),
    /// Choose where agents search the web: SearXNG, a search API, or a results page
    SearchEngine(search_engine::SearchEngine),
    /// Connect MCP servers, and set what their tools may do
    #[command(alias = "apps")]
    App(app::Apps),
    /// List, add, change and remove goals that run on a schedule
    #[command(alias = "routines")]
    Routine(routine::Routines),
    /// List, save and remove model providers' keys
    #[command(alias = "keys")]
    Key(key::Keys),
    /// Show what models have cost, by month, agent and task
    Spending(spending::ShowSpending),
    /// List, give and remove the prices of models
    #[command(alias = "prices")]
    Price(price::Prices),
    /// List and change settings
    Settings(settings::ChangeSettings),
    /// List, add, change and remove agents
    #[command(alias = "agents")]
    Agent(agent::Agents),
    /// Choose which of your folders an agent may read
    #[command(alias = "folder")]
    Folders(folders::ChooseFolders),
    /// List, pair and sign out browsers and phones
    #[command(alias = "devices")]
    Device(device::Devices),
    /// List, make and remove agents' tokens for MCP over HTTP
    #[command(alias = "tokens")]
    Token(token::Tokens),
    /// Check the browser, sandbox and model, and print each fix
    Doctor(doctor::Doctor),
    /// Write the whole installation to one file
    Backup(backup::BackUp),
    /// Fill a fresh installation from a backup
    Restore(backup::Restore),
    /// Run the server in the foreground
    Serve(serve::Serve),
    /// Install or remove the systemd user service, which keeps routines firing
    #[command(subcommand)]
    Service(service::Service),
    /// Print the script with which a shell completes these commands
    Completions(manual::Completions),
    /// Write the man pages to a folder
    ManPages(manual::ManPages),
    /// End the server and all that it started
    Quit,
}

impl Command {
    pub fn execute(self) -> Result<()> {
        let serves = matches!(&self, Self::Serve(serve) if serve.stays());
        let mut builder = if serves { Builder::new_multi_thread() } else { Builder::new_current_thread() };
        let runtime = builder.enable_all().build()?;
        let result = runtime.block_on(self.run());
        runtime.shutdown_background();
        result
    }

    async fn run(self) -> Result<()> {
        match self {
            Self::Open => open::run().await,
            Self::Demo(command) => command.run().await,
            Self::Run(command) => command.run().await,
            Self::Mcp(command) => command.run().await,
            Self::Guard(command) => command.run().await,
            Self::Exec(command) => command.run().await,
            Self::Folders(command) => command.run().await,
            Self::Connect(command) => command.run().await,
            Self::Cards(command) => command.run().await,
            Self::Answer(command) => command.run().await,
            Self::Lift(command) => command.run().await,
            Self::Tasks(command) => command.run().await,
            Self::Say(command) => command.run().await,
            Self::Stop(command) => command.run().await,
            Self::Resume(command) => command.run().await,
            Self::Dismiss(command) => command.run().await,
            Self::Revert(command) => command.run().await,
            Self::Diff(command) => command.run().await,
            Self::Undo(command) => command.run().await,
            Self::Activity(command) => command.run().await,
            Self::Journal(command) => command.run().await,
            Self::Rule(command) => command.run().await,
            Self::Secret(command) => command.run().await,
            Self::SignIn(command) => command.run().await,
            Self::SignedIn(command) => command.run().await,
            Self::SignOut(command) => command.run().await,
            Self::Trackers(command) => command.run().await,
            Self::Certificate(command) => command.run().await,
            Self::SearchEngine(command) => command.run().await,
            Self::App(command) => command.run().await,
            Self::Routine(command) => command.run().await,
            Self::Service(command) => command.run().await,
            Self::Key(command) => command.run().await,
            Self::Spending(command) => command.run().await,
            Self::Price(command) => command.run().await,
            Self::Settings(command) => command.run().await,
            Self::Agent(command) => command.run().await,
            Self::Device(command) => command.run().await,
            Self::Token(command) => command.run().await,
            Self::Doctor(command) => command.run().await,
            Self::Backup(command) => command.run().await,
            Self::Restore(command) => command.run().await,
            Self::Serve(command) => command.run().await,
            Self::Completions(command) => command.run(),
            Self::ManPages(command) => command.run(),
            Self::Quit => quit::run().await,
        }
    }
}

/// Reads one of the product's words, and lists them all in help and errors.
fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Into<&'static str> + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().cloned().map(Into::<&str>::into))
        .try_map(|word| word.parse::<T>())
}
