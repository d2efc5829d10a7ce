//! The calls that change what a file holds, or its mode.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
};

use rustix::{
    fs::{FileType, OFlags, fcntl_setfl, ftruncate},
    io::Errno,
};
use tapfirst_snapshot::Touch;

use super::{
    Content, Done,
    attempt::{Attempt, Halt, Tried, would_be_covered},
    content::{FILE_MODES, replace_file},
    made::Identity,
    place::{Found, Place, through},
};

const RUNNING: u32 = 0o111;
/// The owner may list it and look inside.
const SEARCHING: u32 = 0o500;

impl Attempt<'_> {
    pub fn open(&self, place: &Place, is_working: bool, flags: OFlags, mode: u32) -> Tried {
        let mode = mode & FILE_MODES;
        if flags.contains(OFlags::TMPFILE) {
            let file = self.actor.making(|| place.open(flags, mode))?;
            return Ok(Done::Opened { file, may_be_run: mode & RUNNING != 0 });
        }
        let is_login = self.is_alone_with_login(place, is_working)?;
        let was_removed = is_working && flags.contains(OFlags::CREATE) && self.take_back_removal(place)?;
        let found = place.found.filter(|_| !was_removed);
        match found.map(|found| found.kind) {
            None if !flags.contains(OFlags::CREATE) => return Err(Errno::NOENT.into()),
            Some(_) if flags.contains(OFlags::CREATE | OFlags::EXCL) => return Err(Errno::EXIST.into()),
            Some(FileType::Directory) => return Err(Errno::ISDIR.into()),
            Some(FileType::Symlink) => return Err(Errno::LOOP.into()),
            Some(_) if !flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC) => {
                return Ok(Done::Elsewhere);
            }
            _ => {}
        }
        let (mut flags, mut mode, empties) = (flags, mode, flags.contains(OFlags::TRUNC));
        if is_working {
            self.spare_hidden(place)?;
            if self.is_protected(place) || self.has_stand_in(place) && !empties {
                if place.found.is_none() {
                    self.foresee_commondir(place)?;
                }
                return self.stage(place, found, flags, mode);
            } else if found.is_none() && self.shifts_repository(place, true)? {
                // A card cannot be answered with a descriptor, so it is for an empty file.
                return self.stage(place, found, flags, mode);
            }
            self.before_change(&place.path, Touch::Alters)?;
            if self.has_stand_in(place) {
                // Its login goes with the rest of its text, and its cover with the file.
                fs::remove_file(&place.path)?;
                (flags, mode) = (flags | OFlags::CREATE, 0o666);
            } else {
                self.part_from_other_names(place, empties)?;
            }
        }
        // A named pipe would make this call wait, and with it all others.
        let open = || place.open(flags | OFlags::NONBLOCK, mode);
        let file = match if flags.contains(OFlags::CREATE) { self.actor.making(open) } else { open() } {
            Err(error)
                if error.raw_os_error() == Some(libc::ENXIO) && place.kind() == Some(FileType::Fifo) =>
            {
                return Err(if flags.contains(OFlags::NONBLOCK) { error.into() } else { Halt::NoReader });
            }
            // Another task's undo is looking at it under a lease, for an instant.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Err(Halt::NoReader),
            file => file?,
        };
        fcntl_setfl(&file, flags)?;
        let is_file = found.is_none_or(|found| found.kind.is_file());
        if is_login && is_file {
            self.working.made.note_writer(&place.path, &file)?;
        }
        Ok(Done::Opened { file, may_be_run: found.map_or(mode, |found| found.mode) & RUNNING != 0 })
    }

    pub fn truncate(&self, place: &Place, is_working: bool, length: u64) -> Tried {
        self.is_alone_with_login(place, is_working)?;
        if is_working {
            self.spare_hidden(place)?;
            if self.is_protected(place) || self.has_stand_in(place) {
                let Content::File { mut bytes, mode } = self.seen_at(&place.path)? else {
                    return Err(Errno::NOENT.into());
                };
                bytes.truncate(usize::try_from(length).unwrap_or(usize::MAX));
                return self.put(place, Content::File { bytes, mode }, None);
            }
            self.before_change(&place.path, Touch::Alters)?;
            self.part_from_other_names(place, false)?;
        }
        ftruncate(place.open(OFlags::WRONLY | OFlags::NONBLOCK, 0)?, length)?;
        self.note_if_hidden(place, is_working, FileType::RegularFile);
        Ok(Done::Changed)
    }

    /// `only` is the file that the caller's descriptor is open on.
    pub fn set_mode(&self, place: &Place, is_working: bool, mode: u32, only: Option<Identity>) -> Tried {
        if is_working && self.set_staged_mode(place, mode & FILE_MODES)? {
            return Ok(Done::Changed);
        }
        let found = place.found.ok_or(Errno::NOENT)?;
        let mode = mode & if found.kind.is_dir() { 0o7777 } else { FILE_MODES };
        if only.is_some_and(|identity| identity != found.identity) {
            return Err(Errno::PERM.into());
        } else if found.mode == mode {
            return Ok(Done::Changed);
        }
        if is_working {
            if !self.layout.roots.contains(&place.path) {
                self.spare_hidden(place)?;
            }
            if found.kind.is_dir() {
                self.alone()?;
                let is_needed = self.layout.must_be_searched(&place.path) || self.holds_protected(place);
                if is_needed && (found.mode ^ mode) & SEARCHING != 0 {
                    return self.refuse(&place.path, "it holds hidden or protected files");
                }
            } else if self.is_protected(place) || self.has_stand_in(place) {
                let Content::File { bytes, .. } = self.seen_at(&place.path)? else {
                    return Err(Errno::OPNOTSUPP.into());
                };
                return self.put(place, Content::File { bytes, mode }, None);
            }
            self.before_change(&place.path, Touch::Alters)?;
            self.part_from_other_names(place, false)?;
        }
        let opened = place.open(OFlags::PATH, 0)?;
        let kind = Found::of(&opened)?.kind;
        if kind == FileType::Symlink || kind != found.kind {
            return Err(Errno::OPNOTSUPP.into());
        }
        fs::set_permissions(through(&opened), Permissions::from_mode(mode))?;
        Ok(Done::Changed)
    }

    /// Such a file is noted as the task's by its path, which must lead to nothing else meanwhile.
    fn is_alone_with_login(&self, place: &Place, is_working: bool) -> Tried<bool> {
        let is_login = is_working && would_be_covered(&place.path, FileType::RegularFile);
        if is_login {
            self.alone()?;
        }
        Ok(is_login)
    }

    /// A file may have other names outside the folder, as pnpm's have, or protected ones. Those keep the old file.
    fn part_from_other_names(&self, place: &Place, empties: bool) -> Tried<()> {
        let is_shared = |found: &Found| {
            found.kind.is_file()
                && found.names > 1
                && !self.working.made.linked.lock().contains(&found.identity)
        };
        let Some(found) = place.found.filter(is_shared) else { return Ok(()) };
        self.alone()?;
        let old = File::from(place.open(OFlags::RDONLY | OFlags::NONBLOCK, 0)?);
        let (modified, length) = (old.metadata()?.modified().ok(), if empties { 0 } else { u64::MAX });
        Ok(replace_file(&place.path, io::BufReader::new(old).take(length), found.mode, modified)?)
    }
}
