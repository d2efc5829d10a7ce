//! Keeps a purchase's total from going stale. An order request seldom holds its price, so any other write
//! to the shop may change what it buys.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Instant,
};

use tapfirst_browser::TabId;
use tapfirst_gate::Site;
use tokio::sync::watch;

const MOST_WRITERS: usize = 64;

#[derive(Clone, Default)]
pub(crate) struct Shops(Arc<watch::Sender<HashMap<Site, Shop>>>);

/// The document that makes a write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Writer {
    pub tab: Option<TabId>,
    pub document: u64,
}

#[derive(Default)]
struct Shop {
    purchases_waiting: usize,
    /// Each document's latest write, latest first.
    writes: VecDeque<Write>,
    /// The latest write that has been pushed out of that list.
    forgotten: Option<Instant>,
}

struct Write {
    by: Writer,
    began: Instant,
    /// A page fetched while a write was under way may not show it.
    ended: Instant,
}

impl Shops {
    /// Until the returned value is dropped, [`Self::awaits_purchase`] holds for these sites.
    pub(super) fn reserve(&self, sites: &[Site]) -> Reserved {
        self.update(sites, |shop| shop.purchases_waiting += 1);
        Reserved(self.clone(), sites.to_vec())
    }

    pub(super) fn awaits_purchase(&self, sites: &[Site]) -> bool {
        let shops = self.0.borrow();
        sites.iter().filter_map(|site| shops.get(site)).any(|shop| shop.purchases_waiting > 0)
    }

    /// Records a write now, and again when the returned value is dropped.
    pub(super) fn write(&self, sites: &[Site], by: Writer) -> Writing {
        self.update(sites, |shop| {
            shop.writes.retain(|write| write.by != by);
            shop.writes.push_front(Write { by, began: Instant::now(), ended: Instant::now() });
            if shop.writes.len() > MOST_WRITERS {
                shop.forgotten = shop.writes.pop_back().map(|write| write.ended);
            }
        });
        Writing(self.clone(), sites.to_vec(), by)
    }

    /// Whether another document wrote to these sites after this one's content was fetched.
    pub(super) fn is_stale(&self, sites: &[Site], page: Writer, fetched: Instant) -> bool {
        is_stale(&self.0.borrow(), sites, page, fetched)
    }

    pub(super) async fn goes_stale(&self, sites: &[Site], page: Writer, fetched: Instant) {
        self.0.subscribe().wait_for(|shops| is_stale(shops, sites, page, fetched)).await.ok();
    }

    fn update(&self, sites: &[Site], change: impl Fn(&mut Shop)) {
        self.0.send_modify(|shops| {
            sites.iter().for_each(|site| change(shops.entry(site.clone()).or_default()))
        });
    }
}

fn is_stale(shops: &HashMap<Site, Shop>, sites: &[Site], page: Writer, fetched: Instant) -> bool {
    // The tab's own earlier write is the one that led to this page, and ends as the page arrives.
    let time = |write: &Write| if write.by.tab == page.tab { write.began } else { write.ended };
    sites.iter().filter_map(|site| shops.get(site)).any(|shop| {
        let others = shop.writes.iter().filter(|write| write.by != page);
        others.map(time).chain(shop.forgotten).any(|time| time > fetched)
    })
}

pub(super) struct Reserved(Shops, Vec<Site>);

impl Drop for Reserved {
    fn drop(&mut self) {
        self.0.update(&self.1, |shop| shop.purchases_waiting -= 1);
    }
}

pub(super) struct Writing(Shops, Vec<Site>, Writer);

impl Drop for Writing {
    fn drop(&mut self) {
        self.0.update(&self.1, |shop| {
            shop.writes
                .iter_mut()
                .filter(|write| write.by == self.2)
                .for_each(|write| write.ended = Instant::now());
        });
    }
}
