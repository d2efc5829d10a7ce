//! `tapfirst connect`.

use anstream::println;
use anyhow::{Result, bail};
use tapfirst_gate::AgentName;
use tapfirst_server::api::{McpClient, Purpose};

use crate::{
    client::{Client, escaped},
    terminal::{BOLD, DIM},
};

#[derive(clap::Args)]
pub struct Connect {
    /// claude-code, codex, cursor or vscode; all of them unless given
    client: Option<String>,
    /// The agent whose rules and browser profile the client gets
    #[arg(long, default_value_t)]
    agent: AgentName,
}

impl Connect {
    pub async fn run(self) -> Result<()> {
        let path = format!("/api/mcp-clients?agent={}", escaped(&self.agent));
        let mut clients: Vec<McpClient> = Client::new().await?.get(&path).await?;
        let known: Vec<_> = clients.iter().map(|client| client.id.clone()).collect();
        clients.retain(|client| self.client.as_ref().is_none_or(|id| id.eq_ignore_ascii_case(&client.id)));
        if clients.is_empty() {
            bail!(
                "there is a configuration for {}; any other client can run `tapfirst mcp`",
                known.join(", ")
            );
        }
        for client in clients {
            println!("{BOLD}{}{BOLD:#}", client.name);
            for snippet in client.snippets {
                let why = match snippet.purpose {
                    Purpose::Connect => "To give it tapfirst's tools",
                    Purpose::Deny => "To keep its shell from answering cards",
                };
                let how = snippet.place.map_or("run".into(), |file| format!("add to {file}"));
                println!("{DIM}{why}, {how}:{DIM:#}\n\n{}\n", textwrap::indent(&snippet.text, "  "));
            }
        }
        Ok(())
    }
}
