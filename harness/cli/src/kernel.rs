//! What a plugin needs of the kernel. `docs/plugins.md` shows each part in use.

// A tool.
pub use harness_kernel::tool::{
    ApprovalOutcome, Call, PermissionMode, Presentation, Tool, ToolError, ToolKind, ToolOutput,
};

// An agent, the hooks into its loop, and commands for it.
pub use harness_kernel::agent::{Agent, Delivery, Opened, PreStep, TurnEnded};
pub use harness_kernel::hosting::commands::Prompt;
pub use harness_kernel::hosting::{Agents, Command};
pub use harness_kernel::{Error, Register};

// A model's adapter.
pub use harness_kernel::model::{
    Block, Delta, Failure, Finish, Message, Model, ModelInfo, ModelRequest, Role, Source, Usage,
};

// The log, and a store for it.
pub use harness_kernel::log::{
    Acquired, Body, EndReason, Event, Header, Pages, SessionId, SessionSummary, SessionView, Store,
    StoreError, Writer,
};
