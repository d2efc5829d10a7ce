//! `tapfirst mcp`: a relay of bytes. The MCP server itself runs inside the tapfirst server.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Write},
    net::Shutdown,
    os::fd::AsFd,
    sync::mpsc,
    thread,
};

use anyhow::{Result, bail};
use tapfirst_gate::AgentName;
use tapfirst_server::RELAY_PROTOCOL;

use crate::client::{Client, SERVER_ENDED, escaped};

#[derive(clap::Args)]
pub struct Mcp {
    /// The agent whose rules and browser profile the client gets
    #[arg(long, default_value_t)]
    agent: AgentName,
}

impl Mcp {
    pub async fn run(self) -> Result<()> {
        let path = format!("/relay/{}", escaped(&self.agent));
        let from_server = Client::new().await?.upgrade(&path, RELAY_PROTOCOL).await?.into_std()?;
        from_server.set_nonblocking(false)?;
        let to_server = from_server.try_clone()?;
        let unbuffered_output = File::from(io::stdout().as_fd().try_clone_to_owned()?);

        let (input_ended, has_input_ended) = mpsc::channel();
        thread::spawn(move || {
            if pass_on(io::stdin().lock(), &to_server).is_ok() {
                input_ended.send(()).ok();
            }
            to_server.shutdown(Shutdown::Write)
        });
        let client_left =
            pass_on(&from_server, unbuffered_output).is_err() || has_input_ended.try_recv().is_ok();
        if !client_left {
            bail!(SERVER_ENDED);
        }
        Ok(())
    }
}

/// Until the source ends or fails; an error is the destination's. Not `io::copy`, whose `splice` holds a
/// pipe's lock while it waits, and so blocks the client's own calls on that pipe.
fn pass_on(mut source: impl Read, mut destination: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match source.read(&mut buffer).map(|length| buffer.get(..length)) {
            Ok(Some(bytes)) if !bytes.is_empty() => destination.write_all(bytes)?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            _ => return Ok(()),
        }
    }
}
