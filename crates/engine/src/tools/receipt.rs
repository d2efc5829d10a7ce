//! Reading back what a page says after a change, and keeping that as a receipt.

use std::{collections::HashSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use tapfirst_classify::receipt::{is_sign_in, reference_in, time_to_undo, undoes};
use tapfirst_gate::Site;
use tapfirst_store::{Event, Outcome, WayBack};
use url::Url;

use super::{ToolError, ToolOutput, outline::Line};
use crate::{ledger::Made, task::Task, web::picture_of};

const PICTURE_TIME: Duration = Duration::from_secs(2);
/// The outline before a change may be a few tool results back, behind searches in it.
const EARLIER_LOOKS: usize = 4;
const SHORTEST_REFERENCE: usize = 3;

impl Task {
    /// Keeps a receipt for the changes that this outline is the first to follow.
    pub(super) async fn read_back(self: &Arc<Self>, outline: &str) {
        let Some(address) =
            outline.lines().take(8).find_map(|line| Url::parse(line.strip_prefix("URL: ")?).ok())
        else {
            return;
        };
        let changes = self.ledger.lock().take_unread();
        let Some(last) = changes.last() else { return };
        let old: HashSet<_> = last
            .seen_before
            .iter()
            .take(EARLIER_LOOKS)
            .flat_map(|text| Line::all(text))
            .map(Line::content)
            .collect();
        let new: Vec<Line<'_>> =
            Line::all(outline).filter(|line| !old.contains(&line.clone().content())).collect();

        let asks_to_sign_in = new.iter().any(|line| line.role == "button" && is_sign_in(&line.words))
            && new.iter().any(|line| line.role == "textbox");
        if asks_to_sign_in && !last.is_about_signing_in() {
            for made in changes.iter().filter(|made| made.outcome == Outcome::Accepted) {
                self.conclude(
                    Made { outcome: Outcome::Unknown, ..made.clone() },
                    "the site then asked to sign in".into(),
                );
            }
        }
        let happened = last.outcome == Outcome::Accepted && !asks_to_sign_in;
        let mut references = new.iter().filter_map(|line| reference_in(&line.words));
        let reference = references.find(|reference| happened && !last.saw(reference)).map(String::from);
        let undo = way_back(&new).filter(|_| happened);
        self.keep_receipt(last.entry.id, address, reference, undo).await;
    }

    /// Settles an unknown outcome on the page's word, never on the model's alone.
    pub(super) async fn confirm_outcome(self: &Arc<Self>, reference: &str) -> Result<ToolOutput, ToolError> {
        let mistake = |text: &str| Err(ToolError::Mistake(text.into()));
        let window = self.open_window().await?;
        let (reference, address) = (reference.trim(), window.url());
        let site = address.as_ref().and_then(Site::of);
        let Some((made, address)) = self.ledger.lock().unknown(site.as_ref()).zip(address) else {
            return mistake("No change of this task has an unknown outcome, so there is nothing to confirm.");
        };
        if made.act().is_none_or(|act| act.site != site) {
            return mistake("Open the page that shows the result, on the site that the change went to.");
        }
        let found = window.find(reference).await?.text;
        let is_shown = Line::all(&found).any(|line| line.role != "textbox" && line.words.contains(reference));
        let is_own = self.words.lock().wrote(reference)
            || address.query().is_some_and(|query| query.contains(reference));
        if reference.len() < SHORTEST_REFERENCE || !reference.contains(|c: char| c.is_numeric()) || !is_shown
        {
            return mistake("The current page does not show that number. The outcome is still unknown.");
        } else if made.saw(reference) || is_own {
            return mistake(
                "That number was there before the change, or is your own. The outcome is still unknown.",
            );
        }
        let sending = made.entry.id;
        self.conclude(
            Made { outcome: Outcome::Accepted, ..made },
            format!("the site shows it as {reference}"),
        );
        self.keep_receipt(sending, address, Some(reference.into()), None).await;
        Ok(String::new().into())
    }

    /// The picture is taken while the agent reads its result. Its next action waits for that.
    async fn keep_receipt(
        self: &Arc<Self>,
        sending: i64,
        address: Url,
        reference: Option<String>,
        undo: Option<WayBack>,
    ) {
        let (task, posing) = (self.clone(), self.calls.pose().await);
        tokio::spawn(async move {
            let picture = async { picture_of(task.window()?).await };
            let picture = task.ended.run_until_cancelled(tokio::time::timeout(PICTURE_TIME, picture)).await;
            let picture = picture.and_then(Result::ok).flatten();
            let picture = picture.and_then(|picture| task.keep_picture(picture.mime, &picture.bytes));
            task.journal(Event::Receipt { sending, address: address.into(), reference, undo, picture });
            drop(posing);
        });
    }
}

impl Made {
    fn saw(&self, text: &str) -> bool {
        self.seen_before.iter().any(|seen| seen.contains(text))
    }
}

/// With two such controls there is no telling which belongs to this change.
fn way_back(new: &[Line<'_>]) -> Option<WayBack> {
    let controls: Vec<_> = new.iter().filter(|line| line.is_pressable() && undoes(&line.words)).collect();
    let [control] = controls[..] else { return None };
    let time = new.iter().find_map(|line| time_to_undo(&line.words));
    Some(WayBack {
        words: control.words.clone(),
        call: None,
        until: time.and_then(|time| Timestamp::now().checked_add(time).ok()),
    })
}
