//! `web_search`: at the owner's search service, or else on a search engine's results page.

use super::{Found, ToolError, browser::go_to};
use crate::web::Browsing;

const LONGEST_QUERY: usize = 2_000;

pub(super) async fn search(browsing: &Browsing, words: &str) -> Result<Found, ToolError> {
    let engine = &browsing.task.engine;
    let page = engine.settings.read().search_for(words);
    let fits = !words.trim().is_empty() && words.chars().count() <= LONGEST_QUERY;
    let Some(page) = page.filter(|_| fits) else {
        return Err(ToolError::Mistake(format!(
            "Give some words to search for, in at most {LONGEST_QUERY} characters."
        )));
    };
    if let Some(service) = engine.search_service()? {
        return crate::search::search(&browsing.door, &service, words).await.map(Found::prose);
    }
    Ok(Found::Page(go_to(browsing, &page).await?))
}
