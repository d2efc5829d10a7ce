//! What to look for in the lines of an outline, a PDF or a list.

use regex::{Regex, RegexBuilder};

use crate::{
    error::{BrowserError, Result},
    outline::quote,
};

const LONGEST_PATTERN: usize = 1_000;
const COMPILED_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Pattern {
    given: String,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    /// In lower case, as it is and as an outline escapes it.
    Holds([String; 2]),
    Matches(Regex),
}

#[derive(Clone, Debug)]
pub struct Search {
    pub pattern: Pattern,
    /// Only inside this element.
    pub target: Option<String>,
    pub most: Option<usize>,
    /// Not cut to the size of a part.
    pub whole: bool,
}

impl From<Pattern> for Search {
    fn from(pattern: Pattern) -> Self {
        Self { pattern, target: None, most: None, whole: false }
    }
}

impl Pattern {
    /// This text, whatever its case.
    pub fn text(text: &str) -> Self {
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let escaped = words.replace('\\', "\\\\").replace('"', "\\\"");
        Self { given: text.into(), test: Test::Holds([words, escaped]) }
    }

    pub fn regex(source: &str) -> Result<Self> {
        Self::compile(source, source, false)
    }

    /// As [`Self::regex`], or between slashes with JavaScript's flags. Only `i` means anything for one line.
    pub fn regex_with_flags(given: &str) -> Result<Self> {
        match given.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
            Some((source, flags)) if flags.chars().all(|flag| "gimsu".contains(flag)) => {
                Self::compile(given, source, flags.contains('i'))
            }
            _ => Self::regex(given),
        }
    }

    fn compile(given: &str, source: &str, any_case: bool) -> Result<Self> {
        if source.len() > LONGEST_PATTERN {
            return Err(BrowserError::Pattern(format!("it is over {LONGEST_PATTERN} bytes")));
        }
        match RegexBuilder::new(source).case_insensitive(any_case).size_limit(COMPILED_BYTES).build() {
            Ok(regex) => Ok(Self { given: given.into(), test: Test::Matches(regex) }),
            Err(error) => {
                let message = error.to_string();
                let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(BrowserError::Pattern(cause.trim_end_matches('.').into()))
            }
        }
    }

    pub fn fits(&self, line: &str) -> bool {
        match &self.test {
            Test::Holds(spellings) => {
                let line = line.to_lowercase();
                spellings.iter().any(|words| line.contains(words))
            }
            Test::Matches(regex) => regex.is_match(line.trim_start()),
        }
    }

    pub(crate) fn quoted(&self) -> String {
        quote(&self.given)
    }
}
