//! Web Push: tells the owner's devices that a card waits or a task has news, and nothing about either.

use std::{collections::HashSet, ops::Range, sync::Arc, time::Duration};

use axum::http::{Request, StatusCode, header};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::future::join_all;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tapfirst_engine::Update;
use tapfirst_store::{CardState, Entry, Event, PushSubscription, Source, TaskState};
use tokio::sync::broadcast::error::RecvError;
use url::Url;
use web_push_native::{
    WebPushBuilder,
    p256::{
        PublicKey,
        ecdsa::{Signature, SigningKey, signature::Signer},
    },
};

use crate::{
    caller::random,
    error::{ApiError, Result},
    installation::Installation,
    listen::is_loopback,
};

const KEY_NAME: &str = "the key for notifications";
/// How long a push service keeps a message for a device that is off. A card waits through the night.
const KEPT: Duration = Duration::from_secs(24 * 60 * 60);
/// Apple wants a token used for at least an hour, and none may last over a day. This is in seconds.
const TOKEN_PERIOD: i64 = 6 * 60 * 60;
/// Push services insist on a contact, and Apple refuses the private names that most installations have.
const CONTACT: &str = "mailto:tapfirst@example.com";
/// Before each further attempt, unless the service asks for longer.
const WAITS: [Duration; 3] = [Duration::from_secs(2), Duration::from_secs(20), Duration::from_secs(120)];
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// Where the encrypted body states its record size, which must exceed the record. The library makes the two equal.
const RECORD_SIZE: Range<usize> = 16..20;
const PATIENCE: Duration = Duration::from_secs(20);

/// A subscription that has been checked.
pub(crate) struct Recipient {
    endpoint: Url,
    message: WebPushBuilder,
}

impl TryFrom<&PushSubscription> for Recipient {
    type Error = ApiError;

    fn try_from(PushSubscription { endpoint, keys }: &PushSubscription) -> Result<Self> {
        let read = || {
            let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok();
            let endpoint =
                Url::parse(endpoint).ok().filter(|url| url.scheme() == "https" || is_loopback(url))?;
            let public = PublicKey::from_sec1_bytes(&decode(&keys.p256dh)?).ok()?;
            let auth = <[u8; 16]>::try_from(decode(&keys.auth)?).ok()?;
            let message = WebPushBuilder::new(endpoint.as_str().parse().ok()?, public, auth.into());
            Some(Self { endpoint, message: message.with_valid_duration(KEPT) })
        };
        let problem = "this is not a push subscription: it needs an https endpoint and both of its keys";
        read().ok_or_else(|| ApiError::Invalid(problem.into()))
    }
}

pub(crate) async fn notify_owner(installation: &Arc<Installation>) {
    let mut updates = installation.engine.updates();
    let mut told = HashSet::new();
    let send = |message: Value| {
        let installation = installation.clone();
        tokio::spawn(async move { warn_of(installation.notify(&message.to_string()).await) });
    };
    loop {
        let cards = match updates.recv().await {
            Ok(Update::Card(card)) => vec![card],
            Ok(Update::Entry(entry)) => {
                if let Some(message) = news_of(installation, &entry) {
                    send(message);
                }
                continue;
            }
            Ok(_) => continue,
            Err(RecvError::Lagged(_)) => installation.engine.cards().into_iter().map(Arc::new).collect(),
            Err(RecvError::Closed) => return,
        };
        for card in cards {
            if card.state != CardState::Waiting {
                told.remove(&card.id);
            } else if told.insert(card.id.clone()) {
                send(json!({"card": card.id, "task": card.task}));
            }
        }
    }
}

/// A question, a task that needs resuming, or the end of a routine's firing.
fn news_of(installation: &Installation, entry: &Entry) -> Option<Value> {
    let news = match entry.event {
        Event::Ended { state: TaskState::Done, .. } => "done",
        Event::Ended { .. } | Event::AgentAsked { .. } | Event::Barred { .. } => "needs_you",
        _ => return None,
    };
    let task = installation.engine.task(&entry.task).ok()?;
    if task.source == Source::Routine {
        return Some(json!({"routine": news, "task": task.id}));
    }
    let is_question = matches!(entry.event, Event::AgentAsked { .. } | Event::Barred { .. });
    (is_question || task.in_inbox).then(|| json!({"agent": "needs_you", "task": task.id}))
}

