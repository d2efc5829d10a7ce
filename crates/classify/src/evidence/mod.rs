//! All that is known about one request or message, in the terms that the rules use.

mod button;
mod purpose;
mod segment;

use http::Method;
use tapfirst_gate::Site;
use url::Url;

pub(crate) use button::{Button, Buying, searches};
pub(crate) use purpose::{ACTS, Purpose, is_sql_write};
pub use segment::has_token;
pub(crate) use segment::{Segment, is_token, tokens_in};

use crate::{
    Context, Control, Motion, Page, PageField, Request, Resource, card_number,
    content::{Content, Entry},
    words::{Sense, senses},
};

/// Fewer letters than this turn up anywhere by chance.
pub(crate) const TELLING: usize = 4;

pub(crate) struct Evidence<'a> {
    pub url: &'a Url,
    /// Absent for a WebSocket message.
    pub request: Option<&'a Request<'a>>,
    /// With any override applied.
    pub method: Method,
    pub context: &'a Context<'a>,
    pub content: Content,
    pub purpose: Purpose,
    pub button: Button<'a>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        url: &'a Url,
        request: Option<&'a Request>,
        mut content: Content,
        context: &'a Context,
    ) -> Self {
        let button = Button::of(context);
        mark_typed(&mut content, context);
        let purpose = Purpose::of(request.map_or("", |_| url.path()), request, &mut content, &button);
        let method = request.map_or(Method::POST, |request| method(request, &content));
        Self { url, request, method, context, content, purpose, button }
    }

    pub fn resource(&self) -> Resource {
        self.request.map_or(Resource::Fetch, |request| request.resource)
    }

    /// It loads a document, as a link or a form does.
    pub fn navigates(&self) -> bool {
        matches!(self.resource(), Resource::Page | Resource::Frame)
    }

    pub fn page(&self) -> Option<&'a Page> {
        self.context.gesture.filter(|_| self.button.is_in_play).map(|(gesture, _)| &gesture.page)
    }

    pub fn control(&self) -> Option<&'a Control> {
        self.context.gesture.and_then(|(gesture, _)| gesture.control.as_ref())
    }

    /// The fields of the form that the agent last used.
    pub fn page_fields(&self) -> &'a [PageField] {
        self.control().map_or(&[], |control| &control.fields)
    }

    /// Something that the agent did to this page set it off.
    pub fn is_prompted(&self) -> bool {
        let is_idle = |motion| matches!(motion, Motion::Navigate | Motion::Hover);
        (self.context.touched || self.resource() == Resource::Page)
            && self.context.follows_gesture
            && self.context.gesture.is_some_and(|(gesture, _)| !is_idle(gesture.motion))
    }

    /// Its path picks one thing out.
    pub fn has_id_in_path(&self) -> bool {
        self.purpose.path.iter().any(|segment| segment.is_id)
    }

    pub fn is_cross_site(&self) -> bool {
        self.context.page.is_some_and(|page| Site::of(page) != Site::of(self.url))
    }

    /// Some frameworks name the procedure in a header, and send every call to one address.
    pub fn calls_in_headers(&self) -> impl Iterator<Item = &'a str> {
        self.request.into_iter().flat_map(Request::calls_in_headers)
    }

    pub fn has_cookies(&self) -> bool {
        self.request.is_some_and(|request| request.headers.contains_key("cookie"))
    }

    /// Whether this text is anywhere in what the page chose to send.
    pub fn carries(&self, text: &str) -> bool {
        let in_request = |request: &Request| {
            let own =
                request.headers.iter().filter(|(name, _)| !matches!(name.as_str(), "referer" | "cookie"));
            let body = request.body.slice(0..request.body.len()).unwrap_or_default();
            let mut places =
                own.map(|(_, value)| value.as_bytes()).chain([self.url.path().as_bytes(), &body]);
            places.any(|place| memchr::memmem::find(place, text.as_bytes()).is_some())
        };
        self.content.entries.iter().any(|entry| entry.value.contains(text))
            || self.request.is_some_and(in_request)
    }

    pub fn carries_typed(&self) -> bool {
        self.content.entries.iter().any(|entry| entry.typed)
    }

    /// It carries the agent's input as something other than what to search for or how to list it.
    pub fn carries_typed_beyond_query(&self) -> bool {
        self.content
            .entries
            .iter()
            .any(|entry| entry.entered && !entry.lineage().has(senses!(Query | Paging)))
    }

    /// It holds something that the agent entered. What cannot be read is searched as bytes.
    pub fn carries_entered(&self) -> bool {
        let Context { typed, spent, .. } = self.context;
        let mut samples = typed.iter().filter(|text| !spent.contains(text)).map(|text| sample_of(text));
        self.content.entries.iter().any(|entry| entry.entered)
            || self.content.flaw.is_some()
                && samples.any(|sample| sample.len() >= TELLING && self.carries(sample))
    }

    /// It proves who sends it by a header, as a page with a token does.
    pub fn has_credential(&self) -> bool {
        self.request.is_some_and(|request| request.headers.contains_key("authorization"))
    }

    /// It has both someone to go to and something to tell them.
    pub fn is_addressed_message(&self) -> bool {
        let said = || self.content.telling().filter(|entry| !entry.parents.has(Sense::Query));
        said().any(|entry| entry.lineage().has(Sense::Recipient) && !is_date(&entry.value))
            && said().any(|entry| entry.senses.has(senses!(Content | Amount)))
    }

    /// One character, from a page that has a box for each of a one-time code's. It goes under its box's name, or
    /// a script has numbered it. An amount or a quantity beside it is none.
    pub fn is_code_digit(&self, entry: &Entry) -> bool {
        let is_box = |field: &PageField| field.autocomplete == "one-time-code";
        let fields = || self.page_fields().iter();
        let is_numbered = || entry.name.contains(char::is_numeric) && !entry.senses.has(Sense::Amount);
        entry.value.len() == 1
            && fields().filter(|field| is_box(field)).count() >= 4
            && fields().find(|field| field.name == entry.name).map_or_else(is_numbered, is_box)
    }

    pub fn is_secret(&self, entry: &Entry) -> bool {
        let is_password = |field: &&PageField| {
            field.kind == "password"
                || ["password", "one-time-code"].iter().any(|kind| field.autocomplete.contains(kind))
        };
        let is_flag = matches!(entry.value.as_str(), "true" | "false" | "on");
        let is_named =
            entry.senses.has(Sense::Secret) || entry.parents.has(Sense::Secret) && entry.senses.is_empty();
        !entry.is_blank()
            && (is_named && !is_flag && !entry.switch
                || self.is_code_digit(entry)
                || (self.page_fields().iter().filter(is_password))
                    .any(|field| field.name == entry.name || field.value == entry.value))
    }

    pub fn carries_secret(&self) -> bool {
        self.content.entries.iter().any(|entry| self.is_secret(entry))
    }

    /// The card numbers that it holds, whole or spread over neighbouring fields.
    pub fn card_numbers(&self) -> impl Iterator<Item = card_number::Spread> {
        card_number::among(self.content.entries.iter().map(|entry| entry.value.as_str())).into_iter()
    }

    pub fn carries_typed_card_number(&self) -> bool {
        let digits: String =
            self.context.typed.iter().flat_map(|text| text.chars()).filter_map(card_number::digit).collect();
        digits.len() >= card_number::SHORTEST
            && self.card_numbers().any(|number| digits.contains(&number.digits))
    }

    /// It holds a card's details, or a token that stands for a means of payment.
    pub fn carries_payment(&self) -> bool {
        self.content.entries.iter().any(|entry| {
            !entry.is_blank()
                && !entry.is_off()
                && (entry.lineage().has(senses!(Card | Payment))
                    || ["pm_", "tok_"].iter().any(|prefix| entry.value.starts_with(prefix)))
        })
    }
}

