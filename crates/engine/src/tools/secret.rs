//! `browser_fill_secret`: the agent names a saved password, the owner taps, and tapfirst types it.

use std::{
    fmt::Display,
    time::{Duration, SystemTime},
};

use secrecy::SecretString;
use tapfirst_browser::{Asks, BrowserError, Login, Observation, PasswordPrompt, SecretField, Window};
use tapfirst_classify::Field;
use tapfirst_gate::{Action, Digest, Grounds, Kind, SignInStep, SignInTerms, Site, Step};
use tapfirst_store::{ActionSummary, Part, Secret, Void};

use super::ToolError;
use crate::{
    Engine,
    door::{CardContent, Intent},
    secrets::commands_of,
    web::{Browsing, picture_of},
};

const NO_USER: &str =
    "the prompt also wants a user name, and this secret has none. The owner can save it again with one";
const FIELD_CHECK: Duration = Duration::from_secs(1);
/// A code with less time left than this would be out of date before the agent has sent it.
const CODE_MARGIN: Duration = Duration::from_secs(3);

#[expect(clippy::disallowed_methods, reason = "the executor of secrets")]
pub(super) async fn fill(browsing: &Browsing, target: &str, name: &str) -> Result<Observation, ToolError> {
    let engine = &browsing.task.engine;
    let secret = named(engine, name)?;
    let window = browsing.open_window().await?;
    let field = window.secret_field(target).await?;
    let intent = intent_to_fill(browsing, &secret, &field, &window).until(field_goes(&window, target));
    if let Some(reason) = unfit(browsing, &secret, &field) {
        return Err(browsing.door.refuse(&intent.summary, reason).into());
    }
    let admitted = browsing.door.admit(intent).await?;
    if admitted.grounds != Grounds::SignIn {
        browsing.begin_sign_in(&secret.name, admitted.attempt.action().onward.clone());
    }
    let filled = async {
        let value = value_for(engine, &secret, field.asks != Asks::Password).await?;
        Ok(window.fill_secret(target, field.asks, &secret.site, &value).await?)
    };
    filled.await.inspect_err(|_| browsing.end_sign_in())
}

/// HTTP authentication. The browser sends the login by itself, so the tap covers no request of a page.
#[expect(clippy::disallowed_methods, reason = "the executor of secrets")]
pub(super) async fn answer_prompt(browsing: &Browsing, name: &str) -> Result<Observation, ToolError> {
    let engine = &browsing.task.engine;
    let secret = named(engine, name)?;
    let window = browsing.open_window().await?;
    let prompt = window.password_prompt().ok_or(BrowserError::NoPrompt)?;
    let intent = intent_to_answer(&secret, &prompt, &window).until(prompt_goes(&window, &prompt));
    let user = match misplaced(browsing, &secret, Some(&prompt.site), "prompt") {
        Some(reason) => Err(reason),
        None => secret.user.clone().ok_or(NO_USER.into()),
    };
    let user = user.map_err(|reason| browsing.door.refuse(&intent.summary, reason))?;
    drop(browsing.door.admit(intent).await?);
    let password = value_for(engine, &secret, false).await?;
    Ok(window.answer_password_prompt(&prompt, Login { user, password }).await?)
}

fn intent_to_answer<'a>(secret: &Secret, prompt: &PasswordPrompt, window: &Window) -> Intent<'a> {
    let Secret { name, site, user, .. } = secret;
    let fields = [Field::new("secret", "Saved password", name)]
        .into_iter()
        .chain(user.iter().map(|user| Field::new("key_user", "As user", user)))
        .chain((!prompt.realm.is_empty()).then(|| Field::new("realm", "The site calls it", &prompt.realm)))
        .chain(commands_of(secret))
        .collect();
    let action = Action::new(Kind::Secret, Some(site.clone()), Digest::of(["secret", name, site.as_str()]));
    let title = format!("Use the saved password “{name}” on {site}");
    let summary = ActionSummary { subject: Some(name.clone()), ..ActionSummary::of(&action, title) };
    let content = CardContent {
        page: window.url().as_ref().and_then(Site::of),
        ..CardContent::of(Part { destination: prompt.origin.clone(), fields, ..Part::default() })
    };
    Intent::new(action, summary, content)
}

fn named(engine: &Engine, name: &str) -> Result<Secret, ToolError> {
    let secrets = engine.store.secrets().map_err(mistake)?;
    secrets.into_iter().find(|secret| secret.name == name.trim()).ok_or_else(|| {
        let saved = engine.list_secrets(None).unwrap_or_else(|| "none".into());
        ToolError::Mistake(format!(
            "There is no secret of that name. The owner has saved {saved}. If none is for this site, \
             use ask_owner with take_over, so that the owner signs in."
        ))
    })
}

