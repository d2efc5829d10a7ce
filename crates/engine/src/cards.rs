//! Asking the owner: from the gate's question to a card, and from the answer to permits.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::select_all;
use jiff::Timestamp;
use tapfirst_classify::{looks_alike, reveal};
use tapfirst_gate::{Answer, Answered, CardId, Kind, NotOffered, Owner, Permit, Question, Site, TaskId};
use tapfirst_store::{Act, Card, CardState, Event, Void};
use tokio::sync::oneshot;

use crate::{
    Engine, EngineError, Update,
    engine::log_failure,
    error::Result,
    proposal::{Cause, Display, No},
    task::{Counted, Task},
};

/// Writes that one click sets off arrive within this time of each other, and share a card.
pub(crate) const TOGETHER: Duration = Duration::from_millis(30);
/// How long a card waits for a write that has left the page, but not yet reached the proxy.
const LONGEST_WAY: Duration = Duration::from_secs(1);
const MOST_ON_A_CARD: usize = 50;
const MOST_CARDS_A_TASK: usize = 50;
const LONGEST_NOTE: usize = 2_000;
/// After this many Allow once answers for the same thing, its card offers the saved rule first.
const ONCE_TOO_OFTEN: u32 = 3;

/// The cards that wait. Whoever takes a card off the desk decides its fate, so the first answer wins.
#[derive(Default)]
pub(crate) struct Desk {
    cards: HashMap<CardId, Waiting>,
    /// Every step looks here, and must not wait on other tasks' cards.
    by_task: HashMap<TaskId, Vec<CardId>>,
}

/// A task's questions that are about to become cards.
pub(crate) type Gathering = HashMap<Cause, Vec<Asker>>;

pub(crate) struct Waiting {
    card: Card,
    act: Act,
    question: Question,
    task: Arc<Task>,
    settled: oneshot::Sender<std::result::Result<Vec<Permit>, No>>,
    _counted: Counted,
}

pub(crate) struct Asker {
    question: Question,
    display: Display,
    reply: oneshot::Sender<std::result::Result<Permit, No>>,
    gave_up: oneshot::Receiver<Void>,
}

impl Desk {
    fn put(&mut self, waiting: Waiting) {
        self.by_task.entry(waiting.card.task.clone()).or_default().push(waiting.card.id.clone());
        self.cards.insert(waiting.card.id.clone(), waiting);
    }

    fn take(&mut self, id: &CardId) -> Option<Waiting> {
        let waiting = self.cards.remove(id)?;
        let task = &waiting.card.task;
        let mut others = self.by_task.remove(task).unwrap_or_default();
        others.retain(|other| other != id);
        if !others.is_empty() {
            self.by_task.insert(task.clone(), others);
        }
        Some(waiting)
    }

    fn of(&self, task: &TaskId) -> impl Iterator<Item = &Waiting> {
        self.by_task.get(task).into_iter().flatten().filter_map(|id| self.cards.get(id))
    }
}

impl Task {
    /// Waits for the owner. Only their answer yields a permit.
    pub(crate) async fn ask(
        self: &Arc<Self>,
        question: Question,
        display: Display,
        gives_up: impl Future<Output = Void>,
    ) -> std::result::Result<Permit, No> {
        let ((reply, answer), (give_up, gave_up)) = (oneshot::channel(), oneshot::channel());
        self.gather(Asker { question, display, reply, gave_up });
        tokio::select! {
            biased;
            why = gives_up => {
                give_up.send(why).ok();
                Err(No::Void(why))
            }
            answer = answer => answer.unwrap_or(Err(No::Void(Void::TaskEnded))),
        }
    }

    fn gather(self: &Arc<Self>, asker: Asker) {
        let task = self.clone();
        let Some(cause) = asker.display.cause else {
            tokio::spawn(task.put_to_owner(vec![asker]));
            return;
        };
        let mut gathering = self.gathering.lock();
        let askers = gathering.entry(cause).or_default();
        askers.push(asker);
        if askers.len() == 1 {
            tokio::spawn(async move {
                task.wait_for_company(cause).await;
                let askers = task.gathering.lock().remove(&cause).unwrap_or_default();
                task.put_to_owner(askers).await;
            });
        }
    }

