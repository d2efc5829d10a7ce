//! The secrets that an installation knows, and what is done about them.

use std::{
    borrow::Cow,
    fmt,
    io::{self, BufRead, BufReader, Read},
    sync::{Arc, OnceLock},
};

use flate2::bufread::MultiGzDecoder;
use parking_lot::RwLock;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tapfirst_gate::Site;

use crate::{
    finder::{Finder, Found},
    spellings::is_number,
};

/// What stands in a secret's place.
pub const MASKED: &str = "••••";
/// The fewest characters that can be masked. Fewer would turn up in every other word and price.
pub const SHORTEST: usize = 4;
/// Local model servers are given placeholders such as `test` or `ollama`, which are ordinary words.
pub const SHORTEST_KEY: usize = 12;
const MOST_PASSING: usize = 256;
/// A body is read in pieces, which overlap by more than any secret takes up.
const PIECE: u64 = 1 << 20;
const OVERLAP: usize = 64 << 10;
const MOST_INFLATED: u64 = 1 << 30;
/// A record's member of this name is a picture in Base64, where a short secret turns up by chance.
const PICTURE: &str = "$picture";

/// Where a secret may be sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    /// A saved password or its one-time code: to this site only.
    To(Site),
    /// A key or a seed: agents send it nowhere.
    Nowhere,
    /// The owner typed it on this site, so it goes wherever their own browser would have sent it.
    Free(Option<Site>),
}

/// How a secret came to be known. All but sealed ones are forgotten at a restart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// Under this name.
    Sealed(String),
    /// In the field with this identity.
    Typed(u64),
    Used,
}

#[derive(Clone)]
struct Secret {
    source: Source,
    value: Arc<str>,
    bound: Bound,
}

struct Known {
    secrets: Vec<Secret>,
    finder: OnceLock<Finder>,
}

/// Clones share what they know. While that is nothing, no text is looked at.
#[derive(Clone, Default)]
pub struct Mask(Arc<RwLock<Option<Arc<Known>>>>);

impl Mask {
    pub fn is_empty(&self) -> bool {
        self.0.read().is_none()
    }

    /// A sealed secret replaces the one of its name. A typed one replaces its field's, if that is the same
    /// text a key earlier: a page that empties the field does not make it forgotten.
    pub fn learn(&self, source: Source, value: &str, bound: Bound) {
        let digits = value.replace(|c: char| c.is_whitespace() || "-+.".contains(c), "");
        let value = if matches!(source, Source::Typed(_)) && is_number(&digits) { &digits } else { value };
        let one_key_less = |old: &str| old.strip_prefix(value).is_some_and(|rest| rest.chars().count() == 1);
        let replaces = |old: &Secret| match source {
            _ if old.source != source => false,
            Source::Sealed(_) => true,
            Source::Typed(_) => value.starts_with(&*old.value) || one_key_less(&old.value),
            Source::Used => *old.value == *value && old.bound == bound,
        };
        if value.is_empty() || bound == Bound::Nowhere && value.len() < SHORTEST_KEY {
            return;
        }
        self.edit(|secrets| {
            secrets.retain(|old| !replaces(old));
            let is_passing = |secret: &Secret| !matches!(secret.source, Source::Sealed(_));
            if secrets.iter().filter(|secret| is_passing(secret)).count() >= MOST_PASSING {
                secrets.iter().position(is_passing).map(|oldest| secrets.remove(oldest));
            }
            secrets.push(Secret { source: source.clone(), value: value.into(), bound: bound.clone() });
        });
    }

    /// For a secret of this site whose value is not known yet. [`Self::learn`] gives it one.
    pub fn expect(&self, name: String, site: Site) {
        let secret = Secret { source: Source::Sealed(name), value: "".into(), bound: Bound::To(site) };
        self.edit(|secrets| secrets.push(secret));
    }

    pub fn forget(&self, source: &Source) {
        self.edit(|secrets| secrets.retain(|secret| secret.source != *source));
    }

    /// Whether the site has been, or may be, given a secret.
    pub fn concerns(&self, site: &Site) -> bool {
        self.known().is_some_and(|known| known.secrets.iter().any(|secret| secret.site() == Some(site)))
    }

    pub fn shows_in(&self, text: &str) -> bool {
        self.known().is_some_and(|known| !known.find(text.as_bytes()).is_empty())
    }

