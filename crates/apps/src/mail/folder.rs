//! Folders, the ids of the messages in them, and fetching those.

use std::{collections::BTreeMap, fmt, str::FromStr};

use async_imap::imap_proto::{
    AttributeValue, MailboxDatum, NameAttribute, Response, ResponseCode, rfc4315::UidSetMember,
};
use encodify::utf7;

use super::{
    imap::{Command, Imap},
    words,
};
use crate::{AppError, error::Result};

pub(super) const INBOX: &str = "INBOX";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Archive,
    Drafts,
    Junk,
    Sent,
    Trash,
}

pub(super) struct Folder {
    pub name: String,
    pub role: Option<Role>,
}

/// `FOLDER:VALIDITY:UID`. A server that numbers a folder anew changes its validity, so an id never comes to
/// mean another message.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MessageId {
    pub folder: String,
    pub validity: u32,
    pub uid: u32,
}

#[derive(Default)]
pub(super) struct Opened {
    pub validity: u32,
    pub count: u32,
}

#[derive(Default)]
pub(super) struct Fetched {
    pub raw: Vec<u8>,
    pub is_read: bool,
    pub is_cut: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
}

impl Role {
    const ALL: [Self; 5] = [Self::Archive, Self::Drafts, Self::Junk, Self::Sent, Self::Trash];

    pub fn name(self) -> &'static str {
        match self {
            Self::Archive => "Archive",
            Self::Drafts => "Drafts",
            Self::Junk => "Junk",
            Self::Sent => "Sent",
            Self::Trash => "Trash",
        }
    }

    fn attribute(self) -> NameAttribute<'static> {
        match self {
            Self::Archive => NameAttribute::Archive,
            Self::Drafts => NameAttribute::Drafts,
            Self::Junk => NameAttribute::Junk,
            Self::Sent => NameAttribute::Sent,
            Self::Trash => NameAttribute::Trash,
        }
    }

    fn is_usually_called(self, name: &str) -> bool {
        let name = name.to_lowercase();
        let name = name.strip_prefix("inbox.").or(name.strip_prefix("inbox/")).unwrap_or(&name);
        words::entries(&self.name().to_lowercase()).any(|usual| usual == name)
    }
}

impl Command {
    pub fn folder(self, name: &str) -> Self {
        self.text(&utf7::IMAP.encode(name))
    }
}

impl Imap {
    pub async fn folders(&mut self) -> Result<Vec<Folder>> {
        let (mut folders, is_gmail) = (Vec::new(), self.can("X-GM-EXT-1"));
        let note = |response: &Response| {
            if let Response::MailboxData(MailboxDatum::List(listed)) = response
                && !listed.name_attributes.contains(&NameAttribute::NoSelect)
            {
                let role =
                    Role::ALL.into_iter().find(|role| listed.name_attributes.contains(&role.attribute()));
                // Gmail has no archive: moving a mail to All Mail takes it out of the inbox.
                let is_all_mail = is_gmail && listed.name_attributes.contains(&NameAttribute::All);
                let role = role.or(is_all_mail.then_some(Role::Archive));
                folders.push(Folder { name: utf7::IMAP.decode_lossy(listed.name.as_bytes()), role });
            }
        };
        self.run(Command::new("LIST \"\" \"*\""), note).await?;
        for role in Role::ALL {
            if !folders.iter().any(|folder| folder.role == Some(role))
                && let Some(folder) = folders.iter_mut().find(|folder| role.is_usually_called(&folder.name))
            {
                folder.role.get_or_insert(role);
            }
        }
        Ok(folders)
    }

    /// The folder of this name in any case, or else the one that has this role.
    pub async fn find_folder(&mut self, name: &str) -> Result<Folder> {
        let mut folders = self.folders().await?;
        let has_role =
            |folder: &Folder| folder.role.is_some_and(|role| role.name().eq_ignore_ascii_case(name));
        let at = (folders.iter().position(|folder| folder.name == name))
            .or_else(|| folders.iter().position(|folder| folder.name.to_lowercase() == name.to_lowercase()))
            .or_else(|| folders.iter().position(has_role));
        let missing =
            || AppError::Invalid(format!("there is no folder \"{name:.100}\"; the folders tool lists them"));
        at.map(|at| folders.swap_remove(at)).ok_or_else(missing)
    }

    /// Its name, which may be of a folder that [`Imap::make_folder`] has yet to make.
    pub async fn folder_for(&mut self, role: Role) -> Result<String> {
        let found = self.folders().await?.into_iter().find(|folder| folder.role == Some(role));
        Ok(found.map_or_else(|| role.name().into(), |folder| folder.name))
    }

    pub async fn make_folder(&mut self, name: &str) -> Result<()> {
        if self.folders().await?.iter().any(|folder| folder.name == name) {
            return Ok(());
        }
        self.run(Command::new("CREATE").folder(name), |_| {}).await
    }

    pub async fn open_folder(&mut self, name: &str, access: Access) -> Result<Opened> {
        let mut opened = Opened::default();
        let note = |response: &Response| match (response, code_of(response)) {
            (Response::MailboxData(MailboxDatum::Exists(count)), _) => opened.count = *count,
            (_, Some(ResponseCode::UidValidity(validity))) => opened.validity = *validity,
            _ => {}
        };
        let verb = match access {
            Access::Read => "EXAMINE",
            Access::Write => "SELECT",
        };
        self.run(Command::new(verb).folder(name), note).await?;
        Ok(opened)
    }

