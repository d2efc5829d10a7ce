//! One installation's shared state, and what its owner can read from it.

use std::{
    collections::HashMap,
    ops::Deref,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use tapfirst_classify::{mask_card_numbers, reveal};
use tapfirst_gate::{Gate, Owner, TaskId};
use tapfirst_store::{Activity, ActivityQuery, Card, Entry, PictureId, Store};
use tokio::{
    sync::{Notify, broadcast},
    task::block_in_place,
};
use utoipa::ToSchema;

use crate::{
    EngineError, Settings,
    apps::Apps,
    certificates::Certificates,
    computer::{Sandboxes, Undoing},
    connection::{Client, STOPPED_CLIENTS},
    door::Desk,
    error::Result,
    live::LiveTask,
    screen::Takeovers,
    web::{Browsers, HttpSignIns, OwnAddresses, Shops, SignInWindows, Trackers},
};

const LONGEST_SUBJECT: usize = 200;
const UPDATES_KEPT: usize = 1024;

/// Something that the owner's screens should show at once.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(tag = "update", rename_all = "snake_case")]
pub enum Update {
    #[schema(value_type = Entry)]
    Entry(Arc<Entry>),
    #[schema(value_type = Card)]
    Card(Arc<Card>),
    #[schema(value_type = tapfirst_store::Task)]
    Task(Arc<tapfirst_store::Task>),
    /// More of the reply that the model is writing.
    Text { task: TaskId, piece: u32, text: String },
    /// The reply so far is withdrawn, because the call is being tried again.
    TextReset { task: TaskId },
    /// The end of what a running command has printed so far.
    Output { task: TaskId, text: String },
    /// Settings, agents or rules changed.
    Configuration,
}

/// Clones share one installation. It needs a multi-threaded tokio runtime.
#[derive(Clone)]
pub struct Engine(Arc<State>);

/// Locks are taken in this order: `takeovers`, `changing`, `desk`, `gate`, `live`, then a task's `visits`,
/// `standing`, `record` and `progress`.
pub struct State {
    pub(crate) home: PathBuf,
    pub(crate) store: Store,
    pub(crate) gate: RwLock<Gate>,
    pub(crate) settings: RwLock<Settings>,
    pub(crate) desk: Mutex<Desk>,
    /// Tasks that are going, and ended ones whose pages are still open.
    pub(crate) live: Mutex<HashMap<TaskId, Arc<LiveTask>>>,
    pub(crate) takeovers: Takeovers,
    /// Held from looking for a duplicate until the permit is spent, so that twins cannot both pass.
    pub(crate) changing: Mutex<()>,
    pub(crate) stopped_clients: Mutex<Vec<Client>>,
    /// Held while routines are fired, so that no two firings of one overlap.
    pub(crate) firing: tokio::sync::Mutex<()>,
    pub(crate) schedule_changed: Notify,
    pub(crate) apps: Apps,
    pub(crate) browsers: Browsers,
    pub(crate) http_sign_ins: HttpSignIns,
    pub(crate) sign_in_windows: SignInWindows,
    pub(crate) sandboxes: Sandboxes,
    pub(crate) undoing: Undoing,
    pub(crate) shops: Shops,
    pub(crate) trackers: Trackers,
    pub(crate) certificates: Certificates,
    pub(crate) own: RwLock<OwnAddresses>,
    /// Wakes the model calls that wait for room under a monthly limit.
    pub(crate) call_settled: tokio::sync::Notify,
    updates: broadcast::Sender<Update>,
}

impl Deref for Engine {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

impl Engine {
    /// Opens the data folder. The engine keeps no copy of the [`Owner`], so nothing in it can answer a card.
    pub fn open(home: &Path) -> Result<(Self, Owner)> {
        let (gate, owner) = Gate::new();
        let engine = Self(Arc::new(State {
            home: home.canonicalize().map_err(|source| EngineError::Folder { path: home.into(), source })?,
            store: Store::open(home)?,
            gate: RwLock::new(gate),
            settings: RwLock::default(),
            desk: Mutex::default(),
            live: Mutex::default(),
            takeovers: Takeovers::default(),
            changing: Mutex::default(),
            stopped_clients: Mutex::default(),
            firing: Default::default(),
            schedule_changed: Notify::new(),
            apps: Apps::default(),
            browsers: Browsers::default(),
            http_sign_ins: HttpSignIns::default(),
            sign_in_windows: SignInWindows::default(),
            sandboxes: Sandboxes::default(),
            undoing: Undoing::in_folder(home.join("snapshots")),
            shops: Shops::default(),
            trackers: Trackers::default(),
            certificates: Certificates::default(),
            own: RwLock::default(),
            call_settled: tokio::sync::Notify::new(),
            updates: broadcast::channel(UPDATES_KEPT).0,
        }));
        let updates = engine.updates.clone();
        engine.store.on_health_change(move || drop(updates.send(Update::Configuration)));
        engine.load_settings(&owner)?;
        engine.load_rules(&owner)?;
        engine.load_certificates(&owner)?;
        *engine.stopped_clients.lock() = engine.store.document(STOPPED_CLIENTS)?.unwrap_or_default();
        engine.load_apps()?;
        engine.remove_sign_in_profiles();
        tokio::spawn(engine.clone().recover_snapshots());
        tokio::spawn(engine.clone().keep_tidy());
        Ok((engine, owner))
    }

    /// Ends every task and browser, and writes out the journal.
    pub async fn shutdown(&self) {
        self.end_all("tapfirst was shut down.").await;
        self.discard_sign_in_windows(None).await;
        self.apps.close_all().await;
        self.browsers.close_all().await;
        self.sandboxes.close_spares().await;
        self.settle_snapshots().await;
        log_failure(self.store.write_out());
    }

    /// Whether agents may run: all that they do can be written down, and every secret can be masked.
    pub fn check_fit(&self) -> Result<()> {
        self.store.check_writable()?;
        self.unlock()
    }

    /// For the server's own records, such as devices.
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn updates(&self) -> broadcast::Receiver<Update> {
        self.updates.subscribe()
    }

    pub fn journal(&self, task: &TaskId, after: i64, limit: u32) -> Result<Vec<Entry>> {
        self.task(task)?;
        Ok(block_in_place(|| self.store.journal(task, after, limit))?)
    }

    pub fn activity(&self, query: &ActivityQuery) -> Result<Vec<Activity>> {
        Ok(self.store.activity(query)?)
    }

    /// Its media type and bytes.
    pub fn picture(&self, id: PictureId) -> Result<(String, Vec<u8>)> {
        self.store.picture(id)?.ok_or(EngineError::NoSuchPicture)
    }

    pub(crate) fn publish(&self, update: Update) {
        // With no screen open there is nobody to tell.
        self.updates.send(update).ok();
    }

    /// The start of a text, on one line and fit for a title.
    pub(crate) fn subject_of(&self, text: &str) -> String {
        let shown = reveal(&mask_card_numbers(&self.store.mask().text(text))).replace('\n', " ");
        let more = shown.chars().nth(LONGEST_SUBJECT).map(|_| '…');
        shown.chars().take(LONGEST_SUBJECT).chain(more).collect()
    }
}

/// For a failure that stops nothing and has no caller to tell.
pub(crate) fn log_failure<T>(result: std::result::Result<T, impl std::fmt::Display>) -> Option<T> {
    result.inspect_err(|error| tracing::error!("{error}")).ok()
}
