//! The lines of an outline, read back.

/// Such as `- button "Place order" [ref=e12]`.
#[derive(Clone)]
pub(crate) struct Line<'a> {
    pub role: &'a str,
    pub words: String,
    pub reference: Option<&'a str>,
}

impl<'a> Line<'a> {
    pub fn all(outline: &'a str) -> impl Iterator<Item = Self> {
        outline.lines().filter_map(|line| {
            let line = line.trim_start().strip_prefix("- ")?;
            let (role, rest) = line.split_at(line.find([' ', ':']).unwrap_or(line.len()));
            // The page's own words stand in quotes, escaped as in JSON.
            let rest = rest.trim_start_matches([' ', ':']);
            let mut quoted = serde_json::Deserializer::from_str(rest).into_iter::<String>();
            let words = quoted.next().and_then(Result::ok).unwrap_or_default();
            let states = rest.get(quoted.byte_offset()..)?;
            let reference = states.split_once("[ref=").and_then(|(_, rest)| rest.split(']').next());
            Some(Self { role, words, reference })
        })
    }

    /// What stays the same when a page is loaded again.
    pub fn content(self) -> (&'a str, String) {
        (self.role, self.words)
    }

    pub fn is_pressable(&self) -> bool {
        matches!(self.role, "button" | "link")
    }
}
