//! Web addresses with `user:password@` in them.

use std::{borrow::Cow, ops::Range};

use url::Url;

use crate::MASKED;

/// Where one stands in a text: its scheme, login and host, and its password.
struct Place {
    whole: Range<usize>,
    password: Range<usize>,
}

fn places(text: &str) -> impl Iterator<Item = Place> {
    memchr::memmem::find_iter(text.as_bytes(), "://").filter_map(|at| {
        let scheme = ["https", "http"].into_iter().find_map(|scheme| {
            let start = at.checked_sub(scheme.len())?;
            text.get(start..at)?.eq_ignore_ascii_case(scheme).then_some(start)
        })?;
        let start = at + "://".len();
        let ends = |c: char| c.is_whitespace() || "/\\?#\"<>".contains(c);
        let authority = text.get(start..)?.split(ends).next()?;
        let (login, host) = authority.rsplit_once('@')?;
        let (user, password) = login.split_once(':').filter(|(_, password)| !password.is_empty())?;
        let host = host.trim_end_matches(|c: char| !c.is_alphanumeric() && c != ']');
        let (from, to) = (start + user.len() + 1, start + user.len() + 1 + password.len());
        Some(Place { whole: scheme..to + 1 + host.len(), password: from..to })
    })
}

/// Each address in the text that has a password, as far as its host.
pub fn addresses_with_logins(text: &str) -> impl Iterator<Item = Url> {
    places(text).filter_map(|place| Url::parse(text.get(place.whole)?).ok())
}

/// Masks their passwords. This goes by form alone, so it is not for a command, which must be shown as it runs.
pub fn mask_logins(text: &str) -> Cow<'_, str> {
    let (mut masked, mut done) = (String::new(), 0);
    for Place { password, .. } in places(text) {
        masked.extend(text.get(done..password.start).into_iter().chain([MASKED]));
        done = password.end;
    }
    if done == 0 { text.into() } else { (masked + text.get(done..).unwrap_or_default()).into() }
}
