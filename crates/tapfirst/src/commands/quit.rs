//! `tapfirst quit`.

use anstream::println;
use anyhow::{Context, Result};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use tokio::net::unix::pipe;

use crate::{client::Client, launch};

pub async fn run() -> Result<()> {
    let home = launch::home()?;
    let Some(connection) = home.connect().await? else {
        home.until_ended().await?;
        println!("tapfirst is not running.");
        return Ok(());
    };
    let pid = connection.peer_cred()?.pid().and_then(Pid::from_raw);
    let pid = pid.context("the server runs in another container; run `tapfirst quit` there")?;
    drop(connection);
    // A process descriptor becomes readable, as a pipe does, when the process has ended.
    let process = pipe::Receiver::from_owned_fd_unchecked(pidfd_open(pid, PidfdFlags::empty())?)?;
    // This fails only if the server is ending already.
    Client::of_running(home).post::<()>("/api/quit", &()).await.ok();
    process.readable().await?;
    println!("tapfirst has quit.");
    Ok(())
}
