//! `web_search`: at the owner's search service, or else on a search engine's results page.

use tapfirst_classify::obstacle::Obstacle;

use super::{Found, ToolError, browser::go_to};
use crate::web::Browsing;

const LONGEST_QUERY: usize = 2_000;
const TURNED_AWAY: &str = "The search engine turned this search away, so this says nothing of what is on the web. Leave \
                           its challenge to the owner, who can also choose a search service in tapfirst's settings.";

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
    let seen = go_to(browsing, &page).await?;
    match browsing.window().and_then(|window| window.obstacle()) {
        Some(Obstacle::Challenge | Obstacle::Refusal) => Err(ToolError::Mistake(TURNED_AWAY.into())),
        _ => Ok(Found::Page(seen)),
    }
}
