#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing)]

mod apps;
mod background;
mod bodies;
mod card_numbers;
mod cards;
mod case;
mod field_cases;
mod links;
mod properties;
mod purchases;
mod receipts;
mod recorded;
mod reveal;
mod sockets;
mod tokens;
mod tools;
mod writes;
