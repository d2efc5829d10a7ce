//! Keeps passwords and keys out of sight, and away from sites that they are not for.
//!
//! An installation has one [`Mask`]. The store tells it what is sealed and the browser what is typed, and
//! everything that is stored, shown or sent passes through it.

mod addresses;
mod escapes;
mod export;
mod finder;
mod mask;
mod seed;
mod sieve;
mod spellings;

pub use addresses::{addresses_with_logins, mask_logins};
pub use export::{BadExport, Exported, ExportedLogin, LARGEST_EXPORT, read_export};
pub use mask::{Bound, Carried, MASKED, Mask, SHORTEST, SHORTEST_KEY, Source};
pub use seed::{BadSeed, Seed};
pub use sieve::Sieve;
