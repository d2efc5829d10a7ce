//! The real binary, from outside: as a script, in a terminal, and over HTTP.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

mod commands;
mod harness;
mod http;
mod mcp;
mod processes;
mod push;
mod run;
mod screen;
mod scripts;
mod secrets;
mod sign_in;
mod world;
