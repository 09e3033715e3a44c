//! The Typert service `sessions`.

mod commands;
mod follow;
mod listing;
mod page;
mod prompts;
mod setup;
mod state;
mod take_back;
pub(super) mod undo;

use std::path::PathBuf;
use std::sync::Arc;

use cordis::{Context, Need, NoConfig, Plugin};
use harness_kernel::agent::Delivery;
use harness_kernel::hosting::commands::{Cancel, Rename, Withdraw};
use harness_kernel::log::Cursor;
use harness_plugins::checkpoints::{self, Changes, Redo, Restored, Undo};
use harness_plugins::remote::{Api, FrontModule, Session, SessionError, SessionId};
use typert::{Live, Resume, Signal, Stream};

use self::commands::{CommandError, CommandInfo, CommandLine, CommandOutput};
use self::follow::SessionUpdate;
use self::listing::{ListRequest, SearchRequest, SessionList};
use self::page::{HistoryPage, HistoryRequest};
use self::prompts::{MessageRef, PromptRequest, RunResult};
use self::setup::{ConfigureRequest, CreateSessionRequest, NewSession, SessionDefaults};
pub(super) use self::state::PendingApproval;
use self::state::SessionState;
use self::take_back::{TakeBackRequest, TakenBack};
use self::undo::RestoreError;
use super::budgets::Budgets;
use super::changes::ChangeService;
use super::images::ImageService;
use super::paths::PathService;
use super::remotes::Remotes;
use super::timeline::TimelineService;

pub(crate) struct SessionService {
    ctx: Context,
    remotes: Arc<Remotes>,
    budgets: Arc<Budgets>,
}

impl Plugin for SessionService {
    const NAME: &'static str = "api-sessions";
    const ABOUT: &'static str = "Serves `sessions` and `images`, and the app's list and chat.";
    type Config = NoConfig;

    fn inject() -> Vec<Need> {
        vec![Need::of::<Api>(), Need::of::<Remotes>(), Need::of::<Budgets>()]
    }

    async fn mount(ctx: Context, _: NoConfig) -> anyhow::Result<()> {
        let tree = ctx.clone();
        ctx.spawn(async move {
            tree.ready().await;
            if let Some(problem) = setup::model_problem(&tree) {
                tracing::warn!("{problem}");
            }
        });
        FrontModule::offer(&ctx, "sessions");
        Api::mount(&ctx, ImageService { ctx: ctx.clone() })?;
        Api::mount(&ctx, ChangeService::new(&ctx)?)?;
        Api::mount(&ctx, PathService::new(&ctx)?)?;
        Api::mount(&ctx, TimelineService)?;
        Api::mount(
            &ctx,
            Self { ctx: ctx.clone(), remotes: ctx.require()?, budgets: ctx.require()? },
        )
    }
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
        setup::defaults(&self.ctx, &self.remotes)
    }

    /// Starts a session.
    #[remote]
    async fn create(&self, request: CreateSessionRequest) -> Result<NewSession, SessionError> {
        setup::create(&self.ctx, &self.remotes, request).await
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

    /// Changes the session's permission mode, model or plan mode, from its next step on.
    #[remote]
    async fn configure(
        &self,
        agent: Live<Session>,
        request: ConfigureRequest,
    ) -> Result<(), SessionError> {
        setup::configure(&self.ctx, &agent, request).await
    }

    /// Sends a prompt and waits for its turn to end. The turn goes on if the client leaves.
    #[remote]
    async fn run(
        &self,
        agent: Live<Session>,
        request: PromptRequest,
    ) -> Result<RunResult, SessionError> {
        prompts::run(&agent, request).await
    }

    /// Queues a prompt for a turn of its own, and returns once it is stored.
    #[remote]
    async fn prompt(
        &self,
        agent: Live<Session>,
        request: PromptRequest,
    ) -> Result<MessageRef, SessionError> {
        prompts::queue(&agent, request, Delivery::FollowUp).await
    }

    /// Adds a message to the running turn, before its next step. An idle agent starts a turn.
    #[remote]
    async fn steer(
        &self,
        agent: Live<Session>,
        request: PromptRequest,
    ) -> Result<MessageRef, SessionError> {
        prompts::queue(&agent, request, Delivery::Steer).await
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

    /// Stops the turn or the command that is running, and drops all queued messages.
    #[remote]
    async fn cancel(&self, agent: Live<Session>) -> Result<(), SessionError> {
        agent.ask(Cancel).await
    }

    /// Drops queued messages and gives them back, and may stop the turn. It is safe to send again.
    #[remote("takeBack")]
    async fn take_back(
        &self,
        agent: Live<Session>,
        request: TakeBackRequest,
    ) -> Result<TakenBack, SessionError> {
        take_back::run(&agent, request).await
    }

    /// The slash commands of a session, by name. Without one, those of a new session in `cwd`.
    #[remote]
    async fn commands(
        &self,
        agent_id: Option<SessionId>,
        cwd: Option<PathBuf>,
    ) -> Result<Vec<CommandInfo>, SessionError> {
        commands::list(&self.remotes, agent_id, cwd).await
    }

    /// Runs a slash command, and waits for its output. It goes on if the client leaves.
    /// `canAnswer` is as in a prompt, for the turn that a command may start.
    #[remote]
    async fn command(
        &self,
        agent: Live<Session>,
        line: CommandLine,
        can_answer: Option<bool>,
    ) -> Result<CommandOutput, CommandError> {
        commands::run(&self.remotes, &agent, line, can_answer.unwrap_or(false)).await
    }

    /// What the agent changed in the workspace: in one turn, or in all that are not undone.
    #[remote]
    async fn diff(&self, agent: Live<Session>, turn: Option<u64>) -> Result<Changes, SessionError> {
        Ok(checkpoints::diff(agent.agents(), agent.id(), turn).await?)
    }

    /// Takes back the last turn that is not undone: its files, and its part of the conversation.
    #[remote]
    async fn undo(&self, agent: Live<Session>) -> Result<Restored, RestoreError> {
        Ok(agent.ask(Undo).await??)
    }

    /// Brings back the turn that was undone last.
    #[remote]
    async fn redo(&self, agent: Live<Session>) -> Result<Restored, RestoreError> {
        Ok(agent.ask(Redo).await??)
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
