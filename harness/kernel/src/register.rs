//! What the kernel adds to a plugin tree, and what plugins add to the kernel.
//!
//! Each registration is tree-wide, or for one agent when made in [`Agent::context`].

use std::path::Path;
use std::sync::Arc;

use cordis::{Context, Effect, Service};
use futures_util::FutureExt;

use crate::Error;
use crate::agent::{Agent, Limits};
use crate::hosting::slash::{PromptCommands, SlashCommand, SlashHandler, SlashOutput};
use crate::hosting::{AgentLoop, Agents, Command, Handled, Handler};
use crate::log::Store;
use crate::tool::{AnyTool, Approver, PermissionMode, Permissions, Questioner, Tool};

/// Adds the kernel's rows to a catalog.
pub fn register(catalog: &mut cordis::Catalog) {
    catalog.add::<AgentLoop>().add::<Limits>();
    // A patch that left a key of these rows out would otherwise change what agents may do.
    catalog
        .merge_patches("sandbox-policy", &["hide", "hideEnv"])
        .merge_patches("user-approval", &[])
        .merge_patches("run-limits", &[]);
}

impl Service for Agents {
    const NAME: &'static str = "agents";
}

impl Service for dyn Store {
    const NAME: &'static str = "sessionPersistence";
}

impl Service for dyn Approver {
    const NAME: &'static str = "approver";
}

impl Service for dyn Questioner {
    const NAME: &'static str = "questioner";
}

impl Service for Permissions {
    const NAME: &'static str = "permissions";
}

/// Adds to what agents are given and can do. Each addition is undone on unmount.
pub trait Register {
    /// Offers a tool. Of two with one name, the later or more narrowly scoped wins.
    fn add_tool(&self, tool: impl Tool) -> Effect;

    /// Takes away each tool whose name `keeps` refuses, so that it is neither listed nor run.
    fn filter_tools(&self, keeps: impl Fn(&str) -> bool + Send + Sync + 'static) -> Effect;

    /// Keeps an agent's mode no wider than `limit` says, for as long as it says so. The limit is
    /// not logged, and `limit` must not ask for the mode.
    fn limit_mode(
        &self,
        limit: impl Fn(&Agent) -> Option<PermissionMode> + Send + Sync + 'static,
    ) -> Effect;

    /// Adds a section to the system prompt, where lower `order`s come first.
    ///
    /// Providers cache by prefix, so the text should not change during a session.
    fn add_section(
        &self,
        order: i32,
        text: impl Fn(&Agent) -> String + Send + Sync + 'static,
    ) -> Effect;

    /// Tells the model something that can change, in a message whenever it has.
    fn add_fact(
        &self,
        name: &str,
        text: impl Fn(&Agent) -> String + Send + Sync + 'static,
    ) -> Effect;

    /// Handles a [`Command`], in the process that has the session.
    ///
    /// Handlers of one session run one at a time, and must not block. What one logs is stored in
    /// one write with its reply. One that fails must have changed nothing.
    fn add_command<C: Command>(
        &self,
        handle: impl Fn(&Agent, C) -> Result<C::Reply, Error> + Send + Sync + 'static,
    ) -> Effect;

    /// Handles a [`Command`] that has to wait, such as for a model or the disk.
    ///
    /// It runs beside other commands, and to its end though the sender leaves. What it logs is
    /// stored as it goes. It runs at most once: if its host dies, the sender gets an error. The
    /// agent waits for it before it closes, so slow work should watch [`Agent::closing`].
    fn add_async_command<C: Command, F>(
        &self,
        handle: impl Fn(Agent, C) -> F + Send + Sync + 'static,
    ) -> Effect
    where
        F: Future<Output = Result<C::Reply, Error>> + Send + 'static;

    /// Offers a slash command in every face. `handle` gets the rest of the line, and runs as an
    /// [async command](Self::add_async_command) does, during a turn too: one that needs the agent
    /// idle calls [`Agent::pause`].
    fn add_slash_command<F>(
        &self,
        command: SlashCommand,
        handle: impl Fn(Agent, String) -> F + Send + Sync + 'static,
    ) -> Effect
    where
        F: Future<Output = Result<SlashOutput, Error>> + Send + 'static;

    /// Offers the commands that `list` finds for a working folder; it may block. Such a command
    /// reaches the agent as a prompt, as it was typed, for [`PreStep`](crate::agent::PreStep)
    /// middleware to explain. One that has a handler wins over one of these.
    fn add_prompt_commands(
        &self,
        list: impl Fn(&Path) -> Vec<SlashCommand> + Send + Sync + 'static,
    ) -> Effect;
}

pub(crate) struct ToolFilter(pub(crate) Box<dyn Fn(&str) -> bool + Send + Sync>);

pub(crate) struct ModeLimit(pub(crate) Box<Limit>);

type Limit = dyn Fn(&Agent) -> Option<PermissionMode> + Send + Sync;

type Render = Box<dyn Fn(&Agent) -> String + Send + Sync>;

pub(crate) struct Section {
    pub(crate) order: i32,
    pub(crate) text: Render,
}

pub(crate) struct Fact {
    pub(crate) name: String,
    pub(crate) text: Render,
}

impl Register for Context {
    fn add_tool(&self, tool: impl Tool) -> Effect {
        self.contribute(Arc::new(AnyTool::new(tool)))
    }

