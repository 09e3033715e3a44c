//! The Typert service `sessions`.

mod follow;
mod listing;
mod page;
mod state;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordis::{Context, Need, NoConfig, Plugin};
use harness_kernel::agent::{Delivery, Options, Receipt};
use harness_kernel::hosting::commands::{Cancel, Prompt, Rename, SetMode, SetModel, Withdraw};
use harness_kernel::log::Cursor;
use harness_kernel::model::{Block, Model};
use harness_kernel::tool::Permissions;
use harness_plugins::remote::{
    Api, FrontModule, SCRIPTED_PROVIDER, Session, SessionError, SessionId,
};
use typert::{Live, Resume, Signal, Stream};

use self::follow::SessionUpdate;
use self::listing::{ListRequest, SearchRequest, SessionList};
use self::page::{HistoryPage, HistoryRequest};
pub(super) use self::state::PendingApproval;
use self::state::{ModelChoice, SessionState};
use super::budgets::Budgets;
use super::events::{Failure, FinishReason, PermissionMode, Usage, finish};
use super::remotes::{Remotes, wait_for_store};

pub(crate) struct SessionService {
    ctx: Context,
    remotes: Arc<Remotes>,
    budgets: Arc<Budgets>,
}

impl Plugin for SessionService {
    const NAME: &'static str = "api-sessions";
    const ABOUT: &'static str = "Serves the `sessions` methods, and the app's list and chat.";
    type Config = NoConfig;

    fn inject() -> Vec<Need> {
        vec![Need::of::<Api>(), Need::of::<Remotes>(), Need::of::<Budgets>()]
    }

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        let tree = ctx.clone();
        ctx.spawn(async move {
            tree.ready().await;
            if let Some(problem) = model_problem(&tree) {
                tracing::warn!("{problem}");
            }
        });
        FrontModule::offer(&ctx, "sessions");
        Api::mount(
            &ctx,
            Self { ctx: ctx.clone(), remotes: ctx.require()?, budgets: ctx.require()? },
        )
    }
}

/// What a new session gets, unless it asks for something else.
#[typert::wire(output)]
struct SessionDefaults {
    cwd: PathBuf,
    mode: PermissionMode,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<ModelChoice>,
    /// The models to choose from. Others may work too.
    models: Vec<ModelChoice>,
    /// Whether the model is the demo's script, and no language model.
    scripted: bool,
    /// Why the model cannot answer, and what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

#[typert::wire]
struct CreateSessionRequest {
    /// The working folder. A relative path starts from the default one, and `~` from the home folder.
    cwd: Option<PathBuf>,
    mode: Option<PermissionMode>,
    model: Option<ModelRequest>,
}

#[typert::wire]
struct ConfigureRequest {
    mode: Option<PermissionMode>,
    model: Option<ModelRequest>,
}

#[typert::wire]
struct ModelRequest {
    /// Without it, the session keeps its provider. Naming it also moves the session to the
    /// endpoint that the provider has now.
    provider: Option<String>,
    /// Without it, the session keeps its model, or gets the default one of a new provider.
    #[schemars(length(min = 1, max = 200))]
    model: Option<String>,
}

#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
struct NewSession {
    session_id: SessionId,
}

#[typert::wire]
struct PromptRequest {
    text: String,
}

/// Names a message that waits for its turn or step.
#[typert::wire]
#[serde(rename_all = "camelCase")]
struct MessageRef {
    message_id: String,
}

#[typert::wire(output)]
#[serde(rename_all = "camelCase")]
struct RunResult {
    /// The last text that the model wrote in the turn.
    text: String,
    finish_reason: FinishReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    usage: Usage,
}

#[typert::wire]
struct RenameRequest {
    title: String,
}

/// Conversations with an agent. Reading one never locks or resumes it.
#[typert::service("sessions")]
impl SessionService {
    /// What a new session gets, and the models to choose from.
    #[remote]
    fn defaults(&self) -> SessionDefaults {
        let mode = self.ctx.get::<Permissions>().map(|config| config.mode.into());
        let route = self.remotes.agents.route_to(None, None).ok();
        let model = route.map(|route| ModelChoice::from(route.choice()));
        let adapters = self.ctx.contributions::<dyn Model>();
        let models = adapters.iter().flat_map(|adapter| {
            let choice = |model| ModelChoice { provider: adapter.provider().to_owned(), model };
            adapter.models().into_iter().filter(|model| !model.is_empty()).map(choice)
        });
        SessionDefaults {
            cwd: self.remotes.cwd.clone(),
            mode: mode.unwrap_or(PermissionMode::DangerFullAccess),
            scripted: model.as_ref().is_some_and(|it| it.provider == SCRIPTED_PROVIDER),
            model,
            models: models.collect(),
            problem: model_problem(&self.ctx),
        }
    }

