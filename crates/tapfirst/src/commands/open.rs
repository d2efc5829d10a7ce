//! `tapfirst`, with no command.

use std::env;

use anstream::println;
use anyhow::Result;
use tapfirst_gate::TaskId;
use tapfirst_server::api::{Link, NewLink, Status};

use crate::{
    client::Client,
    terminal::{BOLD, DIM},
};

pub async fn run() -> Result<()> {
    let client = Client::new().await?;
    let status: Status = client.get("/api/status").await?;
    println!("tapfirst is running at {}", status.url);
    let link = link(&client, None).await?;
    println!("\nSign in with this link. It works once, for ten minutes:\n\n  {BOLD}{}{BOLD:#}\n", link.url);
    if has_desktop() {
        in_browser(&link);
    }
    if !status.has_model {
        println!("{DIM}New here? `tapfirst demo` shows the whole story, with no key or network.{DIM:#}");
    }
    println!("{DIM}It keeps running in the background until `tapfirst quit`.{DIM:#}");
    Ok(())
}

pub async fn link(client: &Client, task: Option<TaskId>) -> Result<Link> {
    client.post("/api/links", &NewLink { task }).await
}

pub fn has_desktop() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// The link has been printed, so a desktop that cannot open it is no failure.
pub fn in_browser(link: &Link) {
    if let Err(error) = open::that_detached(&link.url) {
        tracing::info!("cannot open a browser: {}", error.kind());
    }
}
