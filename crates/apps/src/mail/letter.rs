//! A mail to be sent or kept as a draft. Its bytes, its envelope and its card come from the same values.

use std::{collections::BTreeSet, path::Path};

use lettre::{
    Address,
    address::Envelope,
    message::{
        Attachment, Body, Mailbox, MultiPart, SinglePart,
        header::{ContentTransferEncoding, ContentType},
    },
};
use tapfirst_classify::{Change, Field, File, Verb, mask_card_numbers};
use tapfirst_gate::Digest;
use tokio::io::AsyncReadExt;

use super::{change, field};
use crate::{AppError, Files, error::Result};

const MOST_RECIPIENTS: usize = 100;
const LONGEST_SUBJECT: usize = 900;
const LONGEST_BODY: usize = 100_000;
const MOST_ATTACHMENTS: usize = 20;
const ATTACHED_BYTES: usize = 25 << 20;
const SHOWN_OF_EXACT: usize = 16_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Line {
    To,
    Cc,
    Bcc,
}

pub(super) struct Recipient {
    pub line: Line,
    pub address: Address,
    /// It was taken from the message that this one answers.
    pub from_mail: bool,
}

pub(super) struct Letter {
    pub from: Mailbox,
    pub recipients: Vec<Recipient>,
    pub subject: String,
    pub body: String,
    /// The message ids that it follows, oldest first.
    pub thread: Vec<String>,
    pub attachments: Vec<(String, Vec<u8>)>,
}

/// A letter in its final form.
pub(super) struct Written {
    pub message_id: String,
    /// None for a draft that has no recipient yet.
    pub envelope: Option<Envelope>,
    pub message: String,
    /// The header that only the owner's own copy has.
    bcc: String,
}

/// A display name is dropped, since it could make one address look like another. For the same reason a domain
/// is given in ASCII.
pub(super) fn address(text: &str) -> Result<Address> {
    let read = || {
        let text = Some(text.trim()).filter(|text| !text.contains(char::is_control))?;
        let named = text.strip_suffix('>').and_then(|text| text.split_once('<'));
        let bare = named.filter(|(name, _)| !name.contains('@')).map_or(text, |(_, bare)| bare);
        let (user, domain) = bare.split_once('@')?;
        let is_plain = !user.contains(|c: char| c.is_whitespace() || "\"<>,;:\\()".contains(c));
        let domain = url::Host::parse(domain).ok().filter(|_| is_plain)?;
        Address::new(user, domain.to_string()).ok()
    };
    read().ok_or_else(|| {
        AppError::Invalid(format!(
            "{:?} is not one mail address, like ann@example.com",
            format!("{text:.100}")
        ))
    })
}

/// Takes apart what a recipient's program would decode, and so show differently from the card.
pub(super) fn literal(header: &str) -> String {
    if header.contains("?=") { header.replace("=?", "= ?") } else { header.into() }
}

/// Reads the files now, so that what is approved is what is sent, whatever becomes of them.
pub(super) async fn attach(paths: &[String], files: &dyn Files) -> Result<Vec<(String, Vec<u8>)>> {
    let too_much = || {
        AppError::Invalid(format!(
            "a mail takes at most {MOST_ATTACHMENTS} files, of {} MB together",
            ATTACHED_BYTES >> 20
        ))
    };
    let (mut attachments, mut room) = (Vec::new(), ATTACHED_BYTES);
    if paths.len() > MOST_ATTACHMENTS {
        return Err(too_much());
    }
    for path in paths.iter().map(Path::new) {
        let (mut file, mut bytes) =
            (tokio::fs::File::from_std(files.open(path).await?).take(room as u64 + 1), Vec::new());
        let unreadable = |error| AppError::Invalid(format!("{} cannot be read ({error})", path.display()));
        file.read_to_end(&mut bytes).await.map_err(unreadable)?;
        room = room.checked_sub(bytes.len()).ok_or_else(too_much)?;
        files.check_for_secrets(&bytes)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, "_");
        attachments.push((literal(&name), bytes));
    }
    Ok(attachments)
}

impl Line {
    fn name(self) -> &'static str {
        match self {
            Self::To => "To",
            Self::Cc => "Cc",
            Self::Bcc => "Bcc",
        }
    }
}

