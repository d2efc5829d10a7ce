//! One server for each data folder: starting it, and ending it.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Stdio},
};

use rustix::process::Signal;

use crate::{
    harness::{Installation, Running, eventually},
    world::GuestBook,
};

/// The command lines of the live processes that have this folder in their environment or arguments.
fn processes_of(installation: &Installation) -> Vec<String> {
    let read = |process: &Path, name| {
        String::from_utf8_lossy(&fs::read(process.join(name)).unwrap_or_default()).into_owned()
    };
    let processes = fs::read_dir("/proc").unwrap().filter_map(|entry| Some(entry.ok()?.path()));
    let home = installation.home.to_str().unwrap();
    let own =
        processes.filter(|process| (read(process, "environ") + &read(process, "cmdline")).contains(home));
    own.map(|process| read(&process, "cmdline")).collect()
}

#[test]
fn a_fresh_folder_needs_no_set_up_and_is_private() {
    let tapfirst = Installation::new();
    assert_eq!(tapfirst.list(&["agent", "list"])[0]["name"], "default");
    assert!(tapfirst.list(&["cards"]).is_empty());
    assert_eq!(fs::metadata(&tapfirst.home).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn commands_that_start_together_share_one_server() {
    let tapfirst = Installation::new();
    let sites: Vec<_> = (0..8).map(|number| format!("site{number}.example")).collect();
    let add = |site: &String| tapfirst.spawn(&["rule", "add", "deny", "--kind", "send", "--site", site]);
    for command in sites.iter().map(add).collect::<Vec<_>>() {
        command.finish().ok();
    }
    assert_eq!(tapfirst.list(&["rule", "list"]).len(), 8);
    eventually("the other servers to end", || (processes_of(&tapfirst).len() == 1).then_some(()));
}

#[test]
fn installations_run_side_by_side_and_keep_their_ports() {
    let (first, second) = (Installation::new(), Installation::new());
    first.run(&["rule", "add", "deny", "--kind", "purchase"]).ok();
    assert!(second.list(&["rule", "list"]).is_empty());
    let url = second.link().0;
    assert_ne!(first.link().0, url);

    second.run(&["quit"]).ok();
    let port = url.rsplit_once(':').unwrap().1;
    assert_eq!(fs::read_to_string(second.home.join("port")).unwrap(), port);
    assert_eq!(first.list(&["rule", "list"]).len(), 1);
}

#[test]
fn a_folder_with_a_long_path_works() {
    let mut tapfirst = Installation::new();
    tapfirst.home.push("a long name ".repeat(15));
    assert!(tapfirst.list(&["tasks"]).is_empty());
}

#[test]
fn a_folder_that_cannot_be_used_says_so() {
    let tapfirst = Installation::new();
    fs::write(&tapfirst.home, "a file").unwrap();
    tapfirst.run(&["tasks"]).refused("set TAPFIRST_HOME");
}

#[test]
fn a_damaged_database_is_reported_by_the_command_that_needed_it() {
    let tapfirst = Installation::new();
    fs::create_dir(&tapfirst.home).unwrap();
    fs::write(tapfirst.home.join("tapfirst.db"), "not a database, by any stretch").unwrap();
    tapfirst.run(&["tasks"]).refused("database");
}

#[test]
fn the_server_holds_none_of_its_callers_pipes() {
    let tapfirst = Installation::new();
    let plain = tapfirst.command(&[]);
    let mut shell = Command::new("sh");
    shell
        .args(["-c", "exec \"$0\" tasks 7>&1"])
        .arg(plain.get_program())
        .env("TAPFIRST_HOME", &tapfirst.home);
    assert!(Running::piped(shell).finish().ok().contains("No tasks yet"));
}

#[test]
fn a_closed_output_is_no_crash() {
    let tapfirst = Installation::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = tapfirst.command(&["connect"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn quit_returns_when_server_and_browser_are_gone() {
    let (tapfirst, book) = (Installation::new(), GuestBook::new());
    let model = book.signer("Hello");
    let run = tapfirst.spawn(&model.run(&book.goal()));
    let card = tapfirst.wait_for_card();
    assert!(processes_of(&tapfirst).iter().any(|process| process.contains("--user-data-dir")));

    tapfirst.run(&["quit"]).ok();
    let left: Vec<_> =
        processes_of(&tapfirst).into_iter().filter(|process| !process.contains("\0run\0")).collect();
    assert!(left.iter().all(String::is_empty), "{left:?}");
    run.finish().refused("shut down");
    assert!(tapfirst.run(&["quit"]).ok().contains("not running"));
    tapfirst.run(&["answer", card["id"].as_str().unwrap(), "deny"]).refused("no longer waiting");
    assert!(book.received().is_empty());
}

#[test]
fn a_killed_server_is_replaced_and_a_second_one_is_refused() {
    let tapfirst = Installation::new();
    let server = tapfirst.spawn(&["serve", "--listen", "127.0.0.1:0"]);
    server.wait_for("tapfirst is at http://127.0.0.1:");
    tapfirst.run(&["serve"]).refused("already running");
    tapfirst.run(&["rule", "add", "deny", "--kind", "delete"]).ok();
    server.signal(Signal::KILL);
    server.finish();
    assert_eq!(tapfirst.list(&["rule", "list"]).len(), 1);
}

#[test]
fn a_server_ends_on_a_signal_and_when_its_folder_is_deleted() {
    let tapfirst = Installation::new();
    let server = tapfirst.spawn(&["serve"]);
    server.wait_for("tapfirst is at");
    server.signal(Signal::TERM);
    server.finish().ok();

    let server = tapfirst.spawn(&["serve"]);
    server.wait_for("tapfirst is at");
    tapfirst.run(&["tasks"]).ok();
    fs::remove_dir_all(&tapfirst.home).unwrap();
    server.finish().ok();
}