    /// On a busy machine, writes that leave the page together can reach the proxy far apart.
    async fn wait_for_company(&self, cause: Cause) {
        let began = Instant::now();
        let under_way =
            || self.window().is_some_and(|window| window.has_write_under_way(cause.document, LONGEST_WAY));
        loop {
            let expected = under_way();
            tokio::time::sleep(TOGETHER).await;
            if !(expected || under_way()) || began.elapsed() > LONGEST_WAY {
                return;
            }
        }
    }

    /// Shows one card for these questions, and hands each asker the result.
    async fn put_to_owner(self: Arc<Self>, askers: Vec<Asker>) {
        let (settled, result) = oneshot::channel();
        let (mut replies, mut gave_up, mut displays) = (Vec::new(), Vec::new(), Vec::new());
        let id = CardId::random();
        let picture = {
            let mut desk = self.engine.desk.lock();
            let mut joined: Option<Question> = None;
            for asker in askers.into_iter().filter(|asker| !asker.reply.is_closed()) {
                if let Err(no) = self.room_for(&asker.question, joined.as_ref(), &desk) {
                    asker.reply.send(Err(no)).ok();
                    continue;
                }
                joined = Some(match joined {
                    Some(question) => question.join(asker.question),
                    None => asker.question,
                });
                replies.push(asker.reply);
                gave_up.push(asker.gave_up);
                displays.push(asker.display);
            }
            let picture = displays.iter_mut().find_map(|display| display.picture.take());
            let Some(question) = joined else { return };
            let Some((mut card, act)) = self.card(id.clone(), &question, displays) else { return };
            self.engine.store.mask().record(&mut card.covers);
            log_failure(self.engine.store.save_card(&card, None));
            self.engine.publish(Update::Card(card.clone().into()));
            self.journal(Event::Asked { act: act.clone(), card: id.clone() });
            let _counted = self.count(|progress| &mut progress.cards_waiting);
            desk.put(Waiting { card, act, question, task: self.clone(), settled, _counted });
            picture
        };
        let watch = async {
            let illustrate = async {
                if let Some(picture) = picture {
                    self.engine.illustrate(&id, picture.await);
                }
                std::future::pending().await
            };
            let why = tokio::select! {
                (why, ..) = select_all(gave_up) => why.unwrap_or(Void::PageGaveUp),
                never = illustrate => never,
            };
            self.engine.void_card(&id, why);
            std::future::pending().await
        };
        let result = tokio::select! {
            result = result => result.unwrap_or(Err(No::Void(Void::TaskEnded))),
            never = watch => never,
        };
        match result {
            Ok(permits) => {
                replies.into_iter().zip(permits).for_each(|(reply, permit)| drop(reply.send(Ok(permit))))
            }
            Err(no) => replies.into_iter().for_each(|reply| drop(reply.send(Err(no.clone())))),
        }
    }

    /// A double click asks once, and no page can bury the owner in cards.
    fn room_for(
        &self,
        question: &Question,
        joined: Option<&Question>,
        desk: &Desk,
    ) -> std::result::Result<(), No> {
        let waiting: Vec<_> = desk.of(&self.id).map(|waiting| &waiting.question).collect();
        let mut asked = waiting.iter().copied().chain(joined).flat_map(Question::actions);
        if self.ended.is_cancelled() {
            Err(No::Void(Void::TaskEnded))
        } else if asked.any(|other| question.actions().iter().any(|action| action.likeness == other.likeness))
        {
            Err(No::because("the same request was already on a card, and one yes sends it only once"))
        } else if waiting.len() >= MOST_CARDS_A_TASK
            || joined.is_some_and(|q| q.actions().len() >= MOST_ON_A_CARD)
        {
            Err(No::because("too many actions of this task are already waiting for the owner"))
        } else {
            Ok(())
        }
    }

