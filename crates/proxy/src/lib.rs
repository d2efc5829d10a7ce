//! The only way out for pages and commands: holds each request and releases it at most once.
//!
//! The proxy decides nothing. It hands over every request, whole, as a [`Held`], and nothing leaves the
//! machine, not even a name lookup, until one of that value's methods is called.

mod address;
mod authority;
mod body;
mod certificate;
mod credential;
mod errand;
mod error;
mod exceptions;
mod headers;
mod held;
mod intake;
mod listener;
mod reply;
mod socket;
mod tasks;
mod upstream;

pub use address::is_private;
pub use authority::Authority;
pub use body::{BODY_LIMIT, Body};
pub use certificate::{Claims, Fingerprint, FingerprintError};
pub use credential::Credential;
pub use errand::{Errand, Leave, Presented, presented_at};
pub use error::ProxyError;
pub use exceptions::{Exceptions, endpoint_of};
pub use held::{Held, Outcome};
pub use listener::{Config, Proxy};
pub use reply::Refuse;
pub use socket::{HeldMessage, MESSAGE_LIMIT, Socket};
pub use upstream::MayFetch;
