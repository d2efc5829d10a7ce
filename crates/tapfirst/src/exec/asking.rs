//! Cards in a terminal that a sandboxed command shares.
//!
//! A command can make a terminal type things, by sending it questions that terminals answer. So an answer must
//! start with a number that is made up for the prompt, and the command's output is held back while it shows.

use std::{
    collections::{HashSet, VecDeque},
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use anstream::eprintln;
use tapfirst_gate::CardId;
use tapfirst_store::{Card, CardState};

use super::console::Console;
use crate::{
    client::Client,
    follow::prompt::{Prompt, Reply},
    terminal::{BOLD, HEED, line},
};

/// After this many lines without the number, the terminal is not believed any more.
const MOST_MISSES: u32 = 5;

pub struct Asking<'a> {
    client: &'a Client,
    seen: HashSet<CardId>,
    queued: VecDeque<Arc<Card>>,
    open: Option<(Arc<Card>, String)>,
    misses: u32,
}

impl<'a> Asking<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, seen: HashSet::new(), queued: VecDeque::new(), open: None, misses: 0 }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn take(&mut self, card: Arc<Card>, console: &mut Console) {
        if card.state != CardState::Waiting {
            self.queued.retain(|queued| queued.id != card.id);
            if self.open.as_ref().is_some_and(|(open, _)| open.id == card.id) {
                self.withdraw(console);
            }
        } else if self.seen.insert(card.id.clone()) {
            self.queued.push_back(card);
        }
    }

    /// Shows the next card, if there is one. Returns whether a prompt is open.
    pub fn prompt_next(&mut self, console: &mut Console) -> bool {
        while self.open.is_none()
            && let Some(card) = self.queued.pop_front()
        {
            if console.can_ask() && self.misses < MOST_MISSES {
                console.take_back();
                let number = (1000 + RandomState::new().hash_one(&card.id) % 9000).to_string();
                Prompt::Card(card.clone()).show();
                invite(&card, &number);
                self.open = Some((card, number));
            } else {
                console.restore();
                Prompt::Card(card.clone()).show();
                Prompt::Card(card.clone()).point_elsewhere(&card.task);
                console.give_to_command();
            }
        }
        self.is_open()
    }

    pub async fn read(&mut self, typed: &[u8], console: &mut Console) {
        let Some((card, number)) = self.open.clone() else { return };
        let typed = String::from_utf8_lossy(typed);
        let answer = typed.trim().strip_prefix(&number);
        self.misses += u32::from(answer.is_none());
        match answer.and_then(|answer| Prompt::Card(card.clone()).read(answer)) {
            Some(Reply::Answer(id, answer)) => {
                self.misses = 0;
                if let Err(error) =
                    self.client.post::<Card>(&format!("/api/cards/{id}/answer"), &answer).await
                {
                    eprintln!("{HEED}! {}{HEED:#}", line(&error.to_string()));
                }
            }
            _ if self.misses < MOST_MISSES => return invite(&card, &number),
            _ => Prompt::Card(card.clone()).point_elsewhere(&card.task),
        }
        self.open = None;
        console.give_to_command();
    }

    pub fn close(&mut self, console: &mut Console) {
        self.queued.clear();
        self.withdraw(console);
    }

    /// Half an answer, with its number, must not reach the command.
    fn withdraw(&mut self, console: &mut Console) {
        if self.open.take().is_some() {
            console.take_back();
            eprintln!("\nThat card no longer waits.");
            console.give_to_command();
        }
    }
}

fn invite(card: &Arc<Card>, number: &str) {
    eprintln!(
        "\nThe command shares this terminal, so start your answer with {BOLD}{number}{BOLD:#}, as in: {number} d"
    );
    Prompt::Card(card.clone()).invite();
}
