//! `tapfirst guard`.

mod account;

use std::{
    env,
    ffi::{OsStr, OsString},
    path::Path,
};

use anstream::eprintln;
use anyhow::{Context, Result, bail};
use tapfirst_engine::{Diff, KnownClient};
use tapfirst_gate::{AgentName, TaskId};
use tapfirst_model::Provider;
use tapfirst_server::exec::Guarded;

use crate::{
    client::{Client, escaped},
    exec::{self, Finished, Start},
    terminal::{BOLD, DIM, HEED, line},
};

const MOST_NAMED: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Known by name: claude, codex, gemini and opencode. Any other command works too.\n\
    The exit status is the command's, or 125 if it was refused, stopped or ended at a limit.")]
pub struct Guard {
    /// Whose rules, keys, browser and apps it gets
    #[arg(long, default_value_t)]
    agent: AgentName,
    /// The service that it may call with no card: anthropic, openai, gemini, openrouter or ollama
    #[arg(long, value_name = "PROVIDER")]
    model: Option<Provider>,
    /// A server other than the provider's own
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The program and its arguments, after --
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    arguments: Vec<OsString>,
}

impl Guard {
    pub async fn run(self) -> Result<()> {
        let folder =
            env::current_dir().context("the current folder is gone; change to your project's folder")?;
        let program = self.arguments.first().cloned().unwrap_or_default();
        let (client, known) = (Client::new().await?, KnownClient::run_by(&program));
        let search_path = env::var_os("PATH").unwrap_or_default();
        let is_installed = env::split_paths(&search_path).any(|folder| folder.join(&program).exists());
        if let Some(KnownClient { name, .. }) =
            known.filter(|_| !is_installed && !Path::new(&program).exists())
        {
            bail!("{program:?} is not on your PATH; install {name} first, outside tapfirst");
        }
        let model = account::choose(&client, known, self.model, self.base_url).await?;
        let greeting = Some(greeting(known, &program, &folder));
        let guarded = Some(Guarded { folder: folder.into(), search_path, model });
        let start = Start { agent: self.agent, arguments: self.arguments, guarded, greeting };
        let Finished { status, task } = exec::run(&client, start).await?;
        if let Some(task) = task {
            sum_up(&client, &task).await;
        }
        std::process::exit(status)
    }
}

fn greeting(known: Option<&KnownClient>, program: &OsStr, folder: &Path) -> String {
    let name = known.map_or_else(|| line(&program.to_string_lossy()), |client| client.name.clone());
    let in_home = env::home_dir().and_then(|home| Some(Path::new("~").join(folder.strip_prefix(home).ok()?)));
    let folder = line(&in_home.as_deref().unwrap_or(folder).to_string_lossy());
    format!(
        "{BOLD}tapfirst guards {name} in {folder}.{BOLD:#} It can change that folder, which you can undo.\n\
         {DIM}Your logins are hidden from it. A new site, a push or anything else that it sends waits for a card.{DIM:#}"
    )
}

/// A failure here must not take the place of the command's exit status.
async fn sum_up(client: &Client, task: &TaskId) {
    let Diff { scope, files, count } = match client.get(&format!("/api/tasks/{}/diff", escaped(task))).await {
        Ok(diff) => diff,
        Err(error) => {
            let error = line(&error.to_string());
            return eprintln!("{HEED}tapfirst: cannot tell what task {task} changed: {error}{HEED:#}");
        }
    };
    let mut changed = Vec::from_iter(files.iter().take(MOST_NAMED).map(|file| line(&file.path)));
    let unnamed = count.saturating_sub(MOST_NAMED) + scope.doubtful;
    changed.extend((unnamed > 0).then(|| format!("{unnamed} more")));
    changed.extend((scope.ignored > 0).then(|| format!("{} that Git ignores", scope.ignored)));
    changed.extend((scope.in_git > 0).then(|| "Git's own, such as commits and branches".into()));
    if changed.is_empty() {
        eprintln!("{DIM}tapfirst: task {task} changed none of your files.{DIM:#}");
    } else {
        eprintln!("{BOLD}tapfirst: files changed:{BOLD:#} {}.", changed.join(", "));
        eprintln!("`tapfirst diff {task}` shows the changes, and `tapfirst undo {task}` takes them back.");
    }
}