    pub fn text<'a>(&self, text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
        let text = text.into();
        self.known().and_then(|known| known.masked(&text)).map_or(text, Cow::Owned)
    }

    /// Masks every text in a record, and returns whether there was anything to mask.
    pub fn record<T: Serialize + DeserializeOwned>(&self, record: &mut T) -> bool {
        let Some(known) = self.known() else { return false };
        let Ok(mut json) = serde_json::to_value(&*record) else { return false };
        let mut edits = Vec::new();
        known.edits(&json, &mut String::new(), &mut edits);
        if edits.is_empty() {
            return false;
        }
        let mut swap_and_read = |edits: &mut [(String, Value)]| {
            for (pointer, text) in edits {
                json.pointer_mut(pointer).into_iter().for_each(|place| std::mem::swap(place, text));
            }
            T::deserialize(&json).map(|masked| *record = masked).is_ok()
        };
        if !swap_and_read(&mut edits) {
            // A poor password is one of tapfirst's own words, such as a card's kind. Those stay.
            swap_and_read(&mut edits);
            for edit in edits.chunks_mut(1) {
                if !swap_and_read(edit) {
                    swap_and_read(edit);
                }
            }
        }
        true
    }

    /// The secrets in something that is about to be sent to a site. Gzip is looked into.
    pub fn carried(&self, bytes: impl Read, to: &Site) -> io::Result<Carried> {
        let Some(known) = self.known() else { return Ok(Carried::Nothing) };
        let mut bytes = BufReader::new(bytes);
        if !bytes.fill_buf()?.starts_with(&[0x1f, 0x8b, 8]) {
            return known.carried(bytes, to);
        }
        let mut inflated = MultiGzDecoder::new(bytes).take(MOST_INFLATED);
        let carried = known.carried(&mut inflated, to)?;
        if inflated.limit() == 0 { Err(io::Error::other("it unpacks to over 1 GB")) } else { Ok(carried) }
    }

    fn known(&self) -> Option<Arc<Known>> {
        self.0.read().clone()
    }

    fn edit(&self, edit: impl FnOnce(&mut Vec<Secret>)) {
        let mut known = self.0.write();
        let mut secrets = known.as_ref().map(|known| known.secrets.clone()).unwrap_or_default();
        edit(&mut secrets);
        *known = (!secrets.is_empty()).then(|| Arc::new(Known { secrets, finder: OnceLock::new() }));
    }
}

/// Later ones are graver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carried {
    #[default]
    Nothing,
    /// A saved secret of the site that it goes to.
    Own,
    /// A secret that is not for that site.
    Foreign,
}

impl Secret {
    fn site(&self) -> Option<&Site> {
        match &self.bound {
            Bound::To(site) | Bound::Free(Some(site)) => Some(site),
            Bound::Nowhere | Bound::Free(None) => None,
        }
    }
}

impl Known {
    fn find(&self, bytes: &[u8]) -> Vec<Found> {
        self.finder.get_or_init(|| Finder::new(self.secrets.iter().map(|secret| &*secret.value))).find(bytes)
    }

    fn masked(&self, text: &str) -> Option<String> {
        let mut found = self.find(text.as_bytes());
        found.sort_by_key(|found| found.place.start);
        found.first()?;
        let (mut masked, mut done) = (String::new(), 0);
        for Found { place, .. } in found {
            if let Some(between) = text.get(done..text.floor_char_boundary(place.start)) {
                masked.extend([between, MASKED]);
            }
            done = done.max(text.ceil_char_boundary(place.end));
        }
        Some(masked + text.get(done..).unwrap_or_default())
    }

    /// Collects each text that holds a secret: its JSON pointer, and what it should be instead.
    fn edits(&self, value: &Value, pointer: &mut String, edits: &mut Vec<(String, Value)>) {
        let mut descend = |key: &str, inner: &Value| {
            let length = pointer.len();
            pointer.extend(["/", &key.replace('~', "~0").replace('/', "~1")]);
            self.edits(inner, pointer, edits);
            pointer.truncate(length);
        };
        match value {
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, one)| descend(&at.to_string(), one))
            }
            Value::Object(members) => {
                members
                    .iter()
                    .filter(|(key, _)| *key != PICTURE)
                    .for_each(|(key, member)| descend(key, member));
            }
            Value::String(text) => edits.extend(self.masked(text).map(|text| (pointer.clone(), text.into()))),
            _ => {}
        }
    }

    fn carried(&self, mut bytes: impl Read, to: &Site) -> io::Result<Carried> {
        let (mut piece, mut carried) = (Vec::new(), Carried::Nothing);
        while carried < Carried::Foreign && bytes.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
            carried = carried.max(self.carried_in(&piece, to));
            piece.drain(..piece.len().saturating_sub(OVERLAP));
        }
        Ok(carried)
    }

    /// People use one password on several sites, or a longer form of it. A secret is not foreign where it is
    /// only part of one that belongs to the site.
    fn carried_in(&self, bytes: &[u8], to: &Site) -> Carried {
        let found = self.find(bytes).into_iter();
        let mut found: Vec<_> =
            found.filter_map(|found| Some((found.place, self.secrets.get(found.secret)?))).collect();
        let belongs = |secret: &Secret| secret.site() == Some(to);
        found.sort_by_key(|(place, secret)| (place.start, !belongs(secret)));
        let (mut own_until, mut carried) = (0, Carried::Nothing);
        for (place, secret) in found {
            if belongs(secret) {
                own_until = own_until.max(place.end);
            }
            match secret.bound {
                Bound::Free(_) => {}
                _ if place.end <= own_until => carried = Carried::Own,
                _ => return Carried::Foreign,
            }
        }
        carried
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mask").finish_non_exhaustive()
    }
}
