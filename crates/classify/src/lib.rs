//! What a request is: a read, a preparation, noise, something to park or a change.
//!
//! Pure functions over facts, with no knowledge of any site. `content` reads what is sent, `evidence` finds what
//! that, the address and the button say, `judge` holds the rules, and `card` describes a change for its owner.

mod card;
mod card_number;
mod class;
mod content;
mod evidence;
mod judge;
mod memory;
pub mod obstacle;
mod page;
mod price;
mod purchase;
pub mod receipt;
mod recording;
mod request;
mod reveal;
mod shipment;
mod title;
mod tokens;
mod tool;
mod words;

pub use card::bounded;
pub use card_number::{mask_card_numbers, types_card_number};
pub use class::{Change, DiffLine, Doubt, Excuse, Field, File, Footing, Preparation, Reading, Stage};
pub use content::{MAX_BODY, MAX_DEPTH, MAX_FIELDS, mutations_in, unpacked, uploads_in};
pub use evidence::has_token;
pub use judge::{classify, classify_message, confirms, is_search_box, may_queue, may_send, typed_line};
pub use memory::{Resemblance, SiteMemory};
pub use page::{Control, Frame, Gesture, Motion, Page, PageField, Resource};
pub use purchase::names_bank_check;
pub use recording::{Payload, Recording, Sent};
pub use request::{Body, Context, Message, Request};
pub use reveal::{looks_alike, reveal};
pub use shipment::{Commit, FileEffect, RefChange, RefEffect, Shipment, ShippedFile, Unknown};
pub use title::Verb;
pub use tokens::{hide_tokens, hide_tokens_in_address};
pub use tool::{Nature, ToolCall, classify_call, names_address, names_file, names_key};
