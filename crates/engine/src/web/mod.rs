//! Everything that an agent's browser and commands send, on its way from the proxy to the gate.

mod browsers;
mod browsing;
mod carrying;
mod change;
mod from_sandbox;
mod quick_check;
mod recorder;
mod request;
mod sender;
mod shops;
mod signing_in;
mod sites;
mod socket;

pub(crate) use browsers::{Browsers, Screen, picture_of};
pub(crate) use browsing::Browsing;
pub(crate) use request::receive_from_command;
pub(crate) use shops::Shops;
pub(crate) use sites::{ITSELF, OwnAddresses};
