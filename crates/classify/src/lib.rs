//! What a request is: a read, a preparation, noise or a change.

mod class;
mod page;
mod request;

pub use class::{Change, Class, DiffLine, Doubt, Field, File, Verb};
pub use page::{Control, Frame, Gesture, Motion, Page, PageField, Resource};
pub use request::{Body, Context, Message, Request};
