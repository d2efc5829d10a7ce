//! Real Chromium against a loopback server that stands where the proxy would, and forwards nothing.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

mod claims;
mod downloads;
mod holds;
mod input;
mod labels;
mod lifetime;
mod outlines;
mod owner;
mod rig;
mod settling;
mod tabs;
