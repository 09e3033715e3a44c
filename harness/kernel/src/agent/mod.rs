//! One live session, and the loop that works on it.

mod answer;
mod calls;
mod folder;
mod inbox;
mod refusal;
mod request;
mod rights;
mod turn;

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cordis::{Context, Scope};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use self::answer::Answer;
pub use self::calls::Call;
use self::inbox::Control;
pub(crate) use self::inbox::from_user;
pub use self::inbox::{Delivery, Outcome, Receipt};
pub use self::request::Route;
use crate::data::{Body, EndReason, Preamble, Title, TitleSource};
use crate::log::Log;
use crate::log::state::Draft;
use crate::{
    Agents, Closing, Entry, Error, Header, Message, PermissionMode, SessionId, Status, StoreError,
    SurfaceOp,
};

const MAX_TITLE_CHARS: usize = 200;

/// A live session. Clones are handles to the same agent.
#[derive(Clone)]
pub struct Agent(Arc<Inner>);

struct Inner {
    agents: Agents,
    header: Header,
    cwd: PathBuf,
    former_folders: Vec<PathBuf>,
    log: Arc<Log>,
    log_path: Option<PathBuf>,
    /// Where the events of this writer begin.
    first_seq: u64,
    scope: Scope,
    options: Mutex<Options>,
    /// Locked before the log, where both are.
    control: Mutex<Control>,
    /// The ids of the queued messages that this process leaves for another.
    held: OnceLock<HashSet<String>>,
    status: watch::Sender<Status>,
    /// The number of live [`Work`] guards.
    work: watch::Sender<usize>,
    locals: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    closing: CancellationToken,
    closed: CancellationToken,
}

/// How to run an agent. What is unset comes from its log, or else from the config.
#[derive(Clone, Default)]
pub struct Options {
    /// The working folder of a new session; by default the process's.
    pub cwd: Option<PathBuf>,
    /// Where the user says that a stored session's project is now. It counts only if the
    /// session's own folder is gone.
    pub moved_to: Option<PathBuf>,
    /// The route to the model.
    pub provider: Option<String>,
    /// The model's id.
    pub model: Option<String>,
    /// The permission mode, whatever the session had before. The config's mode limits it.
    pub mode: Option<PermissionMode>,
    /// The most tokens in one answer.
    pub max_tokens: Option<u64>,
    /// The most steps in one turn.
    pub max_steps: Option<u64>,
    /// Makes it a subagent, with the tools, mode and unset options of this agent.
    pub parent: Option<Agent>,
}

impl Options {
    /// Fills what is unset from the parent.
    pub(crate) fn inherit(&mut self) {
        let Some(parent) = &self.parent else { return };
        self.max_steps = self.max_steps.or(parent.0.options.lock().max_steps);
        if let Ok(route) = parent.route()
            && self.provider.get_or_insert_with(|| route.adapter.provider().to_owned())
                == route.adapter.provider()
            && *self.model.get_or_insert_with(|| route.model.clone()) == route.model
        {
            self.max_tokens.get_or_insert(route.info.max_tokens);
        }
    }
}

/// Keeps an agent from being released as idle.
#[must_use]
pub struct Work(watch::Sender<usize>);

impl Drop for Work {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Agent {
    pub(crate) fn new(
        agents: Agents,
        mut header: Header,
        log: Arc<Log>,
        log_path: Option<PathBuf>,
        options: Options,
    ) -> Self {
        let scope = options.parent.as_ref().map_or(agents.context(), Agent::context).scope();
        let first_seq = log.cursor().durable;
        let former_folders = folder::follow(&mut header, &log, options.moved_to.as_deref());
        let cwd = header.cwd.clone().or(options.cwd.clone()).unwrap_or_else(|| ".".into());
        Self(Arc::new(Inner {
            agents,
            header,
            cwd,
            former_folders,
            first_seq,
            log,
            log_path,
            scope,
            options: Mutex::new(options),
            control: Mutex::default(),
            held: OnceLock::new(),
            status: watch::Sender::new(Status::Idle),
            work: watch::Sender::new(0),
            locals: Mutex::default(),
            closing: CancellationToken::new(),
            closed: CancellationToken::new(),
        }))
    }

