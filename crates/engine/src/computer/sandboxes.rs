//! Each task's sandbox: started on first use, and ended with the task.

use std::{
    collections::HashMap,
    env,
    ffi::{OsStr, OsString},
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tapfirst_computer::{
    ComputerError, Environment, OwnerSetup, PROXY, Sandbox, Setup, Survey, View, keep_pnpm_store_in,
};
use tapfirst_gate::AgentName;
use tapfirst_proxy::{Authority, Config, Proxy};
use tokio::{
    sync::watch,
    task::{JoinHandle, block_in_place},
};

use super::{
    downloads::FileHosts,
    folders::Uploads,
    keys::{Key, KeysInUse},
    lease::Lease,
    network::Reached,
    saving::Saving,
    servers::Entrance,
    working::{Custody, Workplace},
};
use crate::{Engine, EngineError, door::Door, error::Result, task::Task, web};

/// A script's next `exec` finds a sandbox ready if it comes within this time.
const SPARE_LIFE: Duration = Duration::from_secs(20);
/// How often the files that a task made under credential names are checked for someone else's writing.
const OWN_LOGINS_PAUSE: Duration = Duration::from_millis(500);
const CLOSING_TIME: Duration = Duration::from_secs(10);

/// What all sandboxes share. Nothing here is made before it is needed.
#[derive(Default)]
pub(crate) struct Sandboxes {
    survey: OnceLock<Survey>,
    authority: OnceLock<Arc<Authority>>,
    owner_setup: tokio::sync::Mutex<Option<Arc<OwnerSetup>>>,
    /// A sandbox in which nothing has run, for each agent that has just needed one.
    spares: Mutex<HashMap<AgentName, JoinHandle<Option<Sandbox>>>>,
    pub(super) file_hosts: FileHosts,
    /// Held while the list of folders that have been worked in is added to.
    pub(super) noting_work: Mutex<()>,
    /// Held while a sign-in with a model's service is made or refreshed.
    pub(super) refreshing: tokio::sync::Mutex<()>,
}

/// What one task has of the computer.
pub(crate) struct Computer {
    pub task: Arc<Task>,
    pub door: Arc<Door>,
    running: Mutex<Option<(Arc<Sandbox>, Proxy)>>,
    starting: Arc<tokio::sync::Mutex<()>>,
    pub(super) keys: KeysInUse,
    pub(super) workplace: Arc<OnceLock<Workplace>>,
    pub(super) saving: Arc<Saving>,
    pub(super) reached: Reached,
    pub(super) entrance: Mutex<Option<Arc<Entrance>>>,
    pub(super) lease: Mutex<Option<Arc<Lease>>>,
    pub(crate) uploads: Uploads,
}

impl Sandboxes {
    pub async fn close_spares(&self) {
        let spares = std::mem::take(&mut *self.spares.lock());
        for spare in spares.into_values() {
            if let Ok(Some(sandbox)) = spare.await {
                sandbox.close().await;
                sandbox.gone().await;
            }
        }
    }
}

impl Computer {
    pub fn new(door: Arc<Door>) -> Arc<Self> {
        let (task, running, starting) = (door.task.clone(), Mutex::default(), Arc::default());
        Arc::new(Self {
            saving: Saving::of(task.clone()),
            task,
            door,
            running,
            starting,
            workplace: Arc::default(),
            keys: KeysInUse::default(),
            reached: Reached::default(),
            entrance: Mutex::default(),
            lease: Mutex::default(),
            uploads: Uploads::default(),
        })
    }

    /// The sandbox, if the task has one.
    pub fn sandbox(&self) -> Option<Arc<Sandbox>> {
        self.running.lock().as_ref().map(|(sandbox, _)| sandbox.clone())
    }

    /// A command's `PATH`, if the owner's is this.
    pub async fn search_path_after(&self, owners: &OsStr) -> OsString {
        let engine = &self.task.engine;
        let (folder, owner) = (&engine.folder_of(&self.task.agent), &*engine.owner_setup().await);
        Environment { home: engine.survey().home(), folder, owner, stand_ins: &[] }.search_path(owners)
    }

    /// Returns when every process is gone.
    pub async fn close(&self) {
        // It stays in its place meanwhile, so that a second caller waits too.
        let Some(sandbox) = self.sandbox() else { return };
        if tokio::time::timeout(CLOSING_TIME, sandbox.close()).await.is_err() {
            tracing::error!("a sandboxed process has been killed, but is stuck in the kernel");
        }
        self.saving.finish();
        self.running.lock().take();
    }
}

impl Engine {
    pub(super) fn survey(&self) -> &Survey {
        self.sandboxes.survey.get_or_init(|| {
            let search_path = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
            Survey::new(env::home_dir().as_deref(), &self.home, search_path)
        })
    }

    /// As it was when the latest command started.
    pub(super) async fn owner_setup(&self) -> Arc<OwnerSetup> {
        let known = self.sandboxes.owner_setup.lock().await.clone();
        match known {
            Some(setup) => setup,
            None => self.current_owner_setup().await,
        }
    }

    async fn current_owner_setup(&self) -> Arc<OwnerSetup> {
        let mut known = self.sandboxes.owner_setup.lock().await;
        match known.as_ref().filter(|setup| setup.is_current()) {
            Some(setup) => setup.clone(),
            None => known
                .insert(OwnerSetup::learn(self.survey().home(), &self.own_search_path()).await.into())
                .clone(),
        }
    }

    pub(super) async fn environment_of(&self, agent: &AgentName) -> Vec<(String, OsString)> {
        let owner = self.current_owner_setup().await;
        let keys = self.command_keys();
        let stand_ins = &Vec::from_iter(keys.iter().map(Key::stand_in));
        Environment { home: self.survey().home(), folder: &self.folder_of(agent), owner: &owner, stand_ins }
            .variables()
    }

    /// What the agent's sandbox would be started with now.
    pub(super) fn sandbox_plan(
        &self,
        agent: &AgentName,
        workplace: Option<&Workplace>,
    ) -> Result<(Setup, Arc<View>)> {
        let mut setup = Setup {
            folder: self.made_folder_of(agent)?,
            limits: self.settings.read().sandbox,
            search_path: self.own_search_path(),
            certificate: self.authority()?.pem(),
            settings: Vec::new(),
        };
        let mut folders = self.chosen_folders(agent)?;
        if let Some(Workplace { folder, programs }) = workplace.cloned() {
            folders.written.push(folder);
            (folders.programs, setup.limits) = (programs, setup.limits.for_a_session());
        }
        let view = block_in_place(|| self.survey().view(&folders))?;
        self.note_work_in(view.working_folders())?;
        Ok((setup, view))
    }

    fn authority(&self) -> Result<Arc<Authority>> {
        if let Some(authority) = self.sandboxes.authority.get() {
            return Ok(authority.clone());
        }
        let authority = Authority::generate()?.without_http2();
        Ok(self.sandboxes.authority.get_or_init(|| authority.into()).clone())
    }

    async fn new_sandbox(&self, agent: &AgentName, setup: Setup, view: Arc<View>) -> Result<Sandbox> {
        let next = {
            let (setup, view) = (setup.clone(), view.clone());
            tokio::spawn(async move { Sandbox::start(setup, &view).await.ok() })
        };
        let (engine, name, id) = (self.clone(), agent.clone(), next.id());
        let spare = self.sandboxes.spares.lock().insert(agent.clone(), next);
        tokio::spawn(async move {
            tokio::time::sleep(SPARE_LIFE).await;
            engine.sandboxes.spares.lock().retain(|agent, spare| *agent != name || spare.id() != id);
        });
        let spare = async { spare?.await.ok()? }.await;
        match spare.filter(|spare| spare.suits(&setup, &view)) {
            Some(spare) => Ok(spare.show(&view).await.map(|()| spare)?),
            None => Ok(Sandbox::start(setup, &view).await?),
        }
    }
}

impl Computer {
    /// The task's sandbox, with a view of the owner's files as they are now.
    pub(super) async fn open_sandbox(&self) -> Result<Arc<Sandbox>> {
        let settings = self.task.engine.current_owner_setup().await.files();
        let _one_at_a_time = self.starting.lock().await;
        let news = self.task.engine.survey().news();
        let (setup, view) = self.task.engine.sandbox_plan(&self.task.agent, self.workplace.get())?;
        if let Some(sandbox) = self.sandbox().filter(|sandbox| sandbox.is_alive()) {
            sandbox.show(&view).await?;
            return Ok(sandbox);
        }
        // If only bubblewrap was killed, the processes inside live on.
        self.close().await;
        self.tell_of(view.working_folders());
        if !view.working_folders().is_empty() {
            // The agent may have put anything in that file's place, and pnpm works without it.
            keep_pnpm_store_in(&setup.folder).ok();
        }
        let setup = Setup { settings, ..setup };
        let sandbox = Arc::new(self.task.engine.new_sandbox(&self.task.agent, setup, view).await?);
        sandbox.entrust(Custody::of(self));
        let config = Config {
            authority: self.task.engine.authority()?,
            exceptions: self.task.engine.certificates.exceptions.clone(),
            spill: self.task.engine.home.clone(),
            label_header: tapfirst_browser::LABEL_HEADER,
        };
        let (proxy, mut requests) = Proxy::start_on(sandbox.listen(PROXY).await?, config)?;

        let mut running = self.running.lock();
        // Checked under the lock, so that the task's end either prevents this sandbox or finds it.
        if self.task.ended.is_cancelled() {
            return Err(EngineError::Computer(ComputerError::Gone));
        }
        *running = Some((sandbox.clone(), proxy));
        self.watch_servers(&sandbox);
        tokio::spawn(keep_hiding(
            self.task.clone(),
            Arc::downgrade(&sandbox),
            self.starting.clone(),
            self.workplace.clone(),
            news,
        ));
        let task = self.task.clone();
        tokio::spawn(async move {
            while let Some(held) = requests.recv().await {
                tokio::spawn(web::receive_from_command(task.clone(), held));
            }
        });
        Ok(sandbox)
    }
}

/// Hides the logins that appear or are replaced while commands run, or else ends those commands.
async fn keep_hiding(
    task: Arc<Task>,
    sandbox: Weak<Sandbox>,
    starting: Arc<tokio::sync::Mutex<()>>,
    workplace: Arc<OnceLock<Workplace>>,
    mut news: watch::Receiver<u64>,
) {
    loop {
        let shows_own_logins = sandbox.upgrade().is_some_and(|sandbox| sandbox.shows_own_logins());
        tokio::select! {
            () = task.ended.cancelled() => return,
            changed = news.changed() => if changed.is_err() { return },
            () = tokio::time::sleep(OWN_LOGINS_PAUSE), if shows_own_logins => {}
        }
        let _one_at_a_time = starting.lock().await;
        let Some(sandbox) = sandbox.upgrade() else { return };
        let mut shown = show_anew(&task, &sandbox, workplace.get()).await;
        if shown.is_err() {
            // A view can fail because a file changed as it was being made.
            shown = show_anew(&task, &sandbox, workplace.get()).await;
        }
        if let Err(error) = shown {
            if sandbox.end_all().await.is_err() {
                return;
            }
            task.tell(format!(
                "Ended: all processes in the sandbox, since logins could not be hidden: {error}."
            ));
        }
    }
}

async fn show_anew(task: &Task, sandbox: &Sandbox, workplace: Option<&Workplace>) -> Result<()> {
    let (_, view) = task.engine.sandbox_plan(&task.agent, workplace)?;
    Ok(sandbox.show(&view).await?)
}
