//! `browser_fill_secret`: the agent names a saved password, the owner taps, and tapfirst types it.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use secrecy::SecretString;
use tapfirst_browser::{Asks, BrowserError, Observation, SecretField, Window};
use tapfirst_classify::Field;
use tapfirst_gate::{Action, Digest, Gate, Kind, SignInStep, SignInTerms, Site, Standing};
use tapfirst_store::{Act, Part, Secret, StoreError, Void};

use super::ToolError;
use crate::{
    proposal::{Display, Proposal},
    task::Task,
    web::picture_of,
};

const FIELD_CHECK: Duration = Duration::from_secs(1);
/// A code with less time left than this would be out of date before the agent has sent it.
const CODE_MARGIN: Duration = Duration::from_secs(3);
const MOST_LISTED: usize = 50;

impl Task {
    pub(super) async fn fill_secret(
        self: &Arc<Self>,
        target: &str,
        name: &str,
    ) -> Result<Observation, ToolError> {
        let secret = self.secret_named(name)?;
        let window = self.open_window().await?;
        let field = window.secret_field(target).await?;
        let proposal = self.proposal_to_fill(&secret, &field, &window);
        if let Some(reason) = self.unfit(&secret, &field) {
            return Err(self.refuse(&proposal.display.act, reason).into());
        }
        let is_code = field.asks != Asks::Password;
        let judge = |gate: &Gate, action, standing: &Standing, now| match self
            .browsing
            .lock()
            .signing_in
            .open_for(&secret.name)
            .filter(|_| is_code)
        {
            Some(open) => gate.judge_sign_in(action, SignInStep::TypeCode, open, standing, now),
            None => gate.judge(action, standing, now),
        };
        self.may(proposal, judge, field_goes(&window, target)).await?;

        // The yes was for the secret as the card showed it.
        if self.secret_named(&secret.name)? != secret {
            return Err(ToolError::Mistake(
                "The owner has just changed this secret. Ask for it again.".into(),
            ));
        }
        let value = self.value_for(&secret, is_code).await.map_err(mistake)?;
        let filled = window.fill_secret(target, field.asks, &secret.site, &value).await;
        Ok(filled.inspect_err(|_| self.browsing.lock().signing_in.end())?)
    }

    /// Tells the agent which secrets there are for a site that it has come to.
    pub(crate) fn introduce_secrets(&self, site: &Site) {
        let mut secrets = self.engine.secrets().unwrap_or_default();
        secrets.retain(|secret| secret.site == *site);
        if !secrets.is_empty() {
            self.tell(format!("If you need to sign in, browser_fill_secret has {}.", listed(&secrets)));
        }
    }

    fn secret_named(&self, name: &str) -> Result<Secret, ToolError> {
        let secrets = self.engine.store.secrets().map_err(mistake)?;
        let named = secrets.iter().find(|secret| secret.name == name.trim()).cloned();
        named.ok_or_else(|| {
            let saved = if secrets.is_empty() { "none".into() } else { listed(&secrets) };
            ToolError::Mistake(format!(
                "There is no secret of that name. The owner has saved {saved}. If none is for this site, \
                 use ask_owner with take_over, so that the owner signs in."
            ))
        })
    }

    /// Why the secret may not go into this field, whatever the owner would say.
    fn unfit(&self, secret: &Secret, field: &SecretField) -> Option<String> {
        if field.site.as_ref() != Some(&secret.site) {
            let site = field.site.as_ref().map_or("a frame that has no site", Site::as_str);
            return Some(format!("it is for {}, and that field is on {site}", secret.site));
        }
        if self.has_served(&secret.site) {
            return Some("that page comes from the agent's own sandbox".into());
        }
        let mut browsing = self.browsing.lock();
        let awaits_code =
            browsing.signing_in.open_for(&secret.name).is_some_and(|open| open.awaits(SignInStep::TypeCode));
        let reason = match field.asks {
            Asks::Password => return None,
            Asks::Code if secret.one_time_code => return None,
            Asks::ShortCode if awaits_code => return None,
            Asks::Code => {
                "that field takes a one-time code, and this secret has no seed for those. Ask the owner for the code"
            }
            Asks::ShortCode | Asks::Other => {
                "that is not a password field, nor the field for a one-time code"
            }
        };
        Some(reason.into())
    }

    fn proposal_to_fill(&self, secret: &Secret, field: &SecretField, window: &Window) -> Proposal {
        let Secret { name, site, one_time_code, .. } = secret;
        let terms = SignInTerms {
            password: field.asks == Asks::Password,
            code: *one_time_code,
            returns_to: self.browsing.lock().signing_in.way_back(site),
        };
        let account = field.control.fields.iter().filter(|other| {
            matches!(other.kind.as_str(), "text" | "email" | "tel") && !other.value.is_empty()
        });
        let fields = (terms.password.then(|| Field::new("secret", "Saved password", name)).into_iter())
            .chain(terms.code.then(|| Field::new("one_time_code", "One-time code from", name)))
            .chain(
                terms.returns_to.iter().map(|site| Field::new("returns_to", "Then back to", site.as_str())),
            )
            .chain(account.take(3).map(|other| Field::new("", &other.label, &other.value)))
            .collect();
        let digest = Digest::of(["secret", name, site.as_str()]);
        let action =
            Action { sign_in: Some(terms.into()), ..Action::new(Kind::Secret, Some(site.clone()), digest) };
        let what = if field.asks == Asks::Password { "the saved password" } else { "a one-time code from" };
        let title = format!("Use {what} “{name}” on {site}");
        let act = Act { subject: Some(name.clone()), ..Act::of(&action, title) };
        let destination = field.url[..url::Position::AfterPath].into();
        let display = Display {
            button: Some(field.control.submit.clone()).filter(|words| !words.is_empty()),
            page: window.url(),
            picture: Some(picture_of(window.clone())),
            ..Display::new(act, Part { destination, fields, ..Part::default() })
        };
        Proposal { action, display }
    }

    async fn value_for(&self, secret: &Secret, is_code: bool) -> Result<SecretString, StoreError> {
        if !is_code {
            return self.engine.store.password(secret);
        }
        let seed = self.engine.store.seed(secret)?;
        let left = seed.time_left(SystemTime::now());
        if left < CODE_MARGIN {
            tokio::time::sleep(left).await;
        }
        Ok(seed.code(SystemTime::now()))
    }
}

/// Resolves when the field is gone, so that no card waits for a page that has moved on.
async fn field_goes(window: &Window, target: &str) -> Void {
    loop {
        tokio::time::sleep(FIELD_CHECK).await;
        if let Err(BrowserError::Stale(_) | BrowserError::NoTab | BrowserError::Exited) =
            window.secret_field(target).await
        {
            return Void::PageGaveUp;
        }
    }
}

fn listed(secrets: &[Secret]) -> String {
    let line = |Secret { name, site, one_time_code, .. }: &Secret| {
        format!("\"{name}\" for {site}{}", if *one_time_code { " (password and one-time code)" } else { "" })
    };
    secrets.iter().take(MOST_LISTED).map(line).collect::<Vec<_>>().join(", ")
}

fn mistake(error: StoreError) -> ToolError {
    ToolError::Mistake(format!("Only the owner can mend this: {error}."))
}
