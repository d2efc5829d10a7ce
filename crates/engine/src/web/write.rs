//! From the reading of a request or message to its intent, through the door, and out.

use std::time::Instant;

use futures_util::FutureExt;
use tapfirst_browser::Hold;
use tapfirst_classify::{Change, Excuse, Preparation, Resource, Verb, mask_card_numbers};
use tapfirst_gate::{
    Action, Attempt, Class, Denial, Digest, FileType, Grounds, Kind, Origin, Permit, Site, Step,
};
use tapfirst_proxy::{self as proxy, ProxyError};
use tapfirst_store::{ActionSummary, Detail, Outcome, Part, Void};
use url::{Position, Url};

use super::{
    browsers::from_browser,
    press::{Account, Write},
    sender::Sender,
    shops::{WaitingOrder, Watch, Writing},
};
use crate::{
    door::{Admitted, CardContent, Intent, Withheld},
    task::Counted,
};

const STALE: &str = "another tab or task has changed something at this shop since this page was loaded, so its total \
                     may be wrong. Open the page again, check the total, and then try again";
const PURCHASE_WAITS: &str =
    "a purchase at this shop is waiting for the owner, and this could change its total";

/// The held bytes.
pub(super) struct Outgoing<'a> {
    pub url: &'a Url,
    pub digest: Digest,
    /// The site of the frame that sends them.
    pub from: Option<Site>,
    /// They submit a saved secret of the site.
    pub carries_secret: bool,
}

#[must_use]
pub(super) struct Cleared {
    pub admitted: Admitted,
    /// It counts against the shop's totals until it has ended.
    _writing: Option<Writing>,
    /// A change's page does not look settled until the agent has been told the outcome.
    held: Option<(Option<Hold>, Counted, Watch)>,
}

/// What came of a release.
pub(crate) enum Released {
    /// Its status tells.
    Unread(proxy::Outcome),
    /// The answer's body says otherwise than its status.
    Read(Outcome, String),
}

impl Sender {
    /// Holds it until the gate or the owner has decided, or it is `abandoned`.
    pub async fn clear_bytes(
        &self,
        outgoing: &Outgoing<'_>,
        write: Option<Write>,
        abandoned: impl Future<Output = ()> + Send,
    ) -> Result<Cleared, Withheld> {
        let (door, task) = (&self.live.door, &self.live.task);
        let Some(Write { mut change, excuse, is_unprompted, hold }) = write else {
            let step = self.checkout_step(outgoing, None);
            let load = Action { step, ..Action::load(self.origin, self.site.clone(), outgoing.digest) };
            let admitted = door.admit(Intent::unlisted(load, self.summary())).await?;
            self.remember_secret(outgoing);
            return Ok(Cleared { admitted, _writing: None, held: None });
        };
        let may_ask = excuse.is_none() && self.origin != Origin::Owner;
        let counted = may_ask.then(|| task.count(|progress| &mut progress.held));
        let paying = self.checkout_step(outgoing, Some(&change)).filter(|_| may_ask);
        let is_new = may_ask && paying.is_none() && !is_unprompted;
        if is_new {
            self.engine().quick_check(&mut change, task.payer()).await;
        }
        let watch = self.watch_shops(is_new && change.kind.buys());
        let signing_in = || self.sign_in_step(&change, outgoing.carries_secret).map(Step::SignIn);
        let step = paying.or_else(|| may_ask.then(signing_in)?);

        let mut intent = self.intent(outgoing, &change, excuse, step.clone());
        intent.action.unprompted = is_unprompted;
        let admitted = if watch.is_stale() {
            Err(door.refuse(&intent.summary, STALE))
        } else {
            let gives_up = async {
                tokio::select! {
                    () = abandoned => Void::PageGaveUp,
                    () = watch.goes_stale() => Void::StaleTotal,
                }
            };
            door.admit(intent.until(gives_up).checked(|permit| last_check(&watch, permit))).await
        };
        if let (Err(withheld), true) = (&admitted, may_ask && !is_unprompted) {
            self.account(Account::Withheld);
            self.note_withheld(&change, withheld);
        }
        let admitted = admitted?;
        let is_marked_read = excuse.is_none() && admitted.attempt.action().is_read();
        if is_marked_read && !is_unprompted {
            self.note_shown();
            self.account(Account::Explained);
        }
        let excuse = excuse.or(is_marked_read.then_some(Excuse::Read));
        self.remember_secret(outgoing);
        self.remember(outgoing.url, change, excuse, step, &admitted.grounds);
        let _writing =
            (excuse != Some(Excuse::Read)).then(|| self.engine().shops.write(&self.sites(), self.writer()));
        Ok(Cleared { admitted, _writing, held: counted.map(|counted| (hold, counted, watch)) })
    }

