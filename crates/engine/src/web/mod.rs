//! Everything that an agent's browser and commands send, on its way from the proxy to the door.

mod browsers;
mod browsing;
mod carrying;
mod checkouts;
mod envelope;
mod http_sign_ins;
mod memories;
mod own_code;
mod parking;
mod press;
mod quick_check;
mod receipt;
mod recorder;
mod request;
mod sender;
mod shops;
mod sign_ins;
mod signing_in;
mod sites;
mod socket;
mod trackers;
mod traffic;
mod visits;
mod write;

pub(crate) use browsers::{Browsers, picture_of};
pub(crate) use browsing::Browsing;
pub(crate) use http_sign_ins::HttpSignIns;
pub(crate) use request::receive_from_command;
pub(crate) use shops::Shops;
pub use sign_ins::SignIn;
pub(crate) use sites::{ITSELF, OwnAddresses, clear_for_app, opening};
pub use trackers::TrackerList;
pub(crate) use trackers::Trackers;
pub(crate) use write::Released;
