//! Who said what in a task: the owner, a page or the agent.

use std::{
    collections::{HashSet, VecDeque},
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use tapfirst_gate::Site;
use url::Url;

use crate::tools::Line;

const MOST_TYPED: usize = 200;
const LONGEST_DESTINATION: usize = 2_000;
const MOST_NESTED: usize = 100;
/// Endings of file names that are also top-level domains.
const FILE_ENDINGS: [&str; 12] = ["cc", "java", "md", "ml", "mov", "pm", "ps", "py", "rs", "sh", "tf", "zip"];
const MOST_ADDRESSES: usize = 50_000;
const MOST_READ_BYTES: usize = 512 * 1024;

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
    /// The latest tool results.
    read: VecDeque<Arc<str>>,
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
        if text.len() <= LONGEST_DESTINATION && !self.was_read(text) {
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

    pub fn page_said(&mut self, text: &str) {
        if self.given.len() > MOST_ADDRESSES {
            self.given.clear();
        }
        let links = LinkFinder::new().kinds(&[LinkKind::Url]).links(text);
        for url in links.filter_map(|link| Url::parse(link.as_str()).ok()) {
            self.page_gave(&url);
        }
        self.was_shown(text);
    }

    /// For a file or a command's output. The agent can put any address there, so none counts as given.
    pub fn was_shown(&mut self, text: &str) {
        self.read.push_front(text.into());
        while self.read.len() > 1 && self.read.iter().map(|text| text.len()).sum::<usize>() > MOST_READ_BYTES
        {
            self.read.pop_back();
        }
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

    /// Whether a recipient, address or account number did not come from the owner. An outside agent may
    /// have had it from them, unless a page showed it first or filled it in.
    pub fn came_from_elsewhere(&self, value: &str) -> bool {
        let own: Vec<&str> = self.own.iter().map(String::as_str).collect();
        let vouched = self.owner.clone().unwrap_or_else(|| own.join("\n")).to_lowercase();
        let (value, squashed) = (value.to_lowercase(), squash(&vouched));
        // Part of a mail address is another address, so those must match whole.
        let known: HashSet<&str> = mail_addresses(&vouched).collect();
        value.split([',', ';', '\n']).any(|piece| match mail_addresses(piece).collect::<Vec<_>>()[..] {
            [] => !squashed.contains(&squash(piece)),
            ref addresses => !addresses.iter().all(|address| known.contains(address)),
        })
    }

    /// The role and name of an element in the latest outline that has it.
    pub fn element(&self, reference: &str) -> Option<String> {
        let marker = format!("[ref={reference}]");
        let lines = self
            .read
            .iter()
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
        self.read.iter().cloned().collect()
    }

    pub fn wrote(&self, text: &str) -> bool {
        self.typed.iter().any(|typed| typed.contains(text))
    }

    fn was_read(&self, text: &str) -> bool {
        let mut pieces = text.split([',', ';', '\n']).map(str::trim).filter(|piece| piece.len() > 5);
        pieces.any(|piece| {
            if piece.contains('@') {
                let address = piece.to_lowercase().replace(' ', "");
                if self.read.iter().any(|read| read.to_lowercase().contains(&address)) {
                    return true;
                }
            }
            let spellings = [piece.to_owned(), piece.to_lowercase(), piece.replace(' ', "")];
            self.read.iter().any(|read| spellings.iter().any(|spelling| read.contains(spelling.as_str())))
        })
    }
}

/// The sites that the owner's text names. The domain of a mail address is not one, and nor is `README.md`.
pub(crate) fn sites_named_in(text: &str) -> Vec<Site> {
    let lower = text.to_lowercase();
    let is_file = |url: &Url| {
        let host = url.host_str().unwrap_or_default();
        host.rsplit('.').next().is_some_and(|ending| FILE_ENDINGS.contains(&ending))
            && !host.starts_with("www.")
            && !lower.contains(&format!("://{host}"))
    };
    // An address inside another, such as a redirect's, is that site's word and not the owner's.
    let outermost = text
        .split_whitespace()
        .flat_map(|word| word.split([',', ';']))
        .filter_map(|word| addresses_in(word).min_by_key(|url| std::cmp::Reverse(url.as_str().len())));
    outermost.filter(|url| !is_file(url)).filter_map(|url| Site::of(&url)).collect()
}

/// Addresses as people write them: with or without a scheme, in brackets or before a full stop.
fn addresses_in(text: &str) -> impl Iterator<Item = Url> {
    let tokens = text.split(|c: char| c.is_whitespace() || "\"'<>()`,;“”‘’«»，。、".contains(c));
    tokens.flat_map(|token| {
        let token = token.trim_end_matches(['.', ':', '!', '?', '*']).trim_start_matches('*');
        let starts = token.match_indices("http://").chain(token.match_indices("https://"));
        let full: Vec<Url> =
            starts.take(MOST_NESTED).filter_map(|(at, _)| Url::parse(token.get(at..)?).ok()).collect();
        let bare = bare_address(token).filter(|_| full.is_empty());
        full.into_iter().chain(bare)
    })
}

fn bare_address(token: &str) -> Option<Url> {
    let authority = token.split('/').next()?;
    let url = Url::parse(&format!("http://{token}")).ok().filter(|_| !authority.contains('@'))?;
    let plausible = match url.host()? {
        url::Host::Domain(name) => {
            name == "localhost" || name.rsplit_once('.').is_some_and(|(_, end)| end.len() > 1)
        }
        // The parser also takes "39.95" for an address.
        url::Host::Ipv4(_) => authority.matches('.').count() == 3,
        url::Host::Ipv6(_) => true,
    };
    plausible.then_some(url)
}

fn mail_addresses(text: &str) -> impl Iterator<Item = &str> {
    LinkFinder::new().kinds(&[LinkKind::Email]).links(text).map(|link| link.as_str())
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Without case, spaces or dashes, so that an account number matches however it is grouped.
fn squash(text: &str) -> String {
    text.to_lowercase().replace(|c: char| c.is_whitespace() || c == '-', "")
}
