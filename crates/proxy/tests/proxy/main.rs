//! The proxy between real clients and real servers on loopback, judged by what the server received.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

mod addresses;
mod chromium;
mod credentials;
mod exceptions;
mod hello;
mod holding;
mod likeness;
mod network;
mod once;
mod rig;
mod server;
mod sockets;
mod tls;
