//! Keys for commands. The sandbox has a stand-in, and after one tap the proxy sends the key in its place.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tapfirst_classify::{Field, Verb};
use tapfirst_computer::StandIn;
use tapfirst_gate::{Action, Digest, Kind, Origin, Refusal, Site};
use tapfirst_proxy::{Credential, Held};
use tapfirst_store::{ActionSummary, CommandKey, Secret, Void};
use url::Url;

use super::Computer;
use crate::{
    Engine,
    door::{CardContent, Intent, Withheld},
    engine::log_failure,
    secrets::{commands_of, host_of},
};

pub(super) struct Key {
    secret: Secret,
    terms: CommandKey,
}

/// What a task has done with keys. Whether it may use one is the gate's lease.
#[derive(Default)]
pub(super) struct KeysInUse {
    /// A key's lock is held while the owner is asked, so that they are asked once.
    unsealed: Mutex<HashMap<Digest, Arc<tokio::sync::Mutex<Option<Credential>>>>>,
    are_told: AtomicBool,
}

impl Engine {
    /// If they cannot be read, commands go without.
    pub(super) fn command_keys(&self) -> Vec<Key> {
        let secrets = log_failure(self.store.command_keys()).into_iter().flatten();
        secrets.filter_map(|secret| Some(Key { terms: secret.key.clone()?, secret })).collect()
    }
}

impl Key {
    /// It is the same in every task, so a file that a command has put it in goes on working.
    pub fn stand_in(&self) -> StandIn<'_> {
        let digest = format!("{:?}", Digest::of(["stand-in", &self.secret.name]));
        StandIn {
            variable: &self.terms.env,
            value: format!("tapfirst_stand_in_{digest:.22}"),
            user: self.secret.user.as_deref(),
            address: &self.terms.address,
        }
    }

    fn is_in(&self, held: &Held) -> bool {
        held.carries(&self.stand_in().value)
    }

    fn is_for(&self, url: &Url) -> bool {
        let is_private = url.scheme() == "https"
            || url.scheme() == "http" && Site::of(url).is_some_and(|site| site.loopback_port().is_some());
        is_private && self.terms.hosts.contains(&host_of(url))
    }

    /// A yes is for the key as it was saved then.
    fn action(&self) -> Action {
        let Secret { name, site, added, .. } = &self.secret;
        let digest = Digest::of(["key", name, &added.to_string()]);
        Action { origin: Origin::OwnCode, ..Action::new(Kind::Secret, Some(site.clone()), digest) }
    }

    fn intent<'a>(&self, held: &'a Held) -> Intent<'a> {
        let (Secret { name, site, user, .. }, action) = (&self.secret, self.action());
        let summary = ActionSummary {
            verb: Some(Verb::UseKey),
            object: Some(name.clone()),
            ..ActionSummary::of(&action, Verb::UseKey.title_with(name, site))
        };
        let mut content = CardContent::of_address(held.method(), held.url());
        let lasts = "Until this task ends, its commands can reach the site and are signed in. Each change still asks.";
        content.part.fields = [Field::new("key_hosts", "Key goes only to", self.terms.hosts.join(", "))]
            .into_iter()
            .chain(user.iter().map(|user| Field::new("key_user", "As user", user)))
            .chain(commands_of(&self.secret))
            .chain([Field::new("key_lasts", "After a yes", lasts)])
            .collect();
        Intent::new(action, summary, content).until(async {
            held.abandoned().await;
            Void::PageGaveUp
        })
    }
}

impl Computer {
    /// Has the proxy add the keys whose stand-ins the request carries. Git begins without its login, so where
    /// `reaching_asks`, the card for the site's key comes in place of the one for the site.
    pub(super) async fn sign_in(&self, held: &mut Held, reaching_asks: bool) -> Result<(), Withheld> {
        let keys = self.task.engine.command_keys();
        let carried: Vec<_> = keys.iter().filter(|key| key.is_in(held)).collect();
        if carried.is_empty() && reaching_asks && tapfirst_deeds::opens_git(held.url()) {
            let is_usable = |key: &&Key| {
                key.is_for(held.url())
                    && !matches!(self.door.refusal_of(&key.action()), Some(Refusal::Rule { .. }))
            };
            if let Some(key) = keys.iter().find(is_usable) {
                self.unseal(key, held).await?;
            }
        }
        for key in carried {
            if key.is_for(held.url()) {
                let credential = self.unseal(key, held).await?;
                held.lend(credential);
            } else {
                self.task.tell(format!(
                    "No key was added for {}: the one behind {} goes only to {}, by HTTPS. Only the owner can save another.",
                    held.url().origin().ascii_serialization(),
                    key.terms.env,
                    key.terms.hosts.join(", ")
                ));
            }
        }
        Ok(())
    }

    async fn unseal(&self, key: &Key, held: &Held) -> Result<Credential, Withheld> {
        let intent = key.intent(held);
        let summary = intent.summary.clone();
        let _held = self.task.count(|progress| &mut progress.held);
        let turn = self.keys.unsealed.lock().entry(intent.action.digest).or_default().clone();
        let mut unsealed = turn.lock().await;
        if !self.is_lent(key) {
            drop(self.door.admit(intent).await?);
        }
        let refuse = |reason: String| self.door.refuse(&summary, reason);
        if let Some(refusal) = self.door.refusal_of(&key.action()) {
            return Err(refuse(refusal.to_string()));
        }
        if !self.task.engine.command_keys().iter().any(|now| now.secret == key.secret) {
            return Err(refuse("the owner has just changed or removed that key".into()));
        }
        if let Some(credential) = &*unsealed {
            return Ok(credential.clone());
        }
        let value = self.task.ended.run_until_cancelled(self.task.engine.password_of(&key.secret)).await;
        let value = value.ok_or_else(|| refuse("the task has ended".into()))?;
        let value = value.map_err(|error| refuse(error.to_string()))?;
        let credential = Credential::new(&key.stand_in().value, value);
        Ok(unsealed.insert(credential.map_err(|error| refuse(error.to_string()))?).clone())
    }

    fn is_lent(&self, key: &Key) -> bool {
        self.door.standing.lock().leases.lends_key(&key.action())
    }

    /// Package managers send their token with every download. This is the stand-in to try such a one without.
    pub(crate) async fn needless_stand_in(&self, held: &Held) -> Option<String> {
        let key = self.task.engine.command_keys().into_iter().find(|key| key.is_in(held))?;
        let (url, indexes) = (held.url(), &self.task.engine.owner_setup().await.indexes);
        let is_needless = if key.is_for(url) {
            !self.is_lent(&key) && indexes.all().any(|index| url.as_str().starts_with(index.as_str()))
        } else {
            self.download_from(url).await.is_some()
        };
        let is_bare = held.method().is_safe() && held.body().is_empty() && !held.is_socket();
        let is_audit = held.method() == http::Method::POST && indexes.is_audit(url);
        (is_needless && (is_bare || is_audit)).then(|| key.stand_in().value)
    }

    /// Once in a task.
    pub(super) fn tell_of_keys(&self) {
        if self.keys.are_told.swap(true, Ordering::Relaxed) {
            return;
        }
        let line = |Key { terms, .. }: &Key| format!("${} for {}", terms.env, terms.hosts.join(", "));
        let keys = Vec::from_iter(self.task.engine.command_keys().iter().map(line)).join("; ");
        if !keys.is_empty() {
            self.task.tell(format!(
                "Commands can use the owner's keys: {keys}. Each variable holds a stand-in, which works in an \
                 Authorization or key header. Git and npm are set up for them."
            ));
        }
    }
}
