//! Finds web addresses, mail addresses and account numbers in text.

use linkify::{LinkFinder, LinkKind};
use tapfirst_gate::Site;
use url::Url;

const MOST_NESTED: usize = 100;
/// Endings of file names that are also top-level domains.
const FILE_ENDINGS: [&str; 12] = ["cc", "java", "md", "ml", "mov", "pm", "ps", "py", "rs", "sh", "tf", "zip"];
/// More than a date has.
const FEWEST_ACCOUNT_DIGITS: usize = 9;
const LONGEST_MAIL_ADDRESS: usize = 254;

/// The sites that the owner's text names. The domain of a mail address is not one, and nor is `README.md`.
pub(crate) fn sites_named_in(text: &str) -> Vec<Site> {
    let lower = text.to_lowercase();
    let is_file = |url: &Url| {
        let host = url.host_str().unwrap_or_default();
        host.rsplit('.').next().is_some_and(|ending| FILE_ENDINGS.contains(&ending))
            && !host.starts_with("www.")
            && !lower.contains(&format!("://{host}"))
    };
    // An address inside another, such as a redirect's, is that site's word and not the owner's.
    let outermost = text
        .split_whitespace()
        .flat_map(|word| word.split([',', ';']))
        .filter_map(|word| addresses_in(word).min_by_key(|url| std::cmp::Reverse(url.as_str().len())));
    outermost.filter(|url| !is_file(url)).filter_map(|url| Site::of(&url)).collect()
}

/// Web addresses as people write them: with or without a scheme.
pub(super) fn addresses_in(text: &str) -> impl Iterator<Item = Url> {
    tokens_of(text).flat_map(|token| {
        let starts = token.match_indices("http://").chain(token.match_indices("https://"));
        let full: Vec<Url> =
            starts.take(MOST_NESTED).filter_map(|(at, _)| Url::parse(token.get(at..)?).ok()).collect();
        let bare = bare_address(token).filter(|_| full.is_empty());
        full.into_iter().chain(bare)
    })
}

fn bare_address(token: &str) -> Option<Url> {
    let authority = token.split('/').next()?;
    let url = Url::parse(&format!("http://{token}")).ok().filter(|_| !authority.contains('@'))?;
    let plausible = match url.host()? {
        url::Host::Domain(name) => {
            name == "localhost" || name.rsplit_once('.').is_some_and(|(_, end)| end.len() > 1)
        }
        // The parser also takes "39.95" for an address.
        url::Host::Ipv4(_) => authority.matches('.').count() == 3,
        url::Host::Ipv6(_) => true,
    };
    plausible.then_some(url)
}

pub(super) fn mail_addresses(text: &str) -> impl Iterator<Item = &str> {
    LinkFinder::new().kinds(&[LinkKind::Email]).links(text).map(|link| link.as_str())
}

/// The words of a text, without the brackets, quotes and full stops around them. Apps answer in JSON, so a
/// line break may be spelled out.
pub(super) fn tokens_of(text: &str) -> impl Iterator<Item = &str> {
    let parts = |c: char| c.is_whitespace() || "\"'<>()`,;“”‘’«»，。、".contains(c);
    let words = text.split("\\n").flat_map(move |line| line.split(parts));
    words.map(|word| word.trim_end_matches(['.', ':', '!', '?', '*', '\\']).trim_start_matches('*'))
}

pub(super) fn is_link(token: &str) -> bool {
    token.contains("://") || token.starts_with("www.")
}

pub(super) fn is_account_or_mail(token: &str) -> bool {
    let is_account = || {
        token.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && token.bytes().filter(u8::is_ascii_digit).count() >= FEWEST_ACCOUNT_DIGITS
    };
    token.len() <= LONGEST_MAIL_ADDRESS
        && (is_account() || token.contains('@') && mail_addresses(token).next() == Some(token))
}

pub(super) fn without_scheme(value: &str) -> &str {
    let rest = ["https://", "http://"].iter().find_map(|scheme| value.strip_prefix(scheme));
    rest.map_or(value, |rest| rest.trim_end_matches('/'))
}