    fn filter_tools(&self, keeps: impl Fn(&str) -> bool + Send + Sync + 'static) -> Effect {
        self.contribute(Arc::new(ToolFilter(Box::new(keeps))))
    }

    fn limit_mode(
        &self,
        limit: impl Fn(&Agent) -> Option<PermissionMode> + Send + Sync + 'static,
    ) -> Effect {
        self.contribute(Arc::new(ModeLimit(Box::new(limit))))
    }

    fn add_section(
        &self,
        order: i32,
        text: impl Fn(&Agent) -> String + Send + Sync + 'static,
    ) -> Effect {
        self.contribute(Arc::new(Section { order, text: Box::new(text) }))
    }

    fn add_fact(
        &self,
        name: &str,
        text: impl Fn(&Agent) -> String + Send + Sync + 'static,
    ) -> Effect {
        self.contribute(Arc::new(Fact { name: name.to_owned(), text: Box::new(text) }))
    }

    fn add_command<C: Command>(
        &self,
        handle: impl Fn(&Agent, C) -> Result<C::Reply, Error> + Send + Sync + 'static,
    ) -> Effect {
        let handle = move |agent: &Agent, command| Handled::Now(handle(agent, command));
        self.contribute(Arc::new(Handler::new(handle)))
    }

    fn add_async_command<C: Command, F>(
        &self,
        handle: impl Fn(Agent, C) -> F + Send + Sync + 'static,
    ) -> Effect
    where
        F: Future<Output = Result<C::Reply, Error>> + Send + 'static,
    {
        let handle = Arc::new(handle);
        let handle = move |agent: &Agent, command| {
            let (handle, agent) = (handle.clone(), agent.clone());
            Handled::Later(Box::pin(async move { handle(agent, command).await }))
        };
        self.contribute(Arc::new(Handler::new(handle)))
    }

    fn add_slash_command<F>(
        &self,
        command: SlashCommand,
        handle: impl Fn(Agent, String) -> F + Send + Sync + 'static,
    ) -> Effect
    where
        F: Future<Output = Result<SlashOutput, Error>> + Send + 'static,
    {
        let handle = Box::new(move |agent, args| handle(agent, args).boxed());
        self.contribute(Arc::new(SlashHandler { command, handle }))
    }

    fn add_prompt_commands(
        &self,
        list: impl Fn(&Path) -> Vec<SlashCommand> + Send + Sync + 'static,
    ) -> Effect {
        self.contribute(Arc::new(PromptCommands(Box::new(list))))
    }
}
