//! What a page sends over a WebSocket. What needs no card goes by at once; the rest keeps its order.

use futures_util::future::join_all;
use tapfirst_browser::Hold;
use tapfirst_classify::{Footing, Message, Reading, Recording, classify_message};
use tapfirst_gate::{Attempt, Origin};
use tapfirst_proxy::{Held, HeldMessage, Outcome, ProxyError};
use tokio::sync::mpsc;

use super::{
    press::TOGETHER,
    sender::Sender,
    write::{Cleared, Outgoing, Released},
};
use crate::door::Withheld;

const MOST_WAITING: usize = 50;
const MOST_KEYS: usize = 10_000;

/// One message, or the keys of one line.
struct Batch {
    sender: Sender,
    messages: Vec<HeldMessage>,
    reading: Reading,
    carries_secret: bool,
}

pub(super) async fn relay(opener: Sender, held: Held, attempt: Attempt) {
    let opened = held.open_socket(attempt).await;
    let Ok(mut socket) = opened.inspect_err(|error| opener.live.task.tell_of_certificate(error)) else {
        return;
    };
    let (queue, waiting) = mpsc::channel(MOST_WAITING);
    tokio::spawn(decide_in_order(waiting));
    let (mut keys, mut line) = (Vec::new(), String::new());

    while let Some(message) = socket.next().await {
        let current = opener.label.refreshed().await.unwrap_or_else(|| opener.label.clone());
        let Some(sender) = Sender::new(opener.engine(), opener.browser.clone(), current, message.url())
        else {
            return;
        };
        let Ok(carries_secret) = sender.check_sent(message.payload().as_ref()) else { continue };
        let mut reading = if opener.stays_inside { Reading::Load } else { read(&sender, &message) };
        let mut messages = vec![message];
        match &reading {
            // The owner's own would fill the journal key by key.
            Reading::Keys(_) | Reading::Write { excuse: Some(_), .. } if sender.origin == Origin::Owner => {
                reading = Reading::Load;
            }
            Reading::Keys(typed) => {
                line.push_str(typed);
                keys.append(&mut messages);
                if !typed.contains(['\r', '\n', '\x03', '\x04']) && keys.len() <= MOST_KEYS {
                    let notice = "Held: the keys for this terminal wait until Enter, and show after that.";
                    sender.live.task.tell(notice.into());
                    continue;
                }
                (reading, messages) = (Reading::Keys(std::mem::take(&mut line)), std::mem::take(&mut keys));
            }
            Reading::Load | Reading::Write { .. } => {}
        }
        let may_ask = matches!(
            reading,
            Reading::Keys(_) | Reading::Write { excuse: None | Some((_, Footing::Doubtful)), .. }
        );
        let batch = Batch { sender: sender.clone(), messages, reading, carries_secret };
        if !may_ask || sender.origin == Origin::Owner {
            let cleared = batch.clear().await;
            batch.send(cleared).await;
        } else if queue.try_send((batch, sender.label.hold())).is_err() {
            sender.refuse("too many messages on this connection are already waiting for the owner");
        }
    }
}

fn read(sender: &Sender, message: &HeldMessage) -> Reading {
    let sent = Message { url: message.url(), binary: message.is_binary(), payload: message.payload() };
    sender.classify(&[], |context| {
        let reading = classify_message(&sent, context);
        sender.engine().record(reading, || Some(Recording::of_message(&sent, context)))
    })
}

async fn decide_in_order(mut queue: mpsc::Receiver<(Batch, Hold)>) {
    while let Some(first) = queue.recv().await {
        tokio::time::sleep(TOGETHER).await;
        let together: Vec<_> =
            [first].into_iter().chain(std::iter::from_fn(|| queue.try_recv().ok())).collect();
        let decisions = join_all(together.iter().map(|(batch, _)| batch.clear())).await;
        for ((batch, _hold), cleared) in together.into_iter().zip(decisions) {
            batch.send(cleared).await;
        }
    }
}

impl Batch {
    fn outgoing(&self) -> Option<(Outgoing<'_>, &HeldMessage)> {
        let (last, digest) = (self.messages.last()?, HeldMessage::digest(&self.messages));
        Some((Outgoing { url: last.url(), digest, from: None, carries_secret: self.carries_secret }, last))
    }

    async fn clear(&self) -> Option<Result<Cleared, Withheld>> {
        let (outgoing, last) = self.outgoing()?;
        let write = self.sender.weigh(self.reading.clone(), last.url()).await.ok()?;
        Some(self.sender.clear_bytes(&outgoing, write, last.abandoned()).await)
    }

    async fn send(self, cleared: Option<Result<Cleared, Withheld>>) {
        match cleared {
            Some(Ok(cleared)) => self.release(cleared).await,
            Some(Err(Withheld::Parked)) => drop(tokio::spawn(self.park())),
            _ => {}
        }
    }

    /// Later messages go by it.
    async fn park(self) -> Option<()> {
        let ((outgoing, last), change) = (self.outgoing()?, self.reading.as_change()?.clone());
        let cleared = self.sender.park(&outgoing, change, last.abandoned()).await.ok()?;
        self.release(cleared).await;
        Some(())
    }

    async fn release(self, cleared: Cleared) {
        // It may have waited for another message's card, and a Stop or a Deny rule may have come since.
        let release = async |attempt: Attempt| match self.sender.live.door.refusal_of(attempt.action()) {
            Some(_) => Outcome::NotSent(ProxyError::NotPermitted),
            None => HeldMessage::release(self.messages, attempt).await,
        };
        self.sender.send(cleared, async |attempt| Released::Unread(release(attempt).await)).await;
    }
}
