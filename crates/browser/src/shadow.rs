//! Finding closed shadow roots, which only Chromium can see, and giving them to the readers.
//! Their side is `page/src/shadow.ts`.

use std::{collections::HashMap, sync::Arc};

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use crate::{browser::Shared, cdp::Session, error::Result, reader::Reader};

/// Batches of elements to ask about, so that a page that keeps making roots cannot keep this going.
const BATCH_LIMIT: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Searched {
    result_count: usize,
}

#[derive(Deserialize)]
struct Evaluated {
    result: Serialized,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Serialized {
    deep_serialized_value: Typed<Vec<Typed<Host>>>,
}

#[derive(Deserialize)]
struct Typed<T> {
    value: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Host {
    shadow_root: Option<Typed<Root>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Root {
    backend_node_id: i64,
}

/// A reader has one list of suspects, so the searches of a session take turns.
#[derive(Default)]
pub(crate) struct Searches(Mutex<HashMap<Session, Arc<tokio::sync::Mutex<()>>>>);

impl Searches {
    fn turns_of(&self, session: &Session) -> Arc<tokio::sync::Mutex<()>> {
        let mut sessions = self.0.lock();
        sessions.retain(|_, turns| Arc::strong_count(turns) > 1);
        sessions.entry(session.clone()).or_default().clone()
    }
}

impl Shared {
    /// Covers all of a session's frames. Counting is cheap, so the search is made only if nodes are missing.
    pub async fn find_closed_roots(&self, session: &Session) -> Result<()> {
        let _turn = self.searches.turns_of(session).lock_owned().await;
        let readers: Vec<_> = {
            let mut state = self.state.lock();
            let readers = state.tab_of(session).into_iter().flat_map(|tab| tab.readers());
            readers.filter(|reader| reader.session == *session).collect()
        };
        self.cdp.tell(session, "DOM.enable", json!({}));
        // The empty query matches every node, in whatever root.
        let all = self.cdp.ask::<Searched>(session, "DOM.performSearch", json!({ "query": "" }));
        self.cdp.tell(session, "DOM.disable", json!({}));
        let counts =
            readers.iter().map(|reader| self.read_as_known::<usize>(reader, "countNodes", json!([])));
        let reached: usize = join_all(counts).await.into_iter().flatten().sum();
        let missing = all.await?.result_count.saturating_sub(reached);
        let searching = readers.iter().filter(|_| missing > 0).map(|reader| self.search(reader, missing));
        let found = join_all(searching).await;
        let in_vain = found.iter().all(|found| matches!(found, Ok(false)));
        // If a frame has gone meanwhile, the others are counted again.
        if found.iter().all(Result::is_ok) {
            for reader in &readers {
                self.tell_reader(reader, "searched", &json!([if in_vain { missing } else { 0 }]));
            }
        }
        Ok(())
    }

    /// Returns whether it found any.
    async fn search(&self, reader: &Reader, missing: usize) -> Result<bool> {
        let mut found = false;
        self.read_as_known::<()>(reader, "suspect", json!([missing])).await?;
        for _ in 0..BATCH_LIMIT {
            let with_roots = json!({ "maxNodeDepth": 0, "includeShadowTree": "all" });
            let wanted = json!({
                "expression": "tapfirst.nextSuspects()",
                "uniqueContextId": reader.world,
                "objectGroup": "suspects",
                "serializationOptions": { "serialization": "deep", "additionalParameters": with_roots },
            });
            let batch = self.cdp.ask::<Evaluated>(&reader.session, "Runtime.evaluate", wanted);
            self.cdp.tell(
                &reader.session,
                "Runtime.releaseObjectGroup",
                json!({ "objectGroup": "suspects" }),
            );
            let suspects = batch.await?.result.deep_serialized_value.value;
            if suspects.is_empty() {
                break;
            }
            let roots = suspects.into_iter().filter_map(|host| host.value.shadow_root);
            let adopt =
                |root: Typed<Root>| self.call_with_node::<()>(reader, "adopt", root.value.backend_node_id);
            found |= !join_all(roots.map(adopt)).await.is_empty();
        }
        Ok(found)
    }
}
