//! The engine's tools as an MCP server, for `tapfirst mcp` and over HTTP.

mod http;
mod relay;
mod tools;

pub(crate) use http::{Doors, over_http};
pub use relay::RELAY_PROTOCOL;
pub(crate) use relay::relay_route;