    /// The gravest action gives the card its title, and its part comes first.
    fn card(&self, id: CardId, question: &Question, mut displays: Vec<Display>) -> Option<(Card, Act)> {
        // Before invisible characters are spelled out, which would disguise a secret that has one.
        for Display { act, button, part, .. } in &mut displays {
            let mask = self.engine.store.mask();
            mask.record(act);
            mask.record(button);
            mask.record(part);
        }
        displays.sort_by_key(|display| std::cmp::Reverse(display.act.kind));
        let Display { act, button, page, .. } = displays.first()?;
        // One click may send to several sites, and a warning about any of them is the card's.
        let mut destinations =
            displays.iter().filter_map(|display| url::Url::parse(&display.part.destination).ok());
        let looks_like = destinations.find_map(|url| looks_alike(url.host_str()?));
        let page = page.as_ref().and_then(Site::of);
        let kind = act.kind?;

        let mut answers = question.answers().to_vec();
        let often =
            |thing| self.engine.store.times_allowed_once(thing).is_ok_and(|times| times >= ONCE_TOO_OFTEN);
        if thing_asked(self, question).as_deref().is_some_and(often) {
            answers.sort_by_key(|answer| *answer != Answer::Always);
        }
        let unknown = |site| !self.engine.gate.read().knows(site, &self.standing.lock());
        // That a site to open or type into is unknown is what its card is about already.
        let from_elsewhere = |site| {
            let led_to = self.browsing.lock().led_to.contains(site);
            led_to || !matches!(kind, Kind::OpenSite | Kind::TypeOnSite) && unknown(site)
        };
        let card = Card {
            id,
            task: self.id.clone(),
            agent: self.agent.clone(),
            kind,
            title: act.title.clone(),
            verb: act.verb,
            tool: act.tool.clone(),
            deed: act.tool.as_ref().and(act.subject.clone()),
            site: act.site.clone(),
            looks_like,
            suggests_app: page.is_some() && self.engine.suggests_app(question, act.site.as_ref()),
            site_from_elsewhere: displays
                .iter()
                .filter_map(|display| display.act.site.as_ref())
                .any(from_elsewhere),
            page: page.filter(|page| Some(page) != act.site.as_ref()),
            amount: act.amount,
            button: button.as_deref().map(|words| reveal(words).into_owned()),
            picture: None,
            can_undo: act.can_undo,
            why: question.why().to_vec(),
            reason: question.why().iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
            covers: if answers.contains(&Answer::Task) { question.scopes() } else { Vec::new() },
            answers,
            state: CardState::Waiting,
            asked: Timestamp::now(),
            parts: Vec::new(),
        };
        let act = act.clone();
        Some((
            Card {
                parts: displays.into_iter().map(|display| display.part.rewritten(reveal)).collect(),
                ..card
            },
            act,
        ))
    }
}

/// Names what a saved rule would cover, for a card that offers one.
fn thing_asked(task: &Task, question: &Question) -> Option<String> {
    let offered = question.answers().contains(&Answer::Always);
    serde_json::to_string(&(&task.agent, question.scopes())).ok().filter(|_| offered)
}

impl Engine {
    /// The cards that wait, oldest first.
    pub fn cards(&self) -> Vec<Card> {
        let mut cards: Vec<Card> =
            self.desk.lock().cards.values().map(|waiting| waiting.card.clone()).collect();
        cards.sort_by_key(|card| card.asked);
        cards
    }

    pub fn card(&self, id: &CardId) -> Result<Card> {
        self.store.card(id)?.ok_or_else(|| EngineError::NoSuchCard(id.clone()))
    }

    /// All of a task's cards, oldest first.
    pub fn cards_of(&self, task: &TaskId) -> Result<Vec<Card>> {
        Ok(self.store.cards_of(task)?)
    }

