//! What can go wrong, in words that an agent or the owner can act on.

use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum BrowserError {
    #[error(
        "Chromium was not found. Install it (on Debian: `sudo apt install chromium`) or Google Chrome \
         (on Ubuntu, whose Chromium is a snap), or set TAPFIRST_CHROMIUM to its path."
    )]
    NotInstalled,
    #[error("TAPFIRST_CHROMIUM is {0:?}, which is not a program. Set it to Chromium's path, or unset it.")]
    NotAProgram(PathBuf),
    #[error("Chromium did not start: {0}. {remedy}", remedy = launch_remedy(.0))]
    Launch(String),
    #[error("Chromium opened no window ({0}). Check that it starts by hand, on the same display.")]
    NoWindow(String),
    #[error("Another Chromium is using the profile {0:?}. End it, then try again.")]
    ProfileInUse(PathBuf),
    #[error("Cannot use {path:?}: {source}")]
    File { path: PathBuf, source: io::Error },
    #[error("The browser crashed, hung or was closed. Open the page again with browser_navigate.")]
    Exited,
    #[error("The page crashed. Open it again with browser_navigate.")]
    Crashed,
    #[error("The page is not responding. Try again, or open it anew with browser_navigate.")]
    Unresponsive,
    #[error("No page is open. Open one with browser_navigate.")]
    NoTab,
    #[error("There is no tab {0}. List the tabs with browser_tabs.")]
    NoSuchTab(usize),
    #[error("A task can have {0} tabs. Close one with browser_tabs first.")]
    TooManyTabs(usize),
    #[error("Only http and https addresses can be opened, not {0}: addresses.")]
    Scheme(String),
    #[error("Could not open {url}: {reason}")]
    Unreachable { url: String, reason: String },
    #[error("There is no earlier page in this tab.")]
    NoHistory,
    #[error("The page is still loading. Wait with browser_wait_for, or open another page.")]
    Loading,
    #[error("This page is waiting for the owner's answer to a card. Use wait_for_approval, or another tab.")]
    Held,
    #[error("The owner has taken over the browser. Wait until they hand it back.")]
    TakenOver,
    #[error(
        "Not done: that is part of a challenge for people. Wait for the owner with ask_owner and take_over."
    )]
    Challenge,
    #[error("The screen has been handed back. Take over again.")]
    HandedBack,
    #[error("The page is no longer asking that.")]
    NotAsked,
    #[error(
        "This page is the answer to a form, and reloading it sends the form again. Confirm that with `resend`."
    )]
    WouldResend,
    #[error("The page shows a dialog. Answer it with browser_handle_dialog first.")]
    DialogOpen,
    #[error("The page shows no dialog.")]
    NoDialog,
    #[error(
        "The browser shows no such password prompt now. For a password field of the page, give its target."
    )]
    NoPrompt,
    #[error("No file chooser is open. Click the page's file field or upload button first.")]
    NoChooser,
    #[error("The page changed meanwhile. Take a new snapshot and try again.")]
    PageChanged,
    #[error("{0:?} is not a reference to an element on this page, or no longer. Take a new snapshot.")]
    Stale(String),
    #[error("Nothing was done: {target} is covered by {cover}. Deal with that first.")]
    Covered { target: String, cover: String },
    #[error("Cannot use {target}: {why}.")]
    Unfit { target: String, why: String },
    #[error("{source} The first {filled} of the fields were filled.")]
    PartlyFilled { filled: usize, source: Box<BrowserError> },
    #[error("{0:?} is not a key. Use a character or a name such as Enter, ArrowDown or Control+a.")]
    UnknownKey(String),
    #[error("There is no part {part}: the outline has parts 1 to {parts}.")]
    NoSuchPart { part: usize, parts: usize },
    #[error("The text {text:?} {problem} after {seconds} seconds. Take a snapshot to see the page.")]
    WaitedInVain { text: String, problem: &'static str, seconds: f64 },
    #[error("That regular expression cannot be used: {0}. Give a simpler one.")]
    Pattern(String),
    #[error("The page was not printed: {0}. Take a screenshot instead.")]
    NotPrinted(&'static str),
    #[error("It was not saved: {0}.")]
    NoRoom(String),
    #[error("{0}")]
    OutOfRange(&'static str),
    #[error("Chromium refused {method}: {message}")]
    Protocol { method: &'static str, message: String },
}

pub(crate) type Result<T, E = BrowserError> = std::result::Result<T, E>;

impl BrowserError {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File { path: path.into(), source }
    }
}

/// The likeliest fix, from Chromium's last words.
fn launch_remedy(cause: &str) -> &'static str {
    if cause.contains("sandbox") {
        "Its own sandbox needs user namespaces. Apply the fix that `tapfirst doctor` gives for the sandbox, or on \
         Debian: `sudo apt install chromium-sandbox`."
    } else {
        "Check that it starts by hand. A snap, as on Ubuntu, cannot be used: install Google Chrome, or set \
         TAPFIRST_CHROMIUM to another build."
    }
}