impl Letter {
    pub fn write(&self) -> Result<Written> {
        self.check()?;
        let failed = |error: &dyn std::fmt::Display| {
            AppError::Invalid(format!("the mail cannot be written ({error})"))
        };
        let random = getrandom::u64().map_err(|error| failed(&error))?;
        let message_id =
            format!("<{:x}.{random:016x}@{}>", jiff::Timestamp::now().as_second(), self.from.email.domain());
        let (sender, addresses) =
            (self.from.email.clone(), self.recipients.iter().map(|one| one.address.clone()));
        let envelope = Envelope::new(Some(sender.clone()), addresses.collect()).ok();
        // The builder wants an envelope, which is no part of the message.
        let unused = Envelope::new(None, vec![sender]).map_err(|error| failed(&error))?;
        let mut builder = lettre::Message::builder().envelope(unused).message_id(Some(message_id.clone()));
        builder = builder.from(self.from.clone()).subject(&self.subject);
        let mut bcc = Vec::new();
        for Recipient { line, address, .. } in &self.recipients {
            match line {
                Line::To => builder = builder.to(address.clone().into()),
                Line::Cc => builder = builder.cc(address.clone().into()),
                Line::Bcc => bcc.push(address.to_string()),
            }
        }
        if let Some(answered) = self.thread.last() {
            builder = builder.in_reply_to(answered.clone()).references(self.thread.join(" "));
        }
        let encoded =
            |body: std::result::Result<Body, Vec<u8>>| body.map_err(|_| failed(&"it cannot be encoded"));
        // Encoded whatever it holds, so that no line of the text can mean anything to a mail server.
        let text = encoded(Body::new_with_encoding(
            self.body.replace("\r\n", "\n").replace('\r', "\n"),
            ContentTransferEncoding::QuotedPrintable,
        ))?;
        let text = SinglePart::builder().header(ContentType::TEXT_PLAIN).body(text);
        let message = if self.attachments.is_empty() {
            builder.singlepart(text)
        } else {
            let mut parts = MultiPart::mixed().singlepart(text);
            for (name, bytes) in &self.attachments {
                let kind =
                    mime_guess::from_path(name).first_raw().filter(|kind| !kind.starts_with("message/"));
                let kind = ContentType::parse(kind.unwrap_or("application/octet-stream"))
                    .map_err(|error| failed(&error))?;
                let body = encoded(Body::new_with_encoding(bytes.clone(), ContentTransferEncoding::Base64))?;
                parts = parts.singlepart(Attachment::new(name.clone()).body(body, kind));
            }
            builder.multipart(parts)
        };
        let message = String::from_utf8(message.map_err(|error| failed(&error))?.formatted())
            .map_err(|error| failed(&error))?;
        let bcc = if bcc.is_empty() { String::new() } else { format!("Bcc: {}\r\n", bcc.join(",\r\n ")) };
        Ok(Written { message_id, envelope, message, bcc })
    }

    fn check(&self) -> Result<()> {
        let problem =
            if self.subject.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
                "a subject is one line, without line breaks".into()
            } else if self.subject.len() > LONGEST_SUBJECT {
                format!("a subject takes at most {LONGEST_SUBJECT} bytes")
            } else if self.body.len() > LONGEST_BODY {
                format!("a mail's text takes at most {LONGEST_BODY} bytes; attach a file for more")
            } else if self.recipients.len() > MOST_RECIPIENTS {
                format!("a mail goes to at most {MOST_RECIPIENTS} recipients")
            } else {
                return Ok(());
            };
        Err(AppError::Invalid(problem))
    }

    /// All of it, as the card shows it. `place` is the server or the folder that it goes to.
    pub fn describe(&self, verb: Verb, place: String, written: &Written) -> Change {
        let recipient = |one: &Recipient| Field {
            destination: true,
            // Nothing that the agent read spells a domain in punycode, so where one came from is not known.
            from_elsewhere: one.from_mail || one.address.domain().contains("xn--"),
            ..field(one.line.name(), one.address.to_string())
        };
        let (subject, body) = (mask_card_numbers(&self.subject), mask_card_numbers(&self.body));
        let card_number = subject != self.subject || body != self.body;
        let mut fields = vec![field("From", self.from.to_string())];
        for line in [Line::To, Line::Cc, Line::Bcc] {
            fields.extend(self.recipients.iter().filter(|one| one.line == line).map(recipient));
        }
        fields.extend([field("Subject", subject), field("Body", body)]);

        let recipients: BTreeSet<String> =
            self.recipients.iter().map(|one| one.address.to_string().to_lowercase()).collect();
        let recipients = Vec::from_iter(recipients);
        let words =
            [place.clone(), recipients.join(","), self.subject.trim().into(), self.body.trim().into()];
        let contents = self.attachments.iter().map(|(_, bytes)| bytes.as_slice());
        let likeness = Digest::of(words.iter().map(String::as_bytes).chain(contents));
        let exact = format!("{}{:.SHOWN_OF_EXACT$}", written.bcc, written.message);
        Change {
            files: self
                .attachments
                .iter()
                .map(|(name, bytes)| File { name: name.clone(), size: bytes.len() as u64 })
                .collect(),
            recipients,
            card_number,
            // An encoded line could split a card number, and so keep it from being masked.
            exact: if card_number { String::new() } else { exact },
            ..change(verb, place, fields, likeness)
        }
    }
}

impl Written {
    /// With the headers, the Bcc line names the whole envelope.
    pub fn digest(&self, place: &str) -> Digest {
        Digest::of([place, &self.bcc, &self.message])
    }

    pub fn own_copy(&self) -> String {
        format!("{}{}", self.bcc, self.message)
    }
}
