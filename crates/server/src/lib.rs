//! The one process that owns a data folder: its HTTP API, its MCP server and the embedded web app.
//!
//! A request from the network passes `guard` (Host and Origin), then `caller` (who is it, and may they
//! widen what agents do), then a route in `api`. The command line reaches the same routes by a Unix socket.

pub mod api;
mod backup;
mod caller;
mod connections;
mod error;
pub mod exec;
mod guard;
mod home;
mod installation;
mod listen;
mod mcp;
mod push;
mod server;
mod web_app;

pub use backup::{BackupError, restore};
pub use caller::{ALLOW_SCRIPTS, Scripts};
pub use error::{Problem, StartError};
pub use home::{Home, SOCKET_HOST};
pub use listen::{Listen, Tls};
pub use mcp::RELAY_PROTOCOL;
pub use server::Server;
