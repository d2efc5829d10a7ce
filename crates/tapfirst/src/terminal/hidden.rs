//! Passwords and keys, from prompts that do not show them or from standard input.

use std::io::{self, IsTerminal, Read};

use anstream::eprint;
use anyhow::{Context, Result, ensure};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

/// More than the server takes, so that it is the one to state the limit.
const MOST_INPUT: u64 = 16 << 10;

/// One line for each question.
pub fn entered<const N: usize>(questions: [&str; N]) -> Result<[String; N]> {
    let lines = if io::stdin().is_terminal() { typed(&questions)? } else { piped()? };
    let problem = match lines.len() {
        1 => "standard input has one line; give two lines",
        _ if N == 1 => "standard input has several lines; give one",
        _ => "standard input has several lines; give two lines",
    };
    lines.try_into().ok().with_context(|| format!("{problem}: {}", questions.join(", then ")))
}

/// The echo is off before the first question appears, so that not even a quick paste is seen.
fn typed(questions: &[&str]) -> Result<Vec<String>> {
    let usual = tcgetattr(io::stdin())?;
    let mut hidden = usual.clone();
    hidden.local_modes = (usual.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(io::stdin(), OptionalActions::Now, &hidden)?;
    let ask = |question| {
        eprint!("{question} (hidden): ");
        io::stdin().lines().next().and_then(Result::ok).context("no text was entered; nothing is saved")
    };
    let lines = questions.iter().map(ask).collect();
    // Flushing keeps the rest of a longer paste from the shell.
    tcsetattr(io::stdin(), OptionalActions::Flush, &usual)?;
    lines
}

fn piped() -> Result<Vec<String>> {
    let input = io::read_to_string(io::stdin().take(MOST_INPUT))
        .context("standard input is not UTF-8 text; save the file as UTF-8, or type it in a terminal")?;
    // Windows editors start a file with this mark.
    let input = input.trim_start_matches('\u{feff}').trim_matches(['\r', '\n']);
    ensure!(!input.is_empty(), "standard input is empty; pipe it in, or run this in a terminal");
    Ok(input.lines().map(Into::into).collect())
}