    /// Its session's id.
    pub fn id(&self) -> &SessionId {
        &self.0.header.id
    }

    /// Its session's header, with the working folder that it has now.
    pub fn header(&self) -> &Header {
        &self.0.header
    }

    /// Its working folder.
    pub fn cwd(&self) -> &Path {
        &self.0.cwd
    }

    /// The working folder that whoever opened it asked for. Unlike a stored session's
    /// [`cwd`](Self::cwd), it does not come from the log.
    pub fn asked_cwd(&self) -> Option<PathBuf> {
        let options = self.0.options.lock();
        options.cwd.clone().or_else(|| Some(options.parent.as_ref()?.cwd().to_owned()))
    }

    /// The file that holds its log, if there is one.
    pub fn log_path(&self) -> Option<&Path> {
        self.0.log_path.as_deref()
    }

    /// Its scope. What is registered here is for it and its subagents, and is undone at its close.
    pub fn context(&self) -> &Context {
        self.0.scope.context()
    }

    /// The kernel that it runs in.
    pub fn agents(&self) -> &Agents {
        &self.0.agents
    }

    /// Whether it is working.
    pub fn status(&self) -> Status {
        *self.0.status.borrow()
    }

    /// Waits until it is not working, with its last turn on disk.
    pub async fn idle(&self) {
        drop(self.0.status.subscribe().wait_for(|status| *status == Status::Idle).await);
    }

    /// Keeps it live for as long as the guard is held.
    pub fn work(&self) -> Work {
        self.0.work.send_modify(|count| *count += 1);
        Work(self.0.work.clone())
    }

    /// A plugin's state for this agent, kept in memory until it closes.
    pub fn local<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut locals = self.0.locals.lock();
        let local = locals.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        local.clone().downcast().expect("locals are keyed by their type")
    }

    /// Changes the model, mode and limits that `options` sets, from the next step on.
    pub fn configure(&self, options: Options) {
        let mut now = self.0.options.lock();
        now.provider = options.provider.or(now.provider.take());
        now.model = options.model.or(now.model.take());
        now.mode = options.mode.or(now.mode);
        now.max_tokens = options.max_tokens.or(now.max_tokens);
        now.max_steps = options.max_steps.or(now.max_steps);
    }

    /// Its session's title.
    pub fn title(&self) -> Option<String> {
        self.0.log.state(|state| state.title.clone())
    }

    pub(crate) fn log_title(&self, title: &str) -> Result<(), Error> {
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        if !(1..=MAX_TITLE_CHARS).contains(&title.chars().count()) {
            return Err(Error::Invalid(format!("a title has 1 to {MAX_TITLE_CHARS} characters")));
        }
        let source = TitleSource { kind: "user".into() };
        self.append(Body::Title(Title { title, message_seqs: Vec::new(), source }));
        Ok(())
    }

    /// Logs a plugin's event and gives its `seq`. It is durable before the agent next acts.
    pub fn append(&self, body: Body) -> u64 {
        self.0.log.append(body)
    }

    /// Waits until all that was logged is durable.
    pub async fn flush(&self) -> Result<(), Error> {
        Ok(self.0.log.flush().await?)
    }

    /// Refuses new events while the log is closed or cannot be written.
    pub(crate) async fn check_writable(&self) -> Result<(), Error> {
        if self.is_closing() {
            return Err(Error::Closed(self.id().clone()));
        }
        if self.0.log.error().is_some() {
            self.0.log.flush().await?;
        }
        Ok(())
    }

    /// The number of its newest turn.
    pub fn turn(&self) -> u64 {
        self.0.log.state(|state| state.turn)
    }

