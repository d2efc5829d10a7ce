//! The command line. Every command but `serve` is a client of the data folder's one server.

mod client;
mod commands;
mod exec;
mod follow;
mod launch;
mod logging;
mod terminal;

use std::{io, process::ExitCode};

use anstream::eprintln;
use clap::Parser;

use crate::{
    commands::Command,
    terminal::{BAD, safe},
};

const AFTER_HELP: &str = "With no command, tapfirst prints a sign-in link and opens its web app.
New here? `tapfirst demo` shows the whole story, with no key or network.";

/// Lets AI agents use a browser, a shell and apps for you, and holds every change until you say yes.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

fn main() -> ExitCode {
    tapfirst_computer::enter_if_inside();
    tapfirst_computer::mind_if_asked();
    tapfirst_pdf::read_if_asked();
    let command = Arguments::parse().command.unwrap_or_default();
    logging::start();
    match command.execute() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{BAD}error:{BAD:#} {}", safe(&in_words(&error)));
            ExitCode::FAILURE
        }
    }
}

/// With the system's own reason, such as a missing file, unless the message has it already.
fn in_words(error: &anyhow::Error) -> String {
    let message = error.to_string();
    match error.downcast_ref::<io::Error>().map(ToString::to_string) {
        Some(reason) if !message.contains(&reason) => format!("{message} ({reason})"),
        _ => message,
    }
}