    pub fn answer(&self, owner: &Owner, id: &CardId, answer: Answer, note: Option<String>) -> Result<Card> {
        let note =
            note.map(|note| self.store.mask().text(note.trim()).into_owned()).filter(|note| !note.is_empty());
        if note.as_ref().is_some_and(|note| note.len() > LONGEST_NOTE) {
            return Err(EngineError::Invalid(format!("shorten the note to {LONGEST_NOTE} bytes")));
        }
        let mut desk = self.desk.lock();
        // An ended task's cards are voided a moment after it ends.
        if desk.cards.get(id).is_some_and(|waiting| waiting.task.ended.is_cancelled()) {
            return Err(EngineError::Void(id.clone(), Void::TaskEnded));
        }
        let Some(mut waiting) = desk.take(id) else { return Err(self.why_not_waiting(id)) };
        let task = waiting.task.clone();
        let thing = thing_asked(&task, &waiting.question).filter(|_| answer == Answer::Once);
        let likenesses = waiting.question.actions().iter().map(|action| action.likeness).collect();
        let answered = waiting.question.answer(answer, owner, &mut task.standing.lock(), Instant::now());
        let result = match answered {
            Ok(Answered::Yes { permits, rules, checkout, sign_in }) => {
                task.browsing.lock().cover(checkout);
                task.browsing.lock().signing_in.begin(sign_in, waiting.act.subject.as_deref());
                let saved = rules.into_iter().try_for_each(|rule| self.save_rule(owner, rule).map(drop));
                saved.map(|()| permits).map_err(No::because)
            }
            Ok(Answered::No) => {
                task.denials.lock().insert(id.clone(), likenesses);
                Err(No::Denied { note: note.clone() })
            }
            Err(NotOffered(question)) => {
                let offered =
                    waiting.card.answers.iter().map(Answer::to_string).collect::<Vec<_>>().join(", ");
                desk.put(Waiting { question: *question, ..waiting });
                return Err(EngineError::NotOffered { card: id.clone(), answer, offered });
            }
        };
        waiting.card.state = CardState::Answered { answer, note: note.clone() };
        task.journal(Event::Answered { act: waiting.act, card: id.clone(), answer, note });
        self.show(&waiting.card, thing.as_deref());
        waiting.settled.send(result).ok();
        Ok(waiting.card)
    }

    /// Lets the agent ask again for what the owner denied on this card.
    pub fn lift_denial(&self, _: &Owner, id: &CardId) -> Result<()> {
        let task = self.live_task(&self.card(id)?.task).filter(|task| !task.ended.is_cancelled());
        let denied = task.as_ref().and_then(|task| Some((task, task.denials.lock().remove(id)?)));
        let (task, likenesses) = denied.ok_or_else(|| EngineError::NothingToLift(id.clone()))?;
        likenesses.iter().for_each(|likeness| task.standing.lock().lift_denial(likeness));
        task.journal(Event::DenialLifted { card: id.clone() });
        Ok(())
    }

    pub(crate) fn waiting_cards_of(&self, task: &TaskId) -> Vec<(CardId, String)> {
        let desk = self.desk.lock();
        let mut cards: Vec<_> = desk.of(task).map(|waiting| &waiting.card).collect();
        cards.sort_by_key(|card| card.asked);
        cards.into_iter().map(|card| (card.id.clone(), card.title.clone())).collect()
    }

    pub(crate) fn void_cards_of(&self, task: &TaskId, why: Void) {
        self.waiting_cards_of(task).iter().for_each(|(id, _)| self.void_card(id, why));
    }

    fn void_card(&self, id: &CardId, why: Void) {
        let mut desk = self.desk.lock();
        if let Some(mut waiting) = desk.take(id) {
            waiting.card.state = CardState::Void { why };
            waiting.task.journal(Event::Voided { card: id.clone(), why });
            self.show(&waiting.card, None);
            waiting.settled.send(Err(No::Void(why))).ok();
        }
    }

    /// A picture takes longer than a card may, so it follows.
    fn illustrate(&self, id: &CardId, picture: Option<tapfirst_browser::Picture>) {
        if let (Some(waiting), Some(picture)) = (self.desk.lock().cards.get_mut(id), picture) {
            waiting.card.picture = waiting.task.keep_picture(picture.mime, &picture.bytes);
            self.show(&waiting.card, None);
        }
    }

    fn show(&self, card: &Card, allowed_once: Option<&str>) {
        log_failure(self.store.save_card(card, allowed_once));
        self.publish(Update::Card(card.clone().into()));
    }

    fn why_not_waiting(&self, id: &CardId) -> EngineError {
        match self.card(id).map(|card| card.state) {
            Ok(CardState::Answered { answer, .. }) => EngineError::AlreadyAnswered(id.clone(), answer),
            Ok(CardState::Void { why }) => EngineError::Void(id.clone(), why),
            Ok(CardState::Waiting) => EngineError::NoSuchCard(id.clone()),
            Err(error) => error,
        }
    }
}
