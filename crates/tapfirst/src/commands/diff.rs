//! `tapfirst diff`.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anstream::{AutoStream, eprintln};
use anstyle::Style;
use anyhow::Result;
use tapfirst_engine::Patch;
use tapfirst_gate::TaskId;

use crate::{
    client::{Client, escaped},
    terminal::{BAD, BOLD, DIM, GOOD, HEED, line, safe},
};

const MOST_NAMED: usize = 10;

#[derive(clap::Args)]
pub struct Diff {
    /// The task, as `tapfirst tasks` shows it
    task: TaskId,
    /// Include the files that Git ignores
    #[arg(long)]
    ignored: bool,
}

impl Diff {
    pub async fn run(self) -> Result<()> {
        let (client, task) = (Client::new().await?, &self.task);
        let Patch { scope, patch, masked, left_out } =
            client.get(&format!("/api/tasks/{}/patch?ignored={}", escaped(task), self.ignored)).await?;
        let printed =
            if io::stdout().is_terminal() { show(&patch) } else { io::stdout().write_all(patch.as_bytes()) };
        match printed {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
            printed => printed?,
        }
        if !patch.is_empty() {
            eprintln!("{DIM}Paths start from {}.{DIM:#}", line(&scope.root));
        } else if left_out.is_empty() && scope.ignored + scope.doubtful + scope.in_git == 0 {
            eprintln!("Task {task} has changed none of your files.");
        }
        if scope.ignored > 0 {
            let (count, places) = (files(scope.ignored), line(&scope.ignored_in.join(", ")));
            eprintln!("Left out: {count} that Git ignores, as in {places}. --ignored includes them.");
        }
        if scope.in_git > 0 {
            eprintln!("Left out: {} of Git's own, which hold commits and branches.", files(scope.in_git));
        }
        if scope.doubtful > 0 {
            let count = files(scope.doubtful);
            eprintln!(
                "Left out: {count} that someone else may have changed. `tapfirst undo {task}` lists them."
            );
        }
        name("Left out, as too large, not saved or holding a saved password", &left_out);
        name("A saved password is masked, so the patch does not apply to", &masked);
        Ok(())
    }
}

/// For reading only: what a terminal would act on is spelled out.
fn show(patch: &str) -> io::Result<()> {
    let mut terminal = AutoStream::auto(io::stdout().lock());
    let (mut is_heading, mut is_binary) = (false, false);
    for text in patch.lines() {
        if text.starts_with("diff --git ") {
            (is_heading, is_binary) = (true, false);
        }
        is_heading &= !text.starts_with('@');
        let style = match text.bytes().next() {
            _ if is_binary => continue,
            _ if is_heading => BOLD,
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            Some(b'@') => DIM,
            _ => Style::new(),
        };
        writeln!(terminal, "{style}{}{style:#}", safe(text).replace('\r', "⟨U+000D⟩"))?;
        is_binary = text == "GIT binary patch";
    }
    Ok(())
}

fn files(count: usize) -> String {
    format!("{count} {}", if count == 1 { "file" } else { "files" })
}

fn name(what: &str, paths: &[String]) {
    let mut named: Vec<_> = paths.iter().take(MOST_NAMED).map(|path| line(path)).collect();
    if paths.len() > MOST_NAMED {
        named.push(format!("and {} more", paths.len() - MOST_NAMED));
    }
    if !named.is_empty() {
        eprintln!("{HEED}{what}: {}.{HEED:#}", named.join(", "));
    }
}
