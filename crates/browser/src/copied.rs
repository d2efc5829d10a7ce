//! What a page's script puts on the clipboard, as a Copy link button does. Its side is `page/src/copying.ts`.

use tapfirst_gate::Site;

use crate::Window;

#[derive(Debug)]
pub struct Copied {
    /// The site of its tab.
    pub site: Option<Site>,
    /// Masked. `None` if the page shows a secret: the agent could have selected a part, which no mask knows.
    pub text: Option<String>,
}

impl Window {
    /// The latest since this was last asked.
    pub fn take_copied(&self) -> Option<Copied> {
        let mut state = self.shared.state.lock();
        let Copied { site, text } = state.desk(&self.task).copied.take()?;
        // The outline after the copying may have been the first to show it.
        let is_safe = state.current(&self.task).is_none_or(|tab| !tab.document.showed_secret);
        Some(Copied { site, text: text.filter(|_| is_safe).map(|text| state.secrets.mask(text)) })
    }
}
