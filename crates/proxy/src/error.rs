//! What can go wrong between the browser and a site. No message holds a path, a header or a body.

use std::error::Error;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProxyError {
    #[error("the proxy cannot start: {0}")]
    Start(String),
    #[error("the proxy cannot make a certificate: {0}")]
    Authority(String),
    #[error("{host} is unreachable: its name was not found. Check the spelling and the network")]
    NoSuchHost { host: String },
    #[error("{host} is unreachable: {cause}. Check the address and the network, or try later")]
    Unreachable { host: String, cause: String },
    #[error(
        "{host} has an invalid certificate: {cause}. Nothing was sent. If this is the owner's own server, they \
         can check its certificate and trust it in tapfirst's settings"
    )]
    Certificate { host: String, cause: String },
    #[error("no secure connection to {host} could be made: {cause}. Check whether it speaks https")]
    Handshake { host: String, cause: String },
    #[error("the network's proxy did not connect to {host}: {cause}. Check HTTPS_PROXY and HTTP_PROXY")]
    UpstreamProxy { host: String, cause: String },
    #[error("{host} gave no readable answer ({cause}), but may have acted. Look before trying again")]
    Dropped { host: String, cause: String },
    #[error("{host} did not answer in time, but may have acted. Look before trying again")]
    TimedOut { host: String },
    #[error("{host} answered with status {status}, but may have acted. Look before trying again")]
    Inconclusive { host: String, status: u16 },
    #[error("{host} answered with more than the {} kB that are read of it", .most_bytes >> 10)]
    TooLarge { host: String, most_bytes: usize },
    #[error("{host} did not accept the WebSocket (status {status})")]
    SocketRefused { host: String, status: u16 },
    #[error("the WebSocket has closed; reload the page to open another")]
    SocketClosed,
    #[error("the browser gave up on the request")]
    Abandoned,
    #[error("the browser's way out has been closed")]
    Closed,
    #[error("the permission was given for something else, so nothing was sent")]
    NotPermitted,
    #[error("a WebSocket handshake can only be opened as a socket, and nothing else can")]
    WrongKind,
    #[error("a key is one line of text; check what was pasted")]
    UnfitKey,
    #[error(
        "nothing was sent to {host}: a key goes only by HTTPS or to this machine, and not on a WebSocket"
    )]
    Exposed { host: String },
    #[error("{host} answered, but compressed its answer unasked. That could hide the key, so it is withheld")]
    Unmaskable { host: String },
}

/// The error and its sources, outermost first.
pub(crate) fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// The innermost error's words: the outer ones only name the layers of a library.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    chain(error).last().unwrap_or(error).to_string()
}
