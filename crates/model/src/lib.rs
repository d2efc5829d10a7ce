//! Model providers and the conversation with them.
//!
//! A model only proposes: this crate turns a [`Conversation`] into a request and the streamed answer into a
//! [`Reply`], and performs nothing.

mod chat_frames;
mod choice;
mod conversation;
mod endpoint;
mod error;
mod meter;
mod model;
mod reply;
mod request;
mod shrink;
mod stream;
mod untrusted;

pub use choice::{ModelChoice, Provider};
pub use conversation::{Conversation, Picture, ToolResult};
pub use error::ModelError;
pub use meter::{Meter, Settle};
pub use model::Model;
pub use reply::{Progress, Reply, ToolCall, Usage};
pub use request::ToolSpec;
