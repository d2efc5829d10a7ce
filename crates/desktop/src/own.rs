//! Recognising tapfirst itself: the web app, a terminal that runs it, and its commands being typed.

use std::{
    collections::{HashMap, HashSet},
    fs,
};

const NAME: &str = "tapfirst";
const MULTIPLEXERS: &[&str] = &["tmux", "screen", "zellij"];
/// The commands that answer cards or widen what agents may do. Most have a plural too.
const OWNERS_COMMANDS: &str = "agent answer app backup demo device exec folder key lift open price restore resume \
                               revert routine rule run say secret serve service setting sign-in token undo";

/// The web app's title is `tapfirst` or `Page – tapfirst`, to which a browser adds its own name.
pub(crate) fn is_own_title(title: &str) -> bool {
    // The dash arrives in many encodings, so anything but an ordinary word counts as one.
    let before = [""].into_iter().chain(title.split_whitespace());
    let is_word = |text: &str| text.ends_with(|c: char| c.is_ascii_alphabetic());
    before.zip(title.split_whitespace()).any(|(before, word)| word == NAME && !is_word(before))
}

/// Whether a shell would take the text for one of the owner's own commands.
pub fn calls_tapfirst(text: &str) -> bool {
    text.replace(['\'', '"', '\\'], "").split(['\n', ';', '&', '|', '(', ')', '`']).any(|command| {
        let words: Vec<_> = command.split_whitespace().filter_map(|word| word.rsplit('/').next()).collect();
        let is_owners = |verb: &str| OWNERS_COMMANDS.split(' ').any(|own| own == verb.trim_end_matches('s'));
        words == [NAME] || words.windows(2).any(|pair| matches!(pair, [NAME, verb] if is_owners(verb)))
    })
}

struct Process {
    name: String,
    parent: u32,
    has_terminal: bool,
}

/// The processes in whose windows tapfirst may be running.
pub(crate) fn terminals() -> HashSet<u32> {
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
    let all: HashMap<u32, Process> = ids.filter_map(|id| Some((id, process(id)?))).collect();
    // The first ancestor that has no terminal is the one that draws it.
    let around = |is_wanted: &dyn Fn(&Process) -> bool| -> HashSet<u32> {
        let parent = |id: &u32| all.get(id).filter(|it| it.has_terminal).map(|it| it.parent);
        let wanted = all.iter().filter(|(_, it)| it.has_terminal && is_wanted(it));
        wanted.flat_map(|(id, _)| std::iter::successors(Some(*id), parent).take(all.len())).collect()
    };
    let own_name = process(std::process::id()).map(|own| own.name);
    let mut terminals = around(&|it| it.name == NAME || Some(&it.name) == own_name.as_ref());
    let multiplexes = |it: &Process| MULTIPLEXERS.iter().any(|name| it.name.starts_with(name));
    if terminals.iter().filter_map(|id| all.get(id)).any(multiplexes) {
        terminals.extend(around(&multiplexes));
    }
    terminals
}

fn process(id: u32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, figures) = stat.split_once('(')?.1.rsplit_once(')')?;
    let mut figures = figures.split_whitespace();
    let parent = figures.nth(1)?.parse().ok()?;
    Some(Process { name: name.into(), parent, has_terminal: figures.nth(2)? != "0" })
}
