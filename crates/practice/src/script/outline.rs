//! Finds things in a page's outline.

/// The reference of the first element with this role whose name starts with `name`.
pub(super) fn reference<'a>(outline: &'a str, role: &str, name: &str) -> Option<&'a str> {
    let start = format!("- {role} \"{name}");
    let mut lines = outline.lines().filter(|line| line.contains(&start));
    lines.find_map(|line| Some(line.split_once("[ref=")?.1.split_once(']')?.0))
}

/// The word that follows `label`, without the punctuation around it.
pub(super) fn word_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let word = text.split_once(label)?.1.split_whitespace().next()?;
    Some(word.trim_matches(|c: char| c.is_ascii_punctuation()))
}
