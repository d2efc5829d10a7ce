//! Everything that an agent's browser sends, on its way from the proxy to the gate.

mod browsers;
mod browsing;
mod carrying;
mod change;
mod quick_check;
mod request;
mod sender;
mod shops;
mod signing_in;
mod sites;
mod socket;

pub(crate) use browsers::{Browsers, Screen, picture_of};
pub(crate) use browsing::Browsing;
pub(crate) use shops::Shops;
pub(crate) use sites::OwnAddresses;