pub(crate) fn is_date(value: &str) -> bool {
    let part = |range| value.get(range).is_some_and(|part: &str| part.bytes().all(|b| b.is_ascii_digit()));
    part(0..4) && value.get(4..5) == Some("-") && part(5..7) && value.get(7..8) == Some("-")
}

/// Pages change line breaks and add markup, so one line of what was typed stands for all of it.
fn sample_of(typed: &str) -> &str {
    let line = typed.lines().map(str::trim).max_by_key(|line| line.len()).unwrap_or_default();
    line.get(..line.floor_char_boundary(48)).unwrap_or_default()
}

pub(crate) fn is_in(typed: &str, value: &str) -> bool {
    holds(value, sample_of(typed))
}

fn holds(value: &str, sample: &str) -> bool {
    !sample.is_empty() && (value.trim() == sample || sample.len() >= TELLING && value.contains(sample))
}

fn mark_typed(content: &mut Content, context: &Context) {
    if content.entries.is_empty() {
        return;
    }
    let is_typing = context.gesture.is_some_and(|(gesture, _)| gesture.motion == Motion::Type);
    for text in context.typed {
        let sample = sample_of(text);
        // Once the agent has moved on, a figure or two are as likely the page's own.
        let is_at_hand = context.touched && (context.follows_gesture || is_typing);
        let is_spent =
            context.spent.contains(text) || sample.len() < TELLING && !is_at_hand && !context.own_code;
        for entry in content.entries.iter_mut().filter(|entry| !entry.entered && holds(&entry.value, sample))
        {
            (entry.typed, entry.entered) = (true, !is_spent);
        }
    }
}

/// An override can make a request graver, never more harmless.
fn method(request: &Request, content: &Content) -> Method {
    let in_headers =
        ["x-http-method-override", "x-http-method", "x-method-override"].map(|name| request.header(name));
    let in_fields =
        content.entries.iter().filter(|entry| entry.senses.has(Sense::Method) && entry.depth == 1);
    let named = || in_headers.into_iter().chain(in_fields.clone().map(|entry| entry.value.as_str()));
    [Method::DELETE, Method::PUT, Method::PATCH, Method::POST]
        .into_iter()
        .filter(|method| method != Method::POST || request.method.is_safe())
        .find(|method| {
            method == request.method || named().any(|name| name.eq_ignore_ascii_case(method.as_str()))
        })
        .unwrap_or_else(|| request.method.clone())
}
