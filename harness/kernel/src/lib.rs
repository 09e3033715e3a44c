//! The session log, the agent loop, and the traits that plugins fill.
//!
//! A face asks [`Agents`] for an [`Agent`], sends it prompts, and reads what happens from the log,
//! by [`Agents::subscribe`] or [`Agents::follow`]. Plugins supply a [`Model`], [`Tool`]s and a
//! [`Store`]; a face may supply an [`Approver`]. The kernel knows no transport.
//! A face that may be one of many hosts sends [`Command`]s instead, by [`Agents::ask`].
//!
//! Every request to the model is derived from the log, and nothing acts before it is logged.

mod agent;
mod agents;
mod chunk;
mod command;
pub mod commands;
pub mod data;
mod drain;
mod error;
mod event;
mod follow;
mod fork;
mod hooks;
mod hosts;
mod log;
mod mailbox;
mod memory_store;
mod message;
mod model;
mod notice;
mod outcome;
mod permission;
mod presentation;
mod retry;
mod session;
mod store;
mod tool;

pub use agent::{Agent, Answer, Call, Delivery, Options, Outcome, Receipt, Route, Work};
pub use agents::{AgentLoop, Agents, Settings};
pub use chunk::{BlockType, Chunk, Failure, Finish, Usage};
pub use command::Command;
pub use data::{Body, EndReason};
pub use error::Error;
pub use event::{Event, SurfaceOp, parse_stored};
pub use follow::{Cursor, Followed};
pub use hooks::{
    Approve, Closing, Idle, Opened, Overflow, PreRequest, PreStep, Register, Remind, ToolFinished,
    TurnEnded,
};
pub use log::mode::ModeHistory;
pub use log::state::{Entry, LogCheck};
pub use mailbox::{Lease, Letter, Mailbox, Reply};
pub use memory_store::MemoryStore;
pub use message::{Block, Message, Role, Source, fresh_id, text_of};
pub use model::{Delta, Model, ModelInfo, ModelRequest};
pub use notice::{Notice, Status, Subscription};
pub use permission::{
    ApprovalOutcome, ApprovalRequest, Approver, PermissionMode, Permissions, UnknownMode,
};
pub use presentation::{Diff, Location, Presentation, ToolKind};
pub use retry::{Backoff, RetryMode, RetryPolicy};
pub use session::{Header, InvalidSessionId, SessionId, escape_name, now_ms};
pub use store::{Acquired, Pages, SessionSummary, Store, StoreError, Writer};
pub use tool::{Tool, ToolError, ToolOutput, ToolSpec, schema_of};

/// Adds the kernel's rows to a catalog.
pub fn register(catalog: &mut cordis::Catalog) {
    catalog.add::<AgentLoop>();
    catalog.accept("session-checkpoint-policy", "The kernel always writes the log before it acts.");
    catalog.accept("token-meter", "The kernel always counts tokens.");
    catalog.accept("session-projection", "The kernel always derives its state from the log.");
    // A patch that left a key of these rows out would otherwise change what agents may do.
    catalog
        .merge_patches("sandbox-policy", &["hide", "hideEnv"])
        .merge_patches("user-approval", &[]);
}