    /// Starts a session.
    #[remote]
    async fn create(&self, request: CreateSessionRequest) -> Result<NewSession, SessionError> {
        let CreateSessionRequest { cwd, mode, model } = request;
        let agents = &self.remotes.agents;
        let cwd = Some(folder(&self.remotes.cwd, cwd.as_deref().unwrap_or(".".as_ref()))?);
        if let Some(model) = &model {
            agents.model(model.provider.as_deref())?;
        }
        let id = harness_kernel::log::SessionId::fresh();
        wait_for_store(&self.ctx).await;
        agents.create(&id, Options { cwd, ..Options::default() }).await?;
        let session = Session::find(agents, (&id).into()).await?;
        configure(&session, ConfigureRequest { mode, model }).await?;
        Ok(NewSession { session_id: (&id).into() })
    }

    /// Starts a session that begins with the finished turns of this one.
    #[remote]
    async fn fork(&self, agent: Live<Session>) -> Result<NewSession, SessionError> {
        let id = harness_kernel::log::SessionId::fresh();
        agent.agents().fork(agent.id(), &id).await?;
        Ok(NewSession { session_id: (&id).into() })
    }

    /// Deletes a session with those of its subagents. If it is open, it is closed first. Its forks stay.
    #[remote]
    async fn delete(&self, agent: Live<Session>) -> Result<(), SessionError> {
        agent.delete().await
    }

    /// Gives the session a title.
    #[remote]
    async fn rename(
        &self,
        agent: Live<Session>,
        request: RenameRequest,
    ) -> Result<(), SessionError> {
        agent.ask(Rename { title: request.title }).await
    }

    /// Changes the session's permission mode or model, from its next step on.
    #[remote]
    async fn configure(
        &self,
        agent: Live<Session>,
        request: ConfigureRequest,
    ) -> Result<(), SessionError> {
        configure(&agent, request).await
    }

    /// Sends a prompt and waits for its turn to end. The turn goes on if the client leaves.
    #[remote]
    async fn run(
        &self,
        agent: Live<Session>,
        request: PromptRequest,
    ) -> Result<RunResult, SessionError> {
        let receipt = send(&agent, request, Delivery::FollowUp).await?;
        let result = agent.agents().result(agent.id(), receipt).await?;
        let (finish_reason, error) = finish(&result.reason);
        Ok(RunResult { text: result.text, finish_reason, error, usage: result.usage.into() })
    }

    /// Queues a prompt for a turn of its own, and returns once it is stored.
    #[remote]
    async fn prompt(
        &self,
        agent: Live<Session>,
        request: PromptRequest,
    ) -> Result<MessageRef, SessionError> {
        Ok(MessageRef { message_id: send(&agent, request, Delivery::FollowUp).await?.message_id })
    }

    /// Adds a message to the running turn, before its next step. An idle agent starts a turn.
    #[remote]
    async fn steer(
        &self,
        agent: Live<Session>,
        request: PromptRequest,
    ) -> Result<MessageRef, SessionError> {
        Ok(MessageRef { message_id: send(&agent, request, Delivery::Steer).await?.message_id })
    }

