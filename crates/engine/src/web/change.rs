//! A change that a page or a command would make: from the classifier's reading of it to a spent permit.

use std::{path::Path, time::Instant};

use futures_util::future::{BoxFuture, FutureExt};
use tapfirst_browser::{Picture, Profile};
use tapfirst_classify::{Change, mask_card_numbers};
use tapfirst_gate::{Action, Attempt, Digest, Gate, Grounds, Permit, SignInStep, Standing, Verdict};
use tapfirst_proxy as proxy;
use tapfirst_store::{Act, Mark, Outcome, Part, Void};
use url::Url;

use super::{
    sender::{PURCHASE_WAITS, Sender},
    shops::{Order, Watch, Writing},
};
use crate::{
    decision::Begun,
    proposal::{Cause, Display, No, Proposal},
    task::Counted,
};

const STALE: &str = "another tab or task has changed something at this shop since this page was loaded, so its total \
                     may be wrong. Open the page again, check the total, and then try again";

/// The held bytes that a change is made of.
pub(super) struct Outgoing<'a> {
    pub url: &'a Url,
    pub digest: Digest,
    /// They submit a saved secret of the site.
    pub carries_secret: bool,
}

#[must_use]
pub(super) struct Allowed {
    sender: Sender,
    begun: Begun,
    _guards: (Counted, Writing, Watch),
}

impl Sender {
    /// Holds the change until the gate or the owner has decided, or it is `abandoned`.
    pub async fn propose(
        &self,
        outgoing: Outgoing<'_>,
        mut change: Change,
        abandoned: impl Future<Output = ()>,
    ) -> Result<Allowed, No> {
        let task = &self.task;
        let held = task.count(|progress| &mut progress.held);
        let follows_on = self.follows_on(&change);
        if !follows_on {
            task.engine.quick_check(&mut change, task.payer()).await;
        }
        let proposal = self.proposal(&outgoing, &change);
        let watch = self.watch_shops(change.kind.buys() && !follows_on);
        let step = self.sign_in_step(&change, outgoing.carries_secret).filter(|_| !self.from_sandbox);

        let judge = |gate: &Gate, action: Action, standing: &Standing, now| {
            let browsing = &mut *task.browsing.lock();
            if let Some(checkout) = browsing.checkout.as_mut().filter(|_| follows_on) {
                gate.judge_follow_on(action, change.amount_sent, checkout, standing, now)
            } else if let Some((step, sign_in)) = step.zip(browsing.signing_in.open()) {
                gate.judge_sign_in(action, step, sign_in, standing, now)
            } else {
                self.judge()(gate, action, standing, now)
            }
        };
        let begun = if watch.is_stale() {
            Err(task.refuse(&proposal.display.act, STALE))
        } else {
            let gives_up = async {
                tokio::select! {
                    () = abandoned => Void::PageGaveUp,
                    () = watch.goes_stale() => Void::StaleTotal,
                }
            };
            task.begin_change(proposal, judge, gives_up, |permit| last_check(&watch, permit)).await
        };
        // Sites queue what failed, and try again later by themselves.
        let begun = begun.inspect_err(|_| self.mark(&self.site, Mark::Wary))?;
        self.remember(change, step);
        let writing = task.engine.shops.write(&self.sites(), self.writer());
        Ok(Allowed { sender: self.clone(), begun, _guards: (held, writing, watch) })
    }

    /// A test order at a development site has no total to keep.
    fn watch_shops(&self, buys: bool) -> Watch {
        let in_development = self.label.profile == Profile::Empty
            && !self.from_sandbox
            && self.task.engine.gate.read().is_development_site(&self.site);
        let order = (buys && !in_development).then(|| Order {
            by: self.writer(),
            fetched: self.task.browsing.lock().age_of(&self.label),
            held: Instant::now(),
        });
        self.task.engine.shops.watch(self.sites(), order)
    }

