//! Who said what in a task: the owner, a page or the agent.

mod addresses;
mod marks;
mod shown;

use std::{
    collections::{HashSet, VecDeque},
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

pub(crate) use addresses::sites_named_in;
use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::tools::Line;
use addresses::addresses_in;
use marks::members_of;
use shown::Shown;

const MOST_TYPED: usize = 200;
const LONGEST_DESTINATION: usize = 2_000;
const MOST_ADDRESSES: usize = 50_000;

#[derive(Default)]
pub(crate) struct Words {
    /// `None` for an outside agent, whose owner speaks to it elsewhere.
    owner: Option<String>,
    typed: Arc<Vec<String>>,
    /// What the agent typed that no page had shown it before.
    own: VecDeque<String>,
    /// The hosts in all that the agent wrote. A page that echoes one does not make it the page's.
    written_hosts: HashSet<String>,
    /// Hashes of the addresses that pages gave.
    given: HashSet<u64>,
    /// The agent has shown itself a page of its own making, so it could have put any address on one.
    doubts_addresses: bool,
    hasher: RandomState,
    shown: Shown,
}

impl Words {
    pub fn of_owner(text: &str) -> Self {
        Self { owner: Some(text.into()), ..Self::default() }
    }

    /// A follow-up has the earlier task's pages, and what the agent wrote on them.
    pub fn carry_on_from(&mut self, earlier: Self) {
        *self = Self { owner: self.owner.take(), ..earlier };
    }

    pub fn owner_text(&self) -> &str {
        self.owner.as_deref().unwrap_or_default()
    }

    pub fn owner_wrote(&mut self, text: &str) {
        if let Some(owner) = &mut self.owner {
            owner.extend([text, "\n"]);
        }
    }

    pub fn typed(&self) -> Arc<Vec<String>> {
        self.typed.clone()
    }

    /// Whether each word of the text is a word that the owner wrote.
    pub fn is_owners(&self, text: &str) -> bool {
        let owner = self.owner_text().to_lowercase();
        let owners: HashSet<&str> = words_of(&owner).collect();
        // Punctuation can carry data too, so there may be little of it unless the owner wrote just that.
        let text = text.to_lowercase();
        let marks = text.chars().filter(|c| !c.is_alphanumeric() && *c != ' ').count();
        words_of(&text).all(|word| owners.contains(word)) && (marks <= 2 || owner.contains(&text))
    }

    pub fn agent_typed(&mut self, text: &str) {
        self.agent_wrote(text);
        let is_new = |member| self.shown.source_of(member).is_none();
        if text.len() <= LONGEST_DESTINATION && members_of(text).all(is_new) {
            self.own.push_front(text.into());
            self.own.truncate(MOST_TYPED);
        }
        let typed = Arc::make_mut(&mut self.typed);
        typed.drain(..typed.len().saturating_sub(MOST_TYPED));
        typed.push(text.into());
    }

    /// Notes the addresses in the text, also those inside another address.
    pub fn agent_wrote(&mut self, text: &str) {
        let decoded = percent_decode_str(text).decode_utf8_lossy();
        for url in
            decoded.split(['=', '&', '?', '#', '[', ']']).chain(decoded.split('/')).flat_map(addresses_in)
        {
            if !self.was_given(&url) {
                self.written_hosts.extend(url.host_str().map(String::from));
            }
        }
    }

    /// `source` is what a card calls it: a site, or an app's tool.
    pub fn page_said(&mut self, text: &str, source: &str) {
        if self.given.len() > MOST_ADDRESSES {
            self.given.clear();
        }
        let links = LinkFinder::new().kinds(&[LinkKind::Url]).links(text);
        for url in links.filter_map(|link| Url::parse(link.as_str()).ok()) {
            self.page_gave(&url);
        }
        self.was_shown(text, source);
    }

    /// For a file or a command's output. The agent can put any address there, so none counts as given.
    pub fn was_shown(&mut self, text: &str, source: &str) {
        self.shown.add(text, source);
    }

    pub fn page_gave(&mut self, url: &Url) {
        if !self.is_echo(url) {
            self.given.insert(self.hasher.hash_one(url));
        }
    }

    pub fn doubt_addresses(&mut self) {
        self.doubts_addresses = true;
    }

    pub fn was_given(&self, url: &Url) -> bool {
        !self.doubts_addresses && self.given.contains(&self.hasher.hash_one(url))
    }

    /// Whether the address is the agent's own, though a page may be offering it.
    pub fn is_echo(&self, url: &Url) -> bool {
        !self.was_given(url) && url.host_str().is_some_and(|host| self.written_hosts.contains(host))
    }

    /// The role and name of an element in the latest outline that has it.
    pub fn element(&self, reference: &str) -> Option<String> {
        let marker = format!("[ref={reference}]");
        let lines = self
            .shown
            .texts()
            .take(4)
            .flat_map(|outline| outline.lines())
            .filter(|line| line.contains(&marker));
        let line = lines.flat_map(Line::all).find(|line| line.reference == Some(reference))?;
        Some(if line.words.is_empty() {
            line.role.into()
        } else {
            format!("{} \"{}\"", line.role, line.words)
        })
    }

    /// Newest first.
    pub fn latest_read(&self) -> Vec<Arc<str>> {
        self.shown.texts().cloned().collect()
    }

    pub fn wrote(&self, text: &str) -> bool {
        self.typed.iter().any(|typed| typed.contains(text))
    }
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