/// Why the secret may not go to this site's field or prompt, whatever the owner would say.
fn misplaced(browsing: &Browsing, secret: &Secret, site: Option<&Site>, place: &str) -> Option<String> {
    if site != Some(&secret.site) {
        let site = site.map_or("a frame that has no site", Site::as_str);
        return Some(format!("it is for {}, and that {place} is on {site}", secret.site));
    }
    if browsing.has_scripted(&secret.site) {
        return Some("the agent has run a script of its own on that site".into());
    }
    browsing.has_served(&secret.site).then(|| "that page comes from the agent's own sandbox".into())
}

fn unfit(browsing: &Browsing, secret: &Secret, field: &SecretField) -> Option<String> {
    if let Some(reason) = misplaced(browsing, secret, field.site.as_ref(), "field") {
        return Some(reason);
    }
    let reason = match field.asks {
        Asks::Password => return None,
        Asks::Code if secret.one_time_code => return None,
        Asks::ShortCode if browsing.awaits_code_of(&secret.name) => return None,
        Asks::Code => {
            "that field takes a one-time code, and this secret has no seed for those. Ask the owner for the code"
        }
        Asks::ShortCode | Asks::Other => "that is not a password field, nor the field for a one-time code",
    };
    Some(reason.into())
}

fn intent_to_fill<'a>(
    browsing: &Browsing,
    secret: &Secret,
    field: &SecretField,
    window: &Window,
) -> Intent<'a> {
    let Secret { name, site, one_time_code, .. } = secret;
    let terms = SignInTerms { password: field.asks == Asks::Password, code: *one_time_code };
    let onward = browsing.way_back(site);
    let account =
        field.control.fields.iter().filter(|other| {
            matches!(other.kind.as_str(), "text" | "email" | "tel") && !other.value.is_empty()
        });
    let fields = (terms.password.then(|| Field::new("secret", "Saved password", name)).into_iter())
        .chain(terms.code.then(|| Field::new("one_time_code", "One-time code from", name)))
        .chain(onward.iter().map(|site| Field::new("returns_to", "Then back to", site.as_str())))
        .chain(commands_of(secret))
        .chain(account.take(3).map(|other| Field::new("", &other.label, &other.value)))
        .collect();
    let digest = Digest::of(["secret", name, site.as_str()]);
    let is_next = !terms.password && browsing.awaits_code_of(name);
    let step = is_next.then_some(Step::SignIn(SignInStep::TypeCode));
    let action = Action {
        sign_in: Some(terms),
        step,
        onward,
        ..Action::new(Kind::Secret, Some(site.clone()), digest)
    };
    let what = if field.asks == Asks::Password { "the saved password" } else { "a one-time code from" };
    let title = format!("Use {what} “{name}” on {site}");
    let summary = ActionSummary { subject: Some(name.clone()), ..ActionSummary::of(&action, title) };
    let destination = field.url[..url::Position::AfterPath].into();
    let content = CardContent {
        button: Some(field.control.submit.clone()).filter(|words| !words.is_empty()),
        page: window.url().as_ref().and_then(Site::of),
        picture: Some(picture_of(window.clone())),
        ..CardContent::of(Part { destination, fields, ..Part::default() })
    };
    Intent::new(action, summary, content)
}

/// Only after the tap.
async fn value_for(engine: &Engine, secret: &Secret, is_code: bool) -> Result<SecretString, ToolError> {
    // The yes was for the secret as the card showed it.
    if named(engine, &secret.name)? != *secret {
        return Err(ToolError::Mistake("The owner has just changed this secret. Ask for it again.".into()));
    } else if !is_code {
        return engine.password_of(secret).await.map_err(mistake);
    } else if secret.code_command.is_some() {
        return engine.code_of(secret).await.map_err(mistake);
    }
    let seed = engine.store.seed(secret).map_err(mistake)?;
    let left = seed.time_left(SystemTime::now());
    if left < CODE_MARGIN {
        tokio::time::sleep(left).await;
    }
    Ok(seed.code(SystemTime::now()))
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

async fn prompt_goes(window: &Window, shown: &PasswordPrompt) -> Void {
    while window.password_prompt().is_some_and(|now| now.origin == shown.origin && now.realm == shown.realm) {
        tokio::time::sleep(FIELD_CHECK).await;
    }
    Void::PageGaveUp
}

fn mistake(error: impl Display) -> ToolError {
    ToolError::Mistake(format!("Only the owner can mend this: {error}."))
}
