//! The sandbox itself is tested through the real program, in tests/ at the top of the repository.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

mod files;
mod packages;
mod survey;
