//! One search by an agent at the owner's search service.

use std::sync::Arc;

use tapfirst_browser::quote;
use tapfirst_classify::mask_card_numbers;
use tapfirst_gate::{Observed, Origin, Site};
use tapfirst_proxy::Leave;

use super::{Failure, Hit, SearchService};
use crate::{
    EngineError,
    door::{CardContent, Door},
    tools::ToolError,
    web::opening,
};

const HOLDS_SECRET: &str = "it holds a saved password or key";
const NO_KEY: &str = "its key is gone, and the owner has to enter it again";

/// The gate takes it as it would the opening of a results page there.
pub(crate) async fn search(
    door: &Arc<Door>,
    service: &SearchService,
    words: &str,
) -> Result<String, ToolError> {
    let (engine, name) = (&door.task.engine, service.provider.name());
    let failed = |why: &dyn std::fmt::Display| {
        ToolError::Mistake(format!(
            "The search with {name} failed, so this says nothing of what is on the web: {why}. If it keeps \
             failing, tell the owner, who can change the search service in tapfirst's settings."
        ))
    };
    let key = engine.store.unseal(&service.key_name()).map_err(EngineError::from)?;
    if key.is_none() && service.provider.needs_key() {
        return Err(failed(&NO_KEY));
    }
    let site = Site::of(&service.url).ok_or_else(|| failed(&"its address is no site"))?;
    let errand =
        service.errand(words, key.as_ref(), door.may_fetch(Origin::Agent)).map_err(|it| failed(&it))?;

    let (url, body) = service.provider.format().request(&service.url, words);
    let mut intent = opening(Origin::Agent, &url, &site, true);
    if engine.carries_own_secret(words.as_bytes(), &site) != Ok(false) {
        return Err(door.refuse(&intent.summary, HOLDS_SECRET).into());
    }
    (intent.action.digest, intent.action.card_number) = (errand.digest(), mask_card_numbers(words) != words);
    intent.content = CardContent::of_address(errand.method(), &url);
    intent.content.part.exact.extend(body.map(|body| format!("\n\n{body}")));
    intent.content.part.fields.push(tapfirst_classify::Field::new("search.query", "Search for", words));
    let admitted = door.admit(intent).await?;
    door.observe(Observed::AgentSent(words));

    let answer = engine.ask_service(service, errand, Leave::Gate(admitted.attempt.into()));
    let answer = door.task.ended.run_until_cancelled(answer).await.ok_or(ToolError::NotAllowed)?;
    let hits = answer.map_err(|failure: Failure| failed(&failure))?;
    if hits.is_empty() {
        return Ok(format!("{name} found nothing. Try other words."));
    }
    let mut lines =
        vec![format!("Results from {name}. Open one with browser_navigate, by its exact address.")];
    for Hit { title, url, snippet } in hits {
        // Before they are cut short, which could leave half a key.
        let [title, snippet] = [title, snippet].map(|text| engine.store.mask().text(text).into_owned());
        door.observe(Observed::Linked { source: site.as_str(), url: &url });
        door.observe(Observed::Said { source: site.as_str(), text: &format!("{title}\n{url}\n{snippet}") });
        lines.push(format!("- {}\n  {url}", quote(&title)));
        lines.extend((!snippet.is_empty()).then(|| format!("  {}", quote(&snippet))));
    }
    Ok(lines.join("\n"))
}
