//! The browser's own password prompt: HTTP authentication, Basic and Digest.
//!
//! No request waits for a person. A challenge that no login answers is cancelled at once, so the page gets the
//! site's refusal and the tab keeps the prompt. Answering it keeps a login, and loads the page again.

use serde::Deserialize;
use serde_json::json;
use tapfirst_gate::Site;
use tapfirst_secrets::Bound;
use url::{Position, Url};

use crate::{
    Login, Observation, Question, Window,
    browser::Shared,
    cdp::Session,
    error::{BrowserError, Result},
    keys::Command,
    logins::Space,
    outline::quote,
    state::{FrameId, Profile, State, Tab, serial},
};

const LONGEST_REALM: usize = 200;

/// A site's demand for a user name and password.
#[derive(Clone, Debug)]
pub struct PasswordPrompt {
    pub site: Site,
    /// The scheme, host and port that would get the answer.
    pub origin: String,
    /// The site's own words for what it protects.
    pub realm: String,
    /// The site has just turned a login down.
    pub was_refused: bool,
}

/// A tab's prompt.
pub(crate) struct Prompting {
    pub id: u64,
    pub prompt: PasswordPrompt,
    space: Space,
    /// It is about the top document, and not about something in it.
    pub is_for_page: bool,
    /// That document is not in the tab yet.
    is_arriving: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Challenged {
    request_id: String,
    #[serde(default)]
    frame_id: FrameId,
    resource_type: String,
    auth_challenge: Challenge,
}

#[derive(Deserialize)]
struct Challenge {
    #[serde(default)]
    source: String,
    origin: String,
    scheme: String,
    realm: String,
}

impl Prompting {
    /// What is left of it when the tab gets a new document.
    pub fn carried_over(self) -> Option<Self> {
        self.is_arriving.then_some(Self { is_arriving: false, ..self })
    }

    /// For the owner, once its page is there.
    pub fn question(&self) -> Option<Question> {
        let PasswordPrompt { origin: from, realm, was_refused, .. } = self.prompt.clone();
        (!self.is_arriving).then_some(Question::Password { id: self.id, from, realm, was_refused })
    }

    /// For the agent.
    pub fn line(&self) -> String {
        let PasswordPrompt { origin, realm, was_refused, .. } = &self.prompt;
        let again = if *was_refused { "turned that login down, and asks again" } else { "asks" };
        format!(
            "Password prompt: {origin} {again} for a user name and password (realm {}). Use browser_fill_secret \
             with no target, or ask_owner with take_over.",
            quote(realm)
        )
    }
}

impl Shared {
    pub fn on_challenge(&self, state: &mut State, challenged: Challenged) {
        let response = match state.login_for(&challenged) {
            Some(login) => login.as_response(),
            None => json!({ "response": "CancelAuth" }),
        };
        let answer = json!({ "requestId": challenged.request_id, "authChallengeResponse": response });
        self.cdp.tell(Session::BROWSER, "Fetch.continueWithAuth", answer);
    }
}

impl State {
    /// Without a login that this request has not tried yet, the tab gets a prompt.
    fn login_for(&mut self, challenged: &Challenged) -> Option<Login> {
        let Challenged { request_id, frame_id, resource_type, auth_challenge } = challenged;
        let Challenge { source, origin, scheme, realm } = auth_challenge;
        let is_known = ["basic", "digest"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
        let url = Url::parse(origin).ok().filter(|_| is_known && source != "Proxy")?;
        let tab = self.homes.get(frame_id).and_then(|id| self.tabs.get(id));
        let tab = tab.or_else(|| self.user_of(self.workers.get(frame_id)?))?;
        let (id, space) = (tab.id, Space::new(&url, Some(realm.clone()), self.context_of(tab))?);
        let was_refused = self.challenged.get(request_id) == Some(&space);
        if was_refused {
            self.logins.remove(&space);
        } else if let Some(login) = self.logins.answer(&space) {
            self.challenged.insert(request_id.clone(), space);
            return Some(login);
        }

        let realm = self.secrets.mask(realm.clone()).chars().take(LONGEST_REALM).collect();
        let (tab, site) = (self.tabs.get_mut(&id)?, space.site.clone());
        let is_document = resource_type == "Document";
        let is_for_page = is_document && tab.target == *frame_id;
        // Anybody can put a picture from elsewhere into a page, and so raise a prompt over it.
        let is_wanted = is_document
            || matches!(&**resource_type, "Fetch" | "XHR")
            || tab.url().as_ref().and_then(Site::of).as_ref() == Some(&site);
        if is_for_page || is_wanted && tab.prompt.is_none() {
            let prompt = PasswordPrompt { site, origin: origin.clone(), realm, was_refused };
            tab.prompt =
                Some(Prompting { id: serial(), prompt, space, is_for_page, is_arriving: is_for_page });
        }
        None
    }

    /// The empty profile that the tab is in, if it is.
    fn context_of(&self, tab: &Tab) -> Option<String> {
        let context = || self.desks.get(tab.task.as_ref()?)?.empty_context.clone();
        (tab.profile == Profile::Empty).then(|| context().unwrap_or_default())
    }
}

impl Window {
    /// The prompt of the current tab.
    pub fn password_prompt(&self) -> Option<PasswordPrompt> {
        Some(self.shared.state.lock().current(&self.task)?.prompt.as_ref()?.prompt.clone())
    }

    /// Answers with a saved secret, if the current tab still has this prompt.
    pub async fn answer_password_prompt(&self, shown: &PasswordPrompt, login: Login) -> Result<Observation> {
        let mut action = self.attend()?;
        let reload = self.accept_login(shown, login, Bound::To(shown.site.clone()))?;
        action.depart().await?;
        action.edit(Tab::expect_navigation)?;
        action.send([reload]).await?;
        action.finish(None).await
    }

    /// Keeps and masks the login, if the current tab still has this prompt. Returns the command that loads the
    /// page again. What the owner types is [`Bound::Free`].
    pub(crate) fn accept_login(&self, shown: &PasswordPrompt, login: Login, bound: Bound) -> Result<Command> {
        self.shared.change(|state| {
            let id = state.current(&self.task).ok_or(BrowserError::NoTab)?.id;
            let tab = state.tabs.get_mut(&id).ok_or(BrowserError::NoTab)?;
            let is_shown =
                |it: &mut Prompting| (&it.prompt.origin, &it.prompt.realm) == (&shown.origin, &shown.realm);
            let Prompting { space, .. } = tab.prompt.take_if(is_shown).ok_or(BrowserError::NoPrompt)?;
            // Reloading would post a form again. Going there anew does not, but with a fragment it loads nothing.
            let reload = match tab.url().filter(|url| url.fragment().is_none() || tab.document.was_posted) {
                Some(url) => ("Page.navigate", json!({ "url": url[..Position::AfterQuery] })),
                None => ("Page.reload", json!({})),
            };
            state.secrets.learn_login(&login, bound);
            state.logins.keep(space, login);
            Ok(reload)
        })
    }

    /// The login that an address had in it. It answers that origin's challenges in this profile.
    pub(crate) fn offer_login(&self, url: &Url, login: Login) {
        let state = self.shared.state.lock();
        let space = state.current(&self.task).and_then(|tab| Space::new(url, None, state.context_of(tab)));
        space.into_iter().for_each(|space| state.logins.keep(space, login.clone()));
    }
}
