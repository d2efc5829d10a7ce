//! Asking the owner for what only a person can get past. The agent does not wait for it, and may go elsewhere.

use tapfirst_gate::Site;
use tapfirst_store::{Barrier, Event};

use super::Browsing;

impl Browsing {
    /// Asks once for each barrier, and takes the question back when the agent has left it behind.
    pub fn review_barrier(&self) {
        let barrier = self.window().and_then(|window| {
            Some(Barrier { obstacle: window.obstacle()?, site: Site::of(&window.url()?)? })
        });
        if std::mem::replace(&mut *self.barrier.lock(), barrier.clone()) == barrier {
            return;
        }
        if let Some(barrier) = barrier.clone() {
            self.task.journal(Event::Barred { barrier });
        }
        self.task.advance(|progress| progress.barrier = barrier);
    }
}