    fn intent<'a>(
        &self,
        outgoing: &Outgoing<'_>,
        change: &Change,
        excuse: Option<Excuse>,
        step: Option<Step>,
    ) -> Intent<'a> {
        let shipped = change.shipment.iter().flat_map(|shipment| shipment.file_types.clone());
        let class = match excuse {
            Some(Excuse::Read) => Class::Read,
            Some(Excuse::Noise) => Class::Noise,
            Some(Excuse::Preparation(_)) => Class::Preparation,
            None | Some(Excuse::Parked) => Class::Unexcused,
        };
        let drops_draft =
            excuse == Some(Excuse::Preparation(Preparation::Draft)) && change.kind == Kind::Delete;
        let kind = if excuse.is_none() || drops_draft { change.kind } else { Kind::Send };
        let mut onward = [&change.payment_sites[..], &self.sites()].concat();
        onward.retain(|site| kind.buys() && *site != self.site);
        let action = Action {
            origin: self.origin,
            class,
            likeness: change.likeness,
            operation: Some(change.operation.clone()),
            step,
            onward,
            legible: change.legible,
            may_read: change.may_read,
            denial: match &change.resemblance {
                alike if alike.holds_values() => Some(Denial::Values),
                alike => alike.is_any().then_some(Denial::Operation),
            },
            card_number: change.card_number,
            carries_secret: outgoing.carries_secret,
            recipients: change.recipients.iter().cloned().map(Into::into).collect(),
            file_types: change
                .files
                .iter()
                .map(|file| FileType::of_file(&file.name))
                .chain(shipped)
                .collect(),
            amount: change.total.or(change.amount_sent).filter(|_| kind.buys()),
            ..Action::new(kind, Some(self.site.clone()), outgoing.digest)
        };
        let is_nameless = change.object.is_none() && change.recipients.is_empty() && !kind.buys();
        let address = || Detail::bare(self.engine().subject_of(&change.address));
        let on_site = |title| ActionSummary::on(&self.site, title);
        let summary = match excuse {
            Some(Excuse::Read | Excuse::Noise) => return Intent::unlisted(action, self.summary()),
            // What the owner's own write holds is theirs, and stays out of the journal.
            _ if self.origin == Origin::Owner => on_site(format!("Send something to {}", self.site)),
            Some(Excuse::Preparation(sort)) => ActionSummary {
                subject: Some(sort.to_string()),
                ..on_site(format!("Prepare on {}: {sort}", self.site))
            },
            None | Some(Excuse::Parked) => ActionSummary {
                verb: Some(change.verb),
                subject: change.deed.as_deref().map(|words| self.engine().subject_of(words)),
                object: change.object.as_deref().map(|words| self.engine().subject_of(words)),
                details: Vec::from_iter(is_nameless.then(address)),
                ..ActionSummary::of(&action, self.engine().subject_of(&change.title(&self.site)))
            },
        };
        let content = action.is_change().then(|| self.card_content(outgoing.url, change));
        Intent::new(action, summary, content.unwrap_or_default())
    }

    fn card_content(&self, url: &Url, change: &Change) -> CardContent {
        let mut fields = change.fields.clone();
        self.live.door.mark(&mut fields, &[]);
        if change.kind != Kind::Delete {
            let typed = self.live.door.standing.lock().provenance.typed();
            self.live.browsing.visits.lock().envelope.fold(&self.site, &mut fields, &typed);
        }
        let destination = mask_card_numbers(&url[..url::Position::AfterPath]).into_owned();
        CardContent {
            button: change.button.clone(),
            page_says: change.page_says.clone(),
            items: change.items.clone(),
            earlier: if change.kind.buys() { self.earlier_steps() } else { Vec::new() },
            company: Some(self.company()),
            ..self.on_page(CardContent::of(Part {
                destination,
                fields,
                files: change.files.clone(),
                shipment: change.shipment.clone(),
                exact: change.exact.clone(),
            }))
        }
    }

    /// Adds what any card says of the page that sends it.
    pub fn on_page(&self, content: CardContent) -> CardContent {
        let label = self.label.clone();
        CardContent {
            page: self.page_site(),
            was_led_there: self.live.browsing.visits.lock().led_to.contains(&self.site),
            picture: Some(async move { label.picture().await.map(from_browser) }.boxed()),
            ..content
        }
    }

    /// A test order at a development site has no total to keep.
    fn watch_shops(&self, buys: bool) -> Watch {
        let is_test = || {
            self.origin == Origin::EmptyProfile && self.engine().gate.read().is_development_site(&self.site)
        };
        let order = (buys && !is_test()).then(|| WaitingOrder {
            by: self.writer(),
            fetched: self.live.browsing.visits.lock().age_of(&self.label),
            held: Instant::now(),
        });
        self.engine().shops.watch(self.sites(), order)
    }

    fn remember_secret(&self, outgoing: &Outgoing<'_>) {
        if outgoing.carries_secret {
            self.signs_in();
        }
    }

    /// What the page sends next is judged in the light of this write, which is about to be sent.
    fn remember(
        &self,
        url: &Url,
        change: Change,
        excuse: Option<Excuse>,
        step: Option<Step>,
        grounds: &Grounds,
    ) {
        self.remember_for_order(&change, excuse, grounds);
        let visits = &self.live.browsing.visits;
        match excuse {
            Some(Excuse::Read) => visits.lock().envelope.learn_from(&self.site, &change),
            Some(Excuse::Noise) => {}
            _ if self.origin == Origin::Owner => self.signs_in(),
            Some(Excuse::Preparation(Preparation::SignIn)) => {
                visits.lock().signing_in.named_to = Some(self.site.clone())
            }
            Some(Excuse::Preparation(sort)) if sort.leaves_something() => visits.lock().prepares(url),
            Some(Excuse::Preparation(Preparation::Basket)) => self.spend_typed(&change),
            Some(Excuse::Preparation(_)) => {}
            None | Some(Excuse::Parked) => {
                let is_step = matches!(step, Some(Step::SignIn(_)));
                self.sends_during_sign_in(is_step);
                if change.signs_in() || is_step {
                    self.signs_in();
                } else if change.verb == Verb::SignOut {
                    self.signs_out();
                }
                self.note_sent(url, &change, grounds);
                visits.lock().approve(
                    &self.site,
                    self.gesture().filter(|_| self.origin != Origin::OwnCode),
                    change,
                );
                self.account(Account::Explained);
            }
        }
    }

    pub async fn send(&self, cleared: Cleared, release: impl AsyncFnOnce(Attempt) -> Released) {
        let Cleared { admitted, _writing, held } = cleared;
        held.iter().flat_map(|(hold, ..)| hold).for_each(Hold::sent);
        let orders = admitted.attempt.action().kind == Kind::Purchase;
        // Where it is no change, the page gets the answer or the error, and the agent sees it there.
        let writes = _writing.is_some();
        let is_told = admitted.attempt.action().is_change() || self.label.resource == Resource::Page;
        let execute = async |attempt| {
            let ended = match release(attempt).await {
                Released::Read(outcome, detail) => (outcome, detail),
                Released::Unread(outcome) => {
                    self.meets(&outcome);
                    // The page that says so asks for an icon, which fails in the same way.
                    let page =
                        self.label.page.as_ref().map(|page| &page[Position::BeforeHost..Position::AfterPort]);
                    if let proxy::Outcome::NotSent(error @ ProxyError::Certificate { host, .. }) = &outcome
                        && !is_told
                        && page != Some(host.as_str())
                    {
                        self.live.task.tell_of_certificate(error);
                    }
                    outcome_of(outcome)
                }
            };
            if writes {
                self.note_answer(ended.0);
            }
            ended
        };
        if writes {
            self.note_cookies().await;
        }
        let Some(sent) = self.live.door.perform(admitted, execute).await else { return };
        match sent.outcome {
            Outcome::Accepted if orders => self.forget_earlier_steps(),
            Outcome::Accepted => {}
            _ => {
                self.live.browsing.visits.lock().saved = Default::default();
                // The site may try it again.
                self.edit_memory(|memory| memory.queued |= !self.navigates());
            }
        }
        if self.label.tab.is_some() {
            self.live.browsing.visits.lock().unread.push(sent);
        }
    }
}

/// While a purchase waits, only the owner's own yes lets another write go to that shop.
fn last_check(watch: &Watch, permit: &Permit) -> Result<(), Withheld> {
    let has_no_yes =
        matches!(permit.grounds(), Grounds::Rule { .. } | Grounds::Grant | Grounds::Setting { .. });
    if watch.is_stale() {
        Err(Withheld::because(STALE))
    } else if has_no_yes && !permit.action().is_read() && watch.awaits_purchase() {
        Err(Withheld::because(PURCHASE_WAITS))
    } else {
        Ok(())
    }
}

fn outcome_of(outcome: proxy::Outcome) -> (Outcome, String) {
    match outcome {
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
    }
}