    /// Looks at the model's history. `read` must not call back into the agent.
    pub fn with_history<T>(&self, read: impl FnOnce(&[Entry]) -> T) -> T {
        self.0.log.state(|state| read(&state.history))
    }

    /// The model, system prompt and tools of its newest request.
    pub fn preamble(&self) -> Option<Arc<Preamble>> {
        self.0.log.state(|state| state.preamble.clone())
    }

    /// How many tokens its next request holds: the last reported use, and an estimate of what followed.
    pub fn context_tokens(&self) -> u64 {
        let (measured, estimated) = self.0.log.state(|state| state.size());
        measured.saturating_add(estimated)
    }

    /// Puts `message` in the place of the history from `seq` `start` to `end`. The log only grows.
    /// `causes` are earlier events that explain it.
    pub fn replace_history(
        &self,
        start: u64,
        end: u64,
        message: Message,
        causes: &[u64],
    ) -> Result<(), Error> {
        self.0.log.edit(|log| {
            let missing =
                || Error::Invalid(format!("events {start} to {end} are not a run of the history"));
            let replaced =
                &log.state().history[log.state().range(start, end).ok_or_else(missing)?];
            let sources = causes.iter().copied().chain(replaced.iter().map(|entry| entry.seq));
            let (sources, replaces) =
                (Some(sources.collect()), Some(SurfaceOp::Replace { start, end }));
            log.append(Draft { sources, replaces, ..Body::UserMessage(Arc::new(message)).into() });
            Ok(())
        })
    }

    /// Aborts its turn, drops its queued input, and gives its session up.
    pub async fn close(&self) {
        self.0.closing.cancel();
        self.closed().await;
    }

    /// A token that is cancelled when it begins to close.
    pub fn closing(&self) -> CancellationToken {
        self.0.closing.child_token()
    }

    pub(crate) async fn closed(&self) {
        self.0.closed.cancelled().await;
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.0.closing.is_cancelled()
    }

    pub(crate) fn is_subagent(&self) -> bool {
        self.0.options.lock().parent.is_some()
    }

    pub(crate) fn log(&self) -> &Arc<Log> {
        &self.0.log
    }

    /// Waits for a reason to close, and closes. `stop` is the kernel's shutdown.
    pub(crate) async fn live(self, stop: CancellationToken, idle_limit: Duration) {
        let dropped = tokio::select! {
            () = self.0.closing.cancelled() => true,
            () = stop.cancelled() => true,
            () = self.0.log.closed() => false,
            () = self.unused_for(idle_limit) => false,
            () = self.drained() => false,
        };
        self.0.closing.cancel();
        let reason = match self.0.log.error() {
            Some(lost @ StoreError::Lost(_)) => EndReason::Error { error: lost.into() },
            _ => EndReason::aborted("disposed"),
        };
        let draining = self.is_draining();
        self.abort(reason, dropped && !draining);
        self.idle().await;
        self.context().call(Closing { agent: self.clone() }, |_| async {}).await;
        self.0.scope.dispose().await;
        self.0.log.close().await;
        if draining {
            self.hand_over().await;
        }
        // Locals may hold this agent, and receipts wait for it.
        let leftovers = (
            std::mem::take(&mut *self.0.locals.lock()),
            std::mem::take(&mut *self.0.control.lock()),
        );
        drop(leftovers);
        self.0.agents.forget(self.id());
        self.0.closed.cancel();
    }

    async fn unused_for(&self, limit: Duration) {
        let mut work = self.0.work.subscribe();
        loop {
            drop(work.wait_for(|count| *count == 0).await);
            // Events that the store has refused so far would be lost.
            if tokio::time::timeout(limit, work.changed()).await.is_err()
                && self.0.log.flush().await.is_ok()
                && *work.borrow() == 0
            {
                return;
            }
        }
    }
}

impl std::fmt::Debug for Agent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Agent").field(self.id()).finish()
    }
}