    /// Drops a queued message, and says whether it was still waiting.
    #[remote]
    async fn withdraw(
        &self,
        agent: Live<Session>,
        request: MessageRef,
    ) -> Result<bool, SessionError> {
        agent.ask(Withdraw { message_id: request.message_id }).await
    }

    /// Stops the turn, and drops all queued messages.
    #[remote]
    async fn cancel(&self, agent: Live<Session>) -> Result<(), SessionError> {
        agent.ask(Cancel).await
    }

    /// The sessions, the most recently written first, without those of subagents.
    #[remote]
    async fn list(&self, request: Option<ListRequest>) -> Result<SessionList, SessionError> {
        listing::list(&self.remotes.agents, request.unwrap_or_default()).await
    }

    /// What `list` gives: at once, and whenever it changes.
    #[remote]
    fn watch(&self, request: Option<ListRequest>) -> Stream<SessionList, SessionError> {
        Stream::fallible(listing::watch(self.remotes.agents.clone(), request.unwrap_or_default()))
    }

    /// The sessions whose title or messages hold a text, in any case.
    #[remote]
    async fn search(
        &self,
        request: SearchRequest,
        signal: Signal,
    ) -> Result<SessionList, SessionError> {
        tokio::select! {
            found = listing::search(&self.remotes.agents, request) => found,
            // Nobody reads this answer.
            () = signal.cancelled() => Ok(SessionList::default()),
        }
    }

    /// What the session's log amounts to now.
    #[remote]
    async fn get(&self, agent: Live<Session>) -> Result<SessionState, SessionError> {
        let view = agent.view().await?;
        let is_abandoned = agent.agents().is_abandoned(agent.id(), &view).await?;
        Ok(SessionState::of(&agent, &view, is_abandoned).await)
    }

    /// A page of events without the chunks, by default the newest.
    #[remote]
    async fn history(
        &self,
        agent: Live<Session>,
        request: Option<HistoryRequest>,
    ) -> Result<HistoryPage, SessionError> {
        HistoryPage::read(&agent, request.unwrap_or_default()).await
    }

    /// The newest events and the session's state, and then all that happens. After a cut it goes
    /// on with no gap and no repeat.
    #[remote]
    fn follow(
        &self,
        agent: Live<Session>,
        resume: Resume<Cursor>,
    ) -> Stream<SessionUpdate, SessionError> {
        let updates = follow::updates(agent, self.budgets.clone(), resume.cursor().copied());
        resume.try_stream(updates)
    }
}

async fn send(
    session: &Session,
    request: PromptRequest,
    delivery: Delivery,
) -> Result<Receipt, SessionError> {
    session.ask(Prompt { content: vec![Block::text(request.text)], delivery }).await
}

async fn configure(session: &Session, request: ConfigureRequest) -> Result<(), SessionError> {
    if let Some(ModelRequest { provider, model }) = request.model {
        session.ask(SetModel { provider, model }).await?;
    }
    if let Some(mode) = request.mode {
        session.ask(SetMode { mode: mode.into() }).await?;
    }
    Ok(())
}

fn folder(default: &Path, wanted: &Path) -> Result<PathBuf, SessionError> {
    let path = match (wanted.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => default.join(wanted).components().collect(),
    };
    path.canonicalize().ok().filter(|path| path.is_dir()).ok_or_else(|| {
        let reason = format!("cannot work in {}: no such folder", path.display());
        SessionError::InvalidRequest { reason }
    })
}

fn model_problem(ctx: &Context) -> Option<String> {
    match ctx.get::<harness_kernel::hosting::Agents>()?.model(None) {
        Ok(adapter) => adapter.problem(),
        Err(error) => Some(error.to_string()),
    }
}
