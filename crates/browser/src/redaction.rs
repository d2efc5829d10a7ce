//! For what a page does not show to people: its console, and the addresses that it asks for.

use tapfirst_classify::{hide_tokens, hide_tokens_in_address, mask_card_numbers};
use tapfirst_secrets::{MASKED, Mask};
use tokio::time::timeout;

use crate::{
    Window,
    error::{BrowserError, Result},
    window::BROWSER_LIMIT,
};

/// Hides secrets, card numbers, the values of cookies, and whatever looks like a token.
pub struct Redaction {
    mask: Mask,
    /// Longest first, so that one inside another leaves nothing of that.
    cookies: Vec<String>,
}

impl Window {
    pub async fn redaction(&self) -> Result<Redaction> {
        let (mask, context) = {
            let mut state = self.shared.state.lock();
            self.check_free(&state)?;
            (state.secrets.shared_mask(), state.desk(&self.task).empty_context.clone())
        };
        let mut cookies = Vec::new();
        for context in [None].into_iter().chain(context.as_deref().map(Some)) {
            let values = timeout(BROWSER_LIMIT, self.shared.cookie_values(context));
            cookies.extend(values.await.map_err(|_| BrowserError::Unresponsive)??);
        }
        // Others are choices, such as a language, and are words that turn up everywhere.
        cookies.retain(|value| value.len() >= 12 || value.len() >= 8 && value.contains(char::is_numeric));
        cookies.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Ok(Redaction { mask, cookies })
    }
}

impl Redaction {
    pub fn text(&self, text: &str) -> String {
        hide_tokens(&self.without_known(text))
    }

    pub fn address(&self, address: &str) -> String {
        hide_tokens_in_address(&self.without_known(address))
    }

    fn without_known(&self, text: &str) -> String {
        let mut text = mask_card_numbers(&self.mask.text(text)).into_owned();
        for cookie in &self.cookies {
            if text.contains(cookie) {
                text = text.replace(cookie, MASKED);
            }
        }
        text
    }
}
