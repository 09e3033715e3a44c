//! One live session, and the loop that works on it.

mod calls;
mod folder;
mod hooks;
mod inbox;
mod lifecycle;
mod options;
mod pause;
mod preamble;
mod refusal;
mod rewind;
mod rights;
mod run;
mod step;
mod take_back;
mod turn;

use std::any::{Any, TypeId};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cordis::{Context, Scope};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::folder::watch_folder;
pub use self::hooks::{
    AfterTurn, Closing, Completing, Delete, Idle, LiveOutput, MissingTool, Opened, Overflow,
    PreRequest, PreStep, Remind, Stopping, ToolFinished,
};
use self::inbox::Control;
pub(crate) use self::inbox::IN_ATTENDED_COMMAND;
pub use self::inbox::{Delivery, Receipt};
pub use self::lifecycle::Work;
pub use self::options::Options;
pub use self::pause::Pause;
pub use self::run::{Limits, Run};
use crate::Error;
use crate::hosting::Agents;
use crate::log::data::{Preamble, Title, TitleSource};
use crate::log::{Body, Draft, Entry, Header, Log, SessionId, SessionView, Status, SurfaceOp};
use crate::model::Message;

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
    /// The run that its newest turn was part of.
    run: Mutex<Option<Run>>,
    /// Locked before the log, where both are.
    control: Mutex<Control>,
    /// The ids of the queued messages that this process leaves for another.
    held: OnceLock<HashSet<String>>,
    /// Told of each message that is queued.
    enqueued: Notify,
    status: watch::Sender<Status>,
    /// The number of live [`Work`] guards.
    work: watch::Sender<usize>,
    /// The handlers of async commands that are running.
    tasks: TaskTracker,
    locals: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    closing: CancellationToken,
    closed: CancellationToken,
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
            run: Mutex::default(),
            control: Mutex::default(),
            held: OnceLock::new(),
            enqueued: Notify::new(),
            status: watch::Sender::new(Status::Idle),
            work: watch::Sender::new(0),
            tasks: TaskTracker::new(),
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

    /// A plugin's state for this agent, kept in memory until it closes.
    pub fn local<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut locals = self.0.locals.lock();
        let local = locals.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        local.clone().downcast().expect("locals are keyed by their type")
    }

    pub(crate) fn log_title(&self, title: &str) -> Result<(), Error> {
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        let most = Title::MAX_CHARS;
        if !(1..=most).contains(&title.chars().count()) {
            return Err(Error::Invalid(format!("a title has 1 to {most} characters")));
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

    /// Whether its session had events before this agent opened it.
    pub fn is_resumed(&self) -> bool {
        self.0.first_seq > 0
    }

    /// Looks at what its log amounts to now. `read` must not call back into the agent.
    pub fn view<T>(&self, read: impl FnOnce(&SessionView) -> T) -> T {
        self.0.log.view(read)
    }

    /// Looks at the model's history. `read` must not call back into the agent.
    pub fn with_history<T>(&self, read: impl FnOnce(&[Entry]) -> T) -> T {
        self.0.log.history(|history| read(&history.entries))
    }

    /// The model, system prompt and tools of its newest request.
    pub fn preamble(&self) -> Option<Arc<Preamble>> {
        self.0.log.history(|history| history.preamble.clone())
    }

    /// How many tokens its next request holds: the last reported use, and an estimate of what followed.
    pub fn context_tokens(&self) -> u64 {
        let (measured, estimated) = self.0.log.history(|history| history.size());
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
                &log.history().entries[log.history().range(start, end).ok_or_else(missing)?];
            // DSH knows no undo, and refuses a log unless all that it sees replaced is a source.
            let sources = causes.iter().chain(&log.history().undone).copied();
            let sources = sources.chain(replaced.iter().map(|entry| entry.seq));
            let (sources, replaces) =
                (Some(sources.collect()), Some(SurfaceOp::Replace { start, end }));
            log.append(Draft { sources, replaces, ..Body::UserMessage(Arc::new(message)).into() });
            Ok(())
        })
    }

    /// The agent that delegated to it, if it is a subagent.
    pub fn parent(&self) -> Option<Self> {
        self.0.options.lock().parent.clone()
    }

    /// The agent of the user's session, above all subagents: itself, unless it is a subagent.
    #[must_use]
    pub fn root(&self) -> Self {
        self.parent().map_or_else(|| self.clone(), |parent| parent.root())
    }

    pub(crate) fn is_subagent(&self) -> bool {
        self.0.options.lock().parent.is_some()
    }

    /// Whether it belongs to a server, which would resume its session for the next command.
    pub(crate) fn is_hosted(&self) -> bool {
        self.agents().is_host() && !self.is_subagent()
    }

    pub(crate) fn log(&self) -> &Arc<Log> {
        &self.0.log
    }
}

impl std::fmt::Debug for Agent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Agent").field(self.id()).finish()
    }
}
