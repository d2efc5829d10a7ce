//! Every write is a change.

use tapfirst_gate::{Digest, Kind};
use url::Url;

use crate::{Body, Change, Class, Context, Field, Message, Request, Resource, Verb, mask_card_numbers};

pub fn classify(request: &Request, context: &Context) -> Class {
    match (request.resource, request.body) {
        (Resource::Ping, _) => Class::Noise,
        _ if request.method.is_safe() => Class::Read,
        (_, Body::Bytes(bytes)) => Class::Change(Box::new(change(request.url, bytes, context))),
        (_, Body::Spilled { .. }) => Class::Change(Box::new(change(request.url, b"", context))),
    }
}

pub fn classify_message(message: &Message, context: &Context) -> Class {
    Class::Change(Box::new(change(message.url, message.payload, context)))
}

pub fn typed_line(url: &Url, line: &str, context: &Context) -> Change {
    Change { verb: Verb::Run, ..change(url, line.as_bytes(), context) }
}

fn change(url: &Url, body: &[u8], context: &Context) -> Change {
    let field = |(name, value): (std::borrow::Cow<str>, std::borrow::Cow<str>)| Field {
        label: name.to_string(),
        value: if name.contains("pass") { "••••".into() } else { mask_card_numbers(&value).into() },
        name: name.into(),
        ..Field::default()
    };
    Change {
        kind: Kind::Send,
        verb: Verb::Submit,
        address: url.path().into(),
        button: context.gesture.and_then(|(gesture, _)| Some(gesture.control.as_ref()?.name.clone())),
        fields: url::form_urlencoded::parse(body).take(100).map(field).collect(),
        files: Vec::new(),
        recipients: Vec::new(),
        total: None,
        amount_sent: None,
        places_order: false,
        payment_step: false,
        legible: true,
        likeness: Digest::of([url.as_str().as_bytes(), body]),
        card_number: false,
        doubt: None,
        exact: url.to_string(),
    }
}
