//! What a page sends over a WebSocket. Reads go by at once; changes keep their order.

use futures_util::future::join_all;
use tapfirst_browser::Hold;
use tapfirst_classify::{Change, Class, Message, Recording, classify_message, typed_line};
use tapfirst_gate::Pass;
use tapfirst_proxy::{Held, HeldMessage};
use tokio::sync::mpsc;

use super::{change::Outgoing, sender::Sender};
use crate::cards::TOGETHER;

const MOST_WAITING: usize = 50;
const MOST_KEYS: usize = 10_000;

/// One message, or the keys of one line.
struct Waiting {
    sender: Sender,
    messages: Vec<HeldMessage>,
    change: Change,
    carries_secret: bool,
    _hold: Hold,
}

pub(super) async fn relay(opener: Sender, held: Held, pass: Pass) {
    let Ok(mut socket) = held.open_socket(pass).await else { return };
    let (queue, waiting) = mpsc::channel(MOST_WAITING);
    tokio::spawn(decide_in_order(waiting));
    let (mut keys, mut line) = (Vec::new(), String::new());

    while let Some(message) = socket.next().await {
        let current = opener.label.refreshed().unwrap_or_else(|| opener.label.clone());
        let Some(sender) = Sender::new(&opener.task.engine, opener.browser.clone(), current, message.url())
        else {
            return;
        };
        let Ok(pass) = sender.pass() else { return };
        let Ok(carries_secret) = sender.check_sent(message.payload().as_ref()) else { continue };
        let sent = Message { url: message.url(), binary: message.is_binary(), payload: message.payload() };
        let class = sender.classify(|context| {
            let class = classify_message(&sent, context);
            sender.task.engine.record(class, || Some(Recording::of_message(&sent, context)))
        });
        let (change, messages) = match class {
            Class::Change(change) if !sender.label.by_owner => (*change, vec![message]),
            Class::Keys(typed) if !sender.label.by_owner => {
                line.push_str(&typed);
                let change =
                    (typed.contains(['\r', '\n', '\x03', '\x04']) || keys.len() >= MOST_KEYS).then(|| {
                        sender.classify(|context| {
                            typed_line(message.url(), &std::mem::take(&mut line), context)
                        })
                    });
                keys.push(message);
                let Some(change) = change else {
                    sender.task.tell(
                        "Held: the keys for this terminal wait until Enter, and show after that.".into(),
                    );
                    continue;
                };
                (change, std::mem::take(&mut keys))
            }
            Class::Noise => {
                sender.drop_noise();
                continue;
            }
            // These would fill the journal key by key.
            Class::Keys(_) | Class::Preparation(_) if sender.label.by_owner => {
                drop(message.pass(pass).await);
                continue;
            }
            needs_no_card => {
                if let Ok(_writing) = sender.let_through(&needs_no_card, message.url()) {
                    drop(message.pass(pass).await);
                }
                continue;
            }
        };
        let waiting =
            Waiting { _hold: sender.label.hold(), sender: sender.clone(), messages, change, carries_secret };
        if queue.try_send(waiting).is_err() {
            sender.refuse("too many messages on this connection are already waiting for the owner");
        }
    }
}

async fn decide_in_order(mut queue: mpsc::Receiver<Waiting>) {
    while let Some(first) = queue.recv().await {
        tokio::time::sleep(TOGETHER).await;
        let together: Vec<Waiting> =
            [first].into_iter().chain(std::iter::from_fn(|| queue.try_recv().ok())).collect();
        let decisions = join_all(together.iter().map(
            async |Waiting { sender, messages, change, carries_secret, .. }| {
                let last = messages.last()?;
                let outgoing = Outgoing {
                    url: last.url(),
                    digest: HeldMessage::digest_of_all(messages),
                    carries_secret: *carries_secret,
                };
                sender.propose(outgoing, change.clone(), last.abandoned()).await.ok()
            },
        ))
        .await;
        for (waiting, allowed) in together.into_iter().zip(decisions) {
            if let Some(allowed) = allowed {
                allowed.send(async |attempt| HeldMessage::release_all(waiting.messages, attempt).await).await;
            }
        }
    }
}
