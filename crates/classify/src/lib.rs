//! What a request is: a read, a preparation, noise or a change.

mod card_number;
mod class;
mod first;
mod page;
mod request;
mod reveal;

pub use card_number::{mask_card_numbers, types_card_number};
pub use class::{Change, Class, DiffLine, Doubt, Field, File, Verb};
pub use first::{classify, classify_message, typed_line};
pub use page::{Control, Frame, Gesture, Motion, Page, PageField, Resource};
pub use request::{Body, Context, Message, Request};
pub use reveal::{looks_alike, reveal};
