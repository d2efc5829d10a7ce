//! `tapfirst undo`.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use anstream::{eprint, println};
use anyhow::{Context, Result, ensure};
use tapfirst_engine::{Changes, Direction, Fate, UndoProgress};
use tapfirst_gate::TaskId;
use tapfirst_server::api::UndoRequest;

use crate::{
    client::{Client, escaped},
    terminal::{BOLD, DIM, Format, HEED, Keyboard, safe},
};

const MOST_SHOWN: usize = 30;
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Undo {
    /// The task, as `tapfirst tasks` shows it
    task: TaskId,
    /// Do not ask after the preview
    #[arg(long, short)]
    yes: bool,
    /// Take an earlier undo back
    #[arg(long)]
    redo: bool,
    #[command(flatten)]
    format: Format,
}

impl Undo {
    pub async fn run(self) -> Result<()> {
        let (client, task) = (Client::new().await?, &self.task);
        let (direction, verb) = if self.redo { (Direction::Redo, "redo") } else { (Direction::Undo, "undo") };
        let path = format!("/api/tasks/{}/changes", escaped(task));
        let preview: Changes = client.get(&format!("{path}?direction={verb}")).await?;
        let way_back = format!("`tapfirst undo {task}{}`", if self.redo { "" } else { " --redo" });
        let is_needed = preview.counts().0 > 0;
        if !(self.yes && is_needed && self.format.json) {
            self.format.print(&preview, |preview| {
                list(preview, |_| true);
                match (is_needed, preview.can_redo && !self.redo) {
                    (true, _) => {}
                    (false, true) => println!("Nothing is left to undo. {way_back} takes the undo back."),
                    (false, false) => println!("Task {task} has no changes to your files to {verb}."),
                }
            })?;
        }
        if !is_needed || !self.yes && (self.format.json || !agrees().await?) {
            return Ok(());
        }
        let request = UndoRequest { direction };
        let done: Result<Changes> = tokio::select! {
            done = client.post(&path, &request) => done,
            never = show_progress(&client, &path), if io::stderr().is_terminal() => never,
        };
        eprint!("{}", if io::stderr().is_terminal() { "\r\x1b[K" } else { "" });
        let done = done?;
        self.format.print(&done, |done| {
            let (restored, kept) = done.counts();
            list(done, |fate| fate.is_kept() && kept != preview.counts().1);
            println!("Done: {restored} put back, {kept} kept. {way_back} takes this back.");
        })?;
        ensure!(
            done.groups.iter().all(|group| group.fate != Fate::Failed),
            "some files could not be put back; check that they are yours and that the disk has room, and try again"
        );
        Ok(())
    }
}

fn list(changes: &Changes, is_shown: impl Fn(Fate) -> bool) {
    for group in changes.groups.iter().rev().filter(|group| is_shown(group.fate)) {
        let heading = match group.fate {
            Fate::Remove => "Remove",
            Fate::BringBack => "Bring back",
            Fate::Revert => "Change back",
            Fate::ChangedSince => "Keep, because it has changed since",
            Fate::NotCovered => "Keep, because the snapshot does not cover it",
            Fate::Failed => "Could not be put back",
        };
        let style = if group.fate.is_kept() { HEED } else { BOLD };
        println!("{style}{heading} ({}){style:#}", group.count);
        for path in group.paths.iter().take(MOST_SHOWN) {
            println!("  {}", safe(path).replace('\n', "\\n").replace('\r', "\\r"));
        }
        if group.count > MOST_SHOWN {
            println!("  {DIM}… and {} more{DIM:#}", group.count - MOST_SHOWN);
        }
        println!();
    }
}

async fn agrees() -> Result<bool> {
    let mut keyboard =
        Keyboard::new().context("nothing was changed; add --yes to go ahead without a terminal")?;
    keyboard.forget();
    eprint!("Go ahead? [y/N] ");
    let agrees =
        keyboard.line().await.is_some_and(|line| ["y", "yes"].contains(&line.trim().to_lowercase().as_str()));
    if !agrees {
        println!("Nothing was changed.");
    }
    Ok(agrees)
}

async fn show_progress(client: &Client, path: &str) -> Result<Changes> {
    loop {
        tokio::time::sleep(PROGRESS_EVERY).await;
        if let Ok(UndoProgress { done, total: total @ 1.. }) = client.get(&format!("{path}/progress")).await {
            eprint!("\r{done} of {total}");
        }
    }
}