    /// What the page sends next is judged in the light of this change, which is about to be sent.
    fn remember(&self, change: Change, step: Option<SignInStep>) {
        self.sends_during_sign_in(step);
        if change.signs_in() || step.is_some() {
            self.signs_in();
        }
        let mut browsing = self.task.browsing.lock();
        browsing.led_to.remove(&self.site);
        if !self.from_sandbox {
            browsing.approve(self.gesture(), change);
        }
    }

    /// Only the empty profile is let off at a development site: the agent's own has logins to lose.
    pub fn judge(&self) -> fn(&Gate, Action, &Standing, Instant) -> Verdict {
        match self.label.profile {
            Profile::Empty if !self.from_sandbox => Gate::judge_in_development,
            Profile::Empty | Profile::Agent => Gate::judge,
        }
    }

    pub fn picture(&self) -> BoxFuture<'static, Option<Picture>> {
        let label = self.label.clone();
        async move { label.picture().await }.boxed()
    }

    /// Whether this is a further step of a checkout that the same click began, and no second order.
    fn follows_on(&self, change: &Change) -> bool {
        let browsing = self.task.browsing.lock();
        let approved = browsing.approved_for(self.gesture());
        browsing.checkout.is_some()
            && approved.iter().any(|earlier| earlier.kind.buys())
            && (change.payment_step
                || change.places_order && !approved.iter().any(|earlier| earlier.places_order))
    }

    fn proposal(&self, outgoing: &Outgoing<'_>, change: &Change) -> Proposal {
        let extension =
            |name: &str| Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let action = Action {
            likeness: change.likeness,
            legible: change.legible,
            card_number: change.card_number,
            carries_secret: outgoing.carries_secret,
            recipients: change.recipients.clone(),
            file_types: change.files.iter().map(|file| extension(&file.name)).collect(),
            amount: change.total.or(change.amount_sent).filter(|_| change.kind.buys()),
            ..Action::new(change.kind, Some(self.site.clone()), outgoing.digest)
        };
        let mut fields = change.fields.clone();
        self.task.words.lock().mark(&mut fields);
        let part = Part {
            destination: mask_card_numbers(&outgoing.url[..url::Position::AfterPath]).into_owned(),
            fields,
            files: change.files.clone(),
            exact: change.exact.clone(),
        };
        let display = Display {
            act: Act { verb: Some(change.verb), ..Act::of(&action, change.verb.title(&self.site)) },
            part,
            button: change.button.clone(),
            page: self.label.page.clone(),
            cause: Some(Cause { document: self.label.document_id, gesture: self.gesture() }),
            picture: Some(self.picture()),
        };
        Proposal { action, display }
    }
}

/// While a purchase waits, only the owner's own yes lets another write go to that shop.
fn last_check(watch: &Watch, permit: &Permit) -> Result<(), No> {
    match permit.grounds() {
        _ if watch.is_stale() => Err(No::because(STALE)),
        Grounds::Rule { .. } | Grounds::Grant if watch.awaits_purchase() => Err(No::because(PURCHASE_WAITS)),
        _ => Ok(()),
    }
}

impl Allowed {
    pub async fn send(self, release: impl AsyncFnOnce(Attempt) -> proxy::Outcome) {
        let execute = async |attempt| match release(attempt).await {
            proxy::Outcome::Delivered => (Outcome::Accepted, "delivered".into()),
            proxy::Outcome::Answered { status, .. } => {
                let outcome = match status {
                    400..500 => Outcome::Rejected,
                    // A server that fails may have done the work first.
                    500.. => Outcome::Unknown,
                    _ => Outcome::Accepted,
                };
                (outcome, format!("the site answered {status}"))
            }
            proxy::Outcome::NotSent(error) => (Outcome::NotSent, error.to_string()),
            proxy::Outcome::Unknown(error) => (Outcome::Unknown, error.to_string()),
        };
        let made = self.sender.task.perform(self.begun, execute).await;
        if made.outcome != Outcome::Accepted {
            self.sender.mark(&self.sender.site, Mark::Wary);
        }
        if self.sender.label.tab.is_some() {
            self.sender.task.ledger.lock().await_receipt(made);
        }
    }
}
