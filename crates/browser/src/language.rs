//! The languages in which pages are asked for.

use std::env;

/// In the order in which they count. Only the first may be a list.
const VARIABLES: [&str; 4] = ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"];

/// Those of the system's locale, best first.
pub fn system_languages() -> Vec<String> {
    system_locale().split(':').filter_map(language_tag).collect()
}

fn system_locale() -> String {
    let first = VARIABLES.iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
    first.unwrap_or_default()
}

/// Chromium's environment, in the system's language. Without a UTF-8 locale that is installed, as under a service
/// manager, it drops a chosen file whose name is not ASCII.
pub(crate) fn locale() -> [(&'static str, String); 2] {
    [("LC_ALL", "C.UTF-8".into()), ("LANGUAGE", system_locale())]
}

/// Reads a tag such as `nl-BE`, or a locale such as `nl_BE.UTF-8`.
pub fn language_tag(text: &str) -> Option<String> {
    let mut parts = text.trim().split(['.', '@']).next()?.split(['-', '_']);
    let is_language =
        |part: &&str| matches!(part.len(), 2 | 3) && part.bytes().all(|c| c.is_ascii_alphabetic());
    let mut tag = parts.next().filter(is_language)?.to_ascii_lowercase();
    for part in parts {
        if !matches!(part.len(), 2..=8) || !part.bytes().all(|c| c.is_ascii_alphanumeric()) {
            return None;
        }
        tag.push('-');
        tag.push_str(&if part.len() == 2 { part.to_ascii_uppercase() } else { part.into() });
    }
    Some(tag)
}

/// Each is followed by its language alone, as in the lists that Chromium makes itself.
pub(crate) fn accept_languages(tags: &[String]) -> Option<String> {
    let mut list = Vec::new();
    for tag in tags.iter().flat_map(|tag| [Some(tag.as_str()), tag.split('-').next()]).flatten() {
        if !list.contains(&tag) {
            list.push(tag);
        }
    }
    (!list.is_empty()).then(|| list.join(","))
}

#[cfg(test)]
mod tests {
    use super::language_tag;

    #[test]
    fn locales_and_tags_are_read_and_nothing_else() {
        for (text, tag) in [
            ("nl_BE.UTF-8", "nl-BE"),
            ("de_DE@euro", "de-DE"),
            (" FR-be", "fr-BE"),
            ("zh-Hant-TW", "zh-Hant-TW"),
        ] {
            assert_eq!(language_tag(text).as_deref(), Some(tag));
        }
        for text in ["", "C", "C.UTF-8", "POSIX", "Dutch", "nl-", "nl BE", "nl;q=1", "né"] {
            assert_eq!(language_tag(text), None, "{text}");
        }
    }
}
