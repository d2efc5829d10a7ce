//! Searching on the server, from the newest message back, only as far as one page takes.

use jiff::civil::Date;
use serde::Deserialize;

use super::{
    folder::{Access, Fetched, INBOX, MessageId},
    imap::{Command, Imap},
    message::{START_BYTES, Shown, aside, date, line, parse, people},
};
use crate::{AppError, error::Result};

const USUAL_PAGE: usize = 20;
const LARGEST_PAGE: usize = 50;
/// How many messages one command searches. It grows while too little is found.
const FIRST_STRETCH: u32 = 500;
const LONGEST_STRETCH: u32 = 20_000;
const MOST_FETCHED: usize = 500;
const LONGEST_QUERY: usize = 500;
const PREVIEW_CHARS: usize = 160;
/// Of a message that is searched by its words, enough to hold its text.
const TEXT_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    folder: Option<String>,
    text: Option<String>,
    from: Option<String>,
    to: Option<String>,
    subject: Option<String>,
    since: Option<Date>,
    before: Option<Date>,
    unread: Option<bool>,
    limit: Option<usize>,
    /// Only messages older than the one with this uid.
    cursor: Option<u32>,
}

impl Search {
    pub async fn run(self, imap: &mut Imap) -> Result<String> {
        let (criteria, sought) = (self.criteria()?, self.sought());
        let folder = match self.folder.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => imap.find_folder(name).await?.name,
            None => INBOX.into(),
        };
        let opened = imap.open_folder(&folder, Access::Read).await?;
        let limit = self.limit.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_PAGE);
        let bytes = if sought.is_empty() { START_BYTES } else { TEXT_BYTES };
        let (mut top, mut stretch) = (opened.count, FIRST_STRETCH);
        let mut below = self.cursor.filter(|cursor| *cursor > 0).unwrap_or(u32::MAX);
        let (mut entries, mut found, mut fetched) = (Vec::new(), Vec::new(), 0);
        while entries.len() < limit && fetched < MOST_FETCHED && below > 1 && (top > 0 || !found.is_empty()) {
            if found.is_empty() {
                let bottom = top.saturating_sub(stretch);
                let older = if below == u32::MAX { String::new() } else { format!(" UID 1:{}", below - 1) };
                let range = format!("{}:{top}{older}", bottom + 1);
                found = imap.search(criteria.clone().after(&range)).await?;
                (top, stretch) = (bottom, LONGEST_STRETCH.min(stretch * 4));
                continue;
            }
            let batch: Vec<u32> = found.drain(..found.len().min(limit - entries.len())).collect();
            (below, fetched) = (batch.last().copied().unwrap_or_default(), fetched + batch.len());
            let messages = imap.fetch(batch.into_iter(), bytes).await?;
            let (folder, sought) = (folder.clone(), sought.clone());
            let describe = move |(uid, message)| {
                entry(
                    &MessageId { folder: folder.clone(), validity: opened.validity, uid },
                    &message,
                    &sought,
                )
            };
            entries.extend(
                aside(move || messages.into_iter().rev().filter_map(describe).collect::<Vec<_>>()).await?,
            );
        }
        let head = format!("{} of the {} messages in {folder}, newest first.", entries.len(), opened.count);
        let may_be_more = (entries.len() == limit || fetched >= MOST_FETCHED) && below > 1;
        let foot = if may_be_more {
            format!("For older ones, search again with cursor {below}.")
        } else {
            "No more match.".into()
        };
        Ok([vec![head], entries, vec![foot]].concat().join("\n\n"))
    }

    fn criteria(&self) -> Result<Command> {
        let words = self.text.iter().flat_map(|text| text.split_whitespace()).map(|word| ("TEXT", word));
        let headers = [("FROM", &self.from), ("TO", &self.to), ("SUBJECT", &self.subject)];
        let headers = headers.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?.trim())));
        let texts: Vec<(&str, &str)> = words.chain(headers).filter(|(_, text)| !text.is_empty()).collect();
        if texts.iter().map(|(_, text)| text.len()).sum::<usize>() > LONGEST_QUERY
            || texts.iter().any(|(_, text)| text.contains(char::is_control))
        {
            return Err(AppError::Invalid(format!(
                "a search takes one line of at most {LONGEST_QUERY} bytes"
            )));
        }
        let start = Command::default().words(match self.unread {
            Some(true) => "UNDELETED UNSEEN",
            _ => "UNDELETED",
        });
        let mut criteria =
            texts.into_iter().fold(start, |criteria, (key, text)| criteria.words(key).text(text));
        for (key, day) in [("SINCE", self.since), ("BEFORE", self.before)] {
            if let Some(day) = day {
                criteria = criteria.words(key).words(day.strftime("%d-%b-%Y"));
            }
        }
        Ok(criteria)
    }

    fn sought(&self) -> Vec<String> {
        let words = self.text.iter().flat_map(|text| text.split_whitespace());
        words.chain(self.subject.as_deref().map(str::trim)).map(str::to_lowercase).collect()
    }
}

/// Nothing for a message that may have matched by what is hidden: searches could spell that out.
fn entry(id: &MessageId, fetched: &Fetched, sought: &[String]) -> Option<String> {
    let message = parse(fetched);
    let Shown { subject, text, hides } = Shown::of(&message);
    let (from, to) = (people(message.from()), people(message.to()));
    if hides || message.attachments().filter_map(|part| part.message()).any(|inner| Shown::of(inner).hides) {
        let seen = format!("{from}\n{to}\n{subject}\n{text}").to_lowercase();
        sought.iter().all(|words| seen.contains(words)).then_some(())?;
    }
    let state = if fetched.is_read { "" } else { ", unread" };
    let preview: String = line(&text).chars().take(PREVIEW_CHARS).collect();
    let date = date(&message);
    Some(format!(
        "id: {id}\nDate: {date}{state}\nFrom: {from:.300}\nTo: {to:.300}\nSubject: {subject}\nBegins: {preview}"
    ))
}