impl Installation {
    /// What a browser subscribes with.
    pub fn public_push_key(&self) -> Result<String> {
        Ok(public_part(&self.signing_key()?))
    }

    async fn notify(&self, text: &str) -> Result<()> {
        let subscriptions = self.engine.store().push_subscriptions()?;
        if subscriptions.is_empty() {
            return Ok(());
        }
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE);
        let client = client.build().map_err(ApiError::internal)?;
        let key = self.signing_key()?;
        let sends = subscriptions.iter().map(async |subscription| {
            let request = message(&subscription.try_into()?, &key, text)?;
            match deliver(&client, request).await? {
                StatusCode::NOT_FOUND | StatusCode::GONE => {
                    self.engine.store().forget_push_endpoint(&subscription.endpoint)?;
                    self.announce_access();
                    Ok(())
                }
                status if status.is_success() => Ok(()),
                status => Err(ApiError::Internal(format!("the push service answered {status}"))),
            }
        });
        join_all(sends).await.into_iter().for_each(warn_of);
        Ok(())
    }

    fn signing_key(&self) -> Result<SigningKey> {
        let (_alone, store) = (self.push_key.lock(), self.engine.store());
        let sealed = match store.unseal(KEY_NAME)? {
            Some(sealed) => sealed,
            None => {
                let key = SigningKey::from_slice(&random::<32>()?).map_err(ApiError::internal)?;
                let new = BASE64_URL_SAFE_NO_PAD.encode(key.to_bytes()).into();
                store.seal(KEY_NAME, &new)?;
                new
            }
        };
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed.expose_secret()).map_err(ApiError::internal)?;
        SigningKey::from_slice(&bytes).map_err(ApiError::internal)
    }
}

/// Encrypted for the device (RFC 8291) and signed for its push service (RFC 8292).
fn message(recipient: &Recipient, key: &SigningKey, text: &str) -> Result<Request<Vec<u8>>> {
    // The signature depends on nothing else, so the token stays the same for a period.
    let expires = (Timestamp::now().as_second() / TOKEN_PERIOD + 2) * TOKEN_PERIOD;
    let claims =
        json!({"aud": recipient.endpoint.origin().ascii_serialization(), "exp": expires, "sub": CONTACT});
    let parts = [json!({"typ": "JWT", "alg": "ES256"}), claims];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature: Signature = key.sign(signed.as_bytes());
    let signature = BASE64_URL_SAFE_NO_PAD.encode(signature.to_bytes());
    let vapid = format!("vapid t={signed}.{signature}, k={}", public_part(key));

    let mut request = recipient.message.build(text).map_err(ApiError::internal)?;
    request.body_mut().splice(RECORD_SIZE, 4096_u32.to_be_bytes());
    request.headers_mut().insert(header::AUTHORIZATION, vapid.parse().map_err(ApiError::internal)?);
    request.headers_mut().insert("urgency", header::HeaderValue::from_static("high"));
    Ok(request)
}

/// Tries again while the service is busy or out of reach. A device shows a message that comes twice only once.
async fn deliver(client: &reqwest::Client, request: Request<Vec<u8>>) -> Result<StatusCode> {
    // An endpoint is a secret of the device, so it stays out of the log.
    let failed = |error: reqwest::Error| ApiError::internal(error.without_url());
    let mut waits = WAITS.into_iter();
    loop {
        let answer = client.execute(request.clone().try_into().map_err(failed)?).await;
        let status = answer.as_ref().map(reqwest::Response::status);
        let is_final =
            status.is_ok_and(|status| !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS);
        let Some(wait) = waits.next().filter(|_| !is_final) else {
            return Ok(answer.map_err(failed)?.status());
        };
        let asked =
            answer.ok().and_then(|it| it.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok());
        tokio::time::sleep(wait.max(Duration::from_secs(asked.unwrap_or(0))).min(LONGEST_WAIT)).await;
    }
}

fn public_part(key: &SigningKey) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(key.verifying_key().to_encoded_point(false))
}

fn warn_of(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!("a notification was not delivered: {error}");
    }
}
