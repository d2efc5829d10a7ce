//! How each search service is asked and how it answers, from `data/search-services.json`.

use std::{borrow::Cow, collections::HashMap, sync::LazyLock};

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;
use utoipa::ToSchema;

const MOST_RESULTS: usize = 10;
const LONGEST_ADDRESS: usize = 2_000;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum SearchProvider {
    Searxng,
    Brave,
    Tavily,
}

impl SearchProvider {
    pub fn name(self) -> &'static str {
        &self.format().name
    }

    pub fn needs_key(self) -> bool {
        self.format().key.is_some()
    }

    // INVARIANT: the file is compiled in, and a test reads each provider's entry.
    #[allow(clippy::expect_used)]
    pub(super) fn format(self) -> &'static Format {
        static FORMATS: LazyLock<HashMap<SearchProvider, Format>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../data/search-services.json")).expect("it is valid")
        });
        FORMATS.get(&self).expect("it has every provider")
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Format {
    name: String,
    /// Absent for one that people host themselves.
    pub url: Option<Url>,
    pub path: String,
    /// It takes its parameters as JSON, and not in the address.
    #[serde(default)]
    posts: bool,
    /// The parameter for the query.
    words: String,
    parameters: Map<String, Value>,
    pub key: Option<KeyHeader>,
    /// A JSON pointer, as are the next two. It tells an answer with no results from any other JSON.
    in_every_answer: String,
    results: String,
    failed_sources: Option<String>,
    snippet: String,
    #[serde(default)]
    escapes_html: bool,
    statuses: HashMap<u16, String>,
}

#[derive(Deserialize)]
pub(super) struct KeyHeader {
    pub header: String,
    pub prefix: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Hit {
    pub title: String,
    pub url: Url,
    pub snippet: String,
}

/// None of the service's own words, which could repeat the key.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum NoAnswer {
    #[error("it answered with status {0}: {1}")]
    Status(u16, &'static str),
    #[error("what it sent with status {0} is no list of results: a challenge, or the address is wrong")]
    NotResults(u16),
    #[error("it found nothing, and {0} of the engines behind it failed or turned it away")]
    SourcesFailed(usize),
}

impl Format {
    /// The address, and the body if it has one.
    pub fn request(&self, base: &Url, words: &str) -> (Url, Option<String>) {
        let mut url = base.clone();
        url.set_path(&format!("{}{}", base.path(), self.path));
        let mut parameters = Map::from_iter([(self.words.clone(), words.into())]);
        parameters.extend(self.parameters.clone());
        if self.posts {
            return (url, Some(Value::Object(parameters).to_string()));
        }
        url.query_pairs_mut()
            .extend_pairs(parameters.iter().filter_map(|(name, it)| Some((name, it.as_str()?))));
        (url, None)
    }

    pub fn read(&'static self, status: StatusCode, body: &[u8]) -> Result<Vec<Hit>, NoAnswer> {
        let code = status.as_u16();
        if !status.is_success() {
            let usual = match code {
                300..=399 => "it leads to another address, which is not followed",
                401 | 403 => "it does not take the key",
                402 | 429 => "there were too many searches, for now or for the key's plan",
                404 | 405 => "the address is wrong",
                _ => "it failed",
            };
            return Err(NoAnswer::Status(code, self.statuses.get(&code).map_or(usual, String::as_str)));
        }
        let answer = serde_json::from_slice::<Value>(body).ok();
        let answer =
            answer.filter(|it| status == StatusCode::OK && it.pointer(&self.in_every_answer).is_some());
        let answer = answer.ok_or(NoAnswer::NotResults(code))?;
        let results = match answer.pointer(&self.results) {
            None | Some(Value::Null) => &[],
            Some(Value::Array(results)) => results.as_slice(),
            Some(_) => return Err(NoAnswer::NotResults(code)),
        };
        let hits = Vec::from_iter(results.iter().filter_map(|it| self.hit(it)).take(MOST_RESULTS));
        let failed = self.failed_sources.as_ref().and_then(|at| answer.pointer(at)?.as_array());
        match failed.map_or(0, Vec::len) {
            failed @ 1.. if hits.is_empty() => Err(NoAnswer::SourcesFailed(failed)),
            _ => Ok(hits),
        }
    }

    fn hit(&self, result: &Value) -> Option<Hit> {
        let text = |name: &str| {
            let text = result.get(name).and_then(Value::as_str).unwrap_or_default();
            let text =
                if self.escapes_html { html_escape::decode_html_entities(text) } else { Cow::from(text) };
            text.into_owned()
        };
        let url = Url::parse(result.get("url")?.as_str()?).ok()?;
        let can_open = matches!(url.scheme(), "http" | "https") && url.as_str().len() <= LONGEST_ADDRESS;
        can_open.then(|| Hit { title: text("title"), url, snippet: text(&self.snippet) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use strum::VariantArray;

    use super::*;

    fn any_json(random: &mut fastrand::Rng, depth: usize) -> Value {
        const NAMES: [&str; 7] =
            ["results", "web", "query", "url", "title", "content", "unresponsive_engines"];
        const TEXTS: [&str; 5] = ["https://tea.example/", "javascript:go()", "file:///tea", "", "&#x27;"];
        match random.usize(..if depth == 0 { 3 } else { 8 }) {
            0 => Value::Null,
            1 | 2 => TEXTS[random.usize(..TEXTS.len())].into(),
            3 => json!({ "url": TEXTS[random.usize(..3)], "title": any_json(random, 0) }),
            4 | 5 => (0..random.usize(..14)).map(|_| any_json(random, depth - 1)).collect(),
            _ => (0..4).map(|_| (NAMES[random.usize(..NAMES.len())], any_json(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn any_answer_gives_a_few_web_addresses_or_a_reason_and_only_status_200_gives_results() {
        let (mut random, mut found) = (fastrand::Rng::with_seed(17), 0);
        for provider in SearchProvider::VARIANTS.iter().cycle().take(3_000) {
            let body = any_json(&mut random, 3).to_string();
            let hits = provider.format().read(StatusCode::OK, body.as_bytes()).unwrap_or_default();
            assert!(hits.len() <= MOST_RESULTS && hits.iter().all(|hit| hit.url.scheme() == "https"));
            assert!(provider.format().read(StatusCode::ACCEPTED, body.as_bytes()).is_err());
            found += hits.len();
        }
        assert!(found > 20, "{found}");
    }
}
