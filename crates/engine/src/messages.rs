//! The owner's messages to a task. Each is on disk, and unread, until its agent has it.

use tapfirst_gate::Observed;
use tapfirst_store::Event;
use tokio::task::block_in_place;

use crate::{EngineError, Update, engine::log_failure, error::Result, live::LiveTask, task::Task};

pub(crate) struct Message {
    /// Its id in the journal.
    pub entry: i64,
    pub text: String,
}

impl Task {
    pub fn has_unread(&self) -> bool {
        self.progress.borrow().has_unread
    }

    /// Ends the agent's work, unless a message has come. None can slip in between.
    pub fn end_if_all_is_read(&self) -> bool {
        let record = self.record.lock();
        if record.unread.is_empty() {
            self.ended.cancel();
        }
        record.unread.is_empty()
    }

    /// Keeps the question with the task until a message answers it. Returns false if one is already unread.
    pub fn put_question(&self, text: String, take_over: bool) -> Result<bool> {
        let mut record = self.record.lock();
        if !record.unread.is_empty() {
            return Ok(false);
        }
        record.question = Some(self.engine.store.mask().text(&text).into());
        self.engine.store.save_task(&record)?;
        self.journal(Event::AgentAsked { text, take_over });
        Ok(true)
    }
}

impl LiveTask {
    /// Returns false, and keeps nothing, if the task is ending: the message is then one for its follow-up.
    pub fn hear(&self, text: &str) -> Result<bool> {
        self.task.engine.take_logins_from(text, &self.task.agent);
        let (task, mut standing) = (&self.task, self.door.standing.lock());
        let mut record = task.record.lock();
        if task.ended.is_cancelled() {
            return Ok(false);
        }
        task.publish(block_in_place(|| task.engine.store.save_message(&mut record, text))?);
        // Now, and not once it is read: a Deny that comes between is the owner's later word.
        standing.lift_denials();
        task.progress.send_modify(|progress| {
            progress.has_unread = true;
            progress.messages += 1;
        });
        task.engine.publish(Update::Task(record.clone().into()));
        drop((record, standing));
        task.advance(|progress| progress.barrier = None);
        Ok(true)
    }

    /// Hands the unread messages to `deliver`, oldest first. They count as read only if that succeeds.
    pub fn read_messages<T>(&self, deliver: impl FnOnce(Vec<Message>) -> Result<T>) -> Result<T> {
        let (task, store) = (&self.task, &self.task.engine.store);
        let unread = task.record.lock().unread.clone();
        let mut messages = Vec::new();
        for &entry in &unread {
            if let Some(Event::OwnerSaid { text }) = store.entry(&task.id, entry)?.map(|entry| entry.event) {
                // Only now: what the agent set off before gains nothing by a site that the message names.
                self.door.observe(Observed::OwnerWrote(&text));
                messages.push(Message { entry, text });
            }
        }
        let delivered = deliver(messages)?;
        if !unread.is_empty() {
            let mut record = task.record.lock();
            record.unread.retain(|entry| !unread.contains(entry));
            task.progress.send_modify(|progress| progress.has_unread = !record.unread.is_empty());
            task.engine.publish(Update::Task(record.clone().into()));
            log_failure(store.save_task(&record));
        }
        Ok(delivered)
    }
}

pub(crate) fn checked(text: &str) -> Result<&str> {
    const LONGEST: usize = 100_000;
    match text.trim() {
        "" => Err(EngineError::Invalid("the message is empty; say what the agent should do".into())),
        text if text.len() > LONGEST => {
            Err(EngineError::Invalid(format!("the message is too long; shorten it to {LONGEST} bytes")))
        }
        text => Ok(text),
    }
}
