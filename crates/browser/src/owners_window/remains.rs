//! What the owner left in their window, and handing that to the agent's profile.

use std::collections::{BTreeMap, BTreeSet};

use tapfirst_gate::Site;
use url::Url;

use super::{
    HISTORY, Opening, jar,
    local_data::{self, LocalData},
};
use crate::{
    cookie_host,
    error::{BrowserError, Result},
    sign_out::note_origin,
};

/// What a site has to show for the owner's time in the window.
#[derive(Clone, Copy, Default)]
pub struct Trace {
    /// As a page of its own, if only on the way to another.
    pub was_opened: bool,
    pub has_new_cookies: bool,
    pub has_local_data: bool,
}

pub struct Remains {
    pub sites: BTreeMap<Site, Trace>,
    opening: Opening,
    local_data: Vec<LocalData>,
}

impl Remains {
    pub(super) async fn read(opening: Opening, is_barred: impl Fn(&Url) -> bool) -> Result<Self> {
        let Opening { executable, agents_profile, profile, url, .. } = &opening;
        let history: Vec<String> =
            jar::rows(profile.join(HISTORY), "urls", "SELECT url FROM urls", |row| row.get(0))?;
        let opened = history.iter().filter_map(|url| Url::parse(url).ok()).chain([url.clone()]);
        let roots: BTreeSet<_> =
            opened.filter_map(|url| Url::parse(&url.origin().ascii_serialization()).ok()).collect();
        let roots: Vec<_> =
            roots.into_iter().filter(|root| Site::of(root).is_some() && !is_barred(root)).collect();

        let mut sites: BTreeMap<Site, Trace> = BTreeMap::new();
        roots.iter().filter_map(Site::of).for_each(|site| sites.entry(site).or_default().was_opened = true);
        let changed = jar::changed_sites(agents_profile, profile)?;
        for site in &changed {
            sites.entry(site.clone()).or_default();
        }
        let local_data = local_data::read(executable, profile, &roots).await?;
        for (site, trace) in &mut sites {
            trace.has_new_cookies = changed.iter().any(|other| cookie_host(other) == cookie_host(site));
            trace.has_local_data = local_data.iter().any(|data| Site::of(&data.root).as_ref() == Some(site));
        }
        Ok(Self { sites, opening, local_data })
    }

    pub async fn hand_over(self) -> Result<()> {
        let Opening { executable, agents_profile, profile, .. } = &self.opening;
        for data in &self.local_data {
            note_origin(agents_profile, &data.root.origin()).map_err(BrowserError::file(agents_profile))?;
        }
        jar::copy(profile, agents_profile)?;
        local_data::write(executable, agents_profile, &self.local_data).await
    }
}
