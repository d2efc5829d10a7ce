//! The two calls that no library offers safely. This is the project's only unsafe code.
#![allow(unsafe_code)]

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command},
};

use rustix::thread::{UnshareFlags, unshare_unsafe};

/// Gives this process a copy of its mount table to change.
pub(super) fn copy_mounts() -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table can break a guarantee of Rust's.
    Ok(unsafe { unshare_unsafe(UnshareFlags::NEWNS) }?)
}

/// Runs `confine` in the new process, before the program. If it fails, the program does not run.
pub(super) fn spawn_after(
    confine: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
    mut command: Command,
) -> io::Result<Child> {
    // SAFETY: the sandbox's first process has one thread, so no lock is held across the fork.
    unsafe { command.pre_exec(confine) }.spawn()
}