    /// The first `bytes` of each of these messages of one folder, which stays open. None may be missing.
    pub async fn messages(
        &mut self,
        ids: &[MessageId],
        access: Access,
        bytes: usize,
    ) -> Result<Vec<Fetched>> {
        let first = ids.first().ok_or_else(|| AppError::Invalid("no message was named".into()))?;
        let opened = self.open_folder(&first.folder, access).await?;
        if ids.iter().any(|id| id.folder != first.folder) {
            return Err(AppError::Invalid(
                "the messages are in several folders; take one folder at a time".into(),
            ));
        }
        let mut fetched = self.fetch(ids.iter().map(|id| id.uid), bytes).await?;
        let take = |id: &MessageId| {
            let gone = || AppError::Invalid(format!("message {id} is not there, or no longer; search again"));
            fetched.remove(&id.uid).filter(|_| id.validity == opened.validity).ok_or_else(gone)
        };
        ids.iter().map(take).collect()
    }

    pub async fn message(&mut self, id: &MessageId, bytes: usize) -> Result<Fetched> {
        Ok(self.messages(std::slice::from_ref(id), Access::Read, bytes).await?.pop().unwrap_or_default())
    }

    /// Peeks, so that nothing is marked as read.
    pub async fn fetch(
        &mut self,
        uids: impl Iterator<Item = u32>,
        bytes: usize,
    ) -> Result<BTreeMap<u32, Fetched>> {
        let mut all = BTreeMap::new();
        let command = Command::new(format!("UID FETCH {} (UID FLAGS BODY.PEEK[]<0.{bytes}>)", uid_set(uids)));
        let note = |response: &Response| {
            let Response::Fetch(_, attributes) = response else { return };
            let (mut uid, mut raw, mut is_read) = (None, None, false);
            for attribute in attributes {
                match attribute {
                    AttributeValue::Uid(own) => uid = Some(*own),
                    AttributeValue::BodySection { data, .. } => raw = data.as_deref().map(<[u8]>::to_vec),
                    AttributeValue::Flags(flags) => {
                        is_read = flags.iter().any(|flag| flag.eq_ignore_ascii_case("\\Seen"))
                    }
                    _ => {}
                }
            }
            all.extend(uid.zip(raw.map(|raw| Fetched { is_cut: raw.len() >= bytes, raw, is_read })));
        };
        self.run(command, note).await?;
        Ok(all)
    }

    /// The ids of the messages in the open folder that fit, newest first.
    pub async fn search(&mut self, criteria: Command) -> Result<Vec<u32>> {
        let verb = if criteria.is_ascii() { "UID SEARCH " } else { "UID SEARCH CHARSET UTF-8 " };
        let mut uids = Vec::new();
        let note = |response: &Response| {
            if let Response::MailboxData(MailboxDatum::Search(found)) = response {
                uids.extend(found);
            }
        };
        self.run(criteria.after(verb), note).await?;
        uids.sort_unstable_by(|a: &u32, b| b.cmp(a));
        Ok(uids)
    }

    /// Runs a command that puts `count` messages in a folder. Gives their ids there, if the server tells them.
    pub async fn file(&mut self, command: Command, folder: &str, count: usize) -> Result<Vec<MessageId>> {
        let mut ids = Vec::new();
        let note = |response: &Response| {
            if let Some(ResponseCode::AppendUid(validity, set) | ResponseCode::CopyUid(validity, _, set)) =
                code_of(response)
            {
                let uids = set.iter().flat_map(|member| match member {
                    UidSetMember::Uid(uid) => *uid..=*uid,
                    UidSetMember::UidRange(range) => range.clone(),
                });
                let room = count.saturating_sub(ids.len());
                ids.extend(uids.take(room).map(|uid| MessageId {
                    folder: folder.into(),
                    validity: *validity,
                    uid,
                }));
            }
        };
        self.change(command, note).await?;
        Ok(ids)
    }

    pub async fn append(&mut self, folder: &str, flags: &str, message: &str) -> Result<Vec<MessageId>> {
        self.make_folder(folder).await?;
        self.file(Command::new("APPEND").folder(folder).words(flags).text(message), folder, 1).await
    }
}

fn code_of<'a>(response: &'a Response<'a>) -> Option<&'a ResponseCode<'a>> {
    match response {
        Response::Data { outcome, .. } | Response::Done { outcome, .. } => outcome.code.as_ref(),
        _ => None,
    }
}

pub(super) fn uid_set(uids: impl Iterator<Item = u32>) -> String {
    uids.map(|uid| uid.to_string()).collect::<Vec<_>>().join(",")
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:x}:{}", self.folder, self.validity, self.uid)
    }
}

impl FromStr for MessageId {
    type Err = AppError;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let (rest, uid) = text.rsplit_once(':')?;
            let (folder, validity) = rest.rsplit_once(':')?;
            let (validity, uid) = (u32::from_str_radix(validity, 16).ok()?, uid.parse().ok()?);
            Some(Self { folder: folder.into(), validity, uid })
        };
        read().ok_or_else(|| {
            AppError::Invalid(format!("\"{text:.100}\" is not a message's id, as a search gives it"))
        })
    }
}
