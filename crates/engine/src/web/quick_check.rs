//! Asks the owner's chosen model whether an unsure change is a purchase.

use std::time::Duration;

use tapfirst_classify::{Change, Verb};
use tapfirst_gate::Kind;
use tapfirst_store::Payer;

use crate::{Engine, engine::log_failure};

const TIMELY: Duration = Duration::from_secs(5);
const INSTRUCTIONS: &str = include_str!("../../data/quick-check.md");

impl Engine {
    /// The model gets the three facts and nothing else. Anything but a clear answer leaves the change unsure,
    /// and its "no" only makes it an ordinary change.
    pub(super) async fn quick_check(&self, change: &mut Change, payer: Payer) {
        let choice = self.settings.read().quick_check.clone();
        let (Some(doubt), Some(choice), Kind::MaybePurchase) = (&change.doubt, choice, change.kind) else {
            return;
        };
        let Some((model, facts)) =
            log_failure(self.model(choice, None, Some(payer))).zip(serde_json::to_string(doubt).ok())
        else {
            return;
        };
        let Some(reply) =
            tokio::time::timeout(TIMELY, model.ask(INSTRUCTIONS, &self.store.mask().text(facts)))
                .await
                .ok()
                .and_then(log_failure)
        else {
            return;
        };
        match reply.text.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase().as_str() {
            "yes" => (change.kind, change.verb) = (Kind::Purchase, Verb::Order),
            "no" => (change.kind, change.verb) = (Kind::Send, Verb::Submit),
            _ => {}
        }
    }
}
