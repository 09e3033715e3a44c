//! The plugins that every face of the harness shares.

/// A `NonZero` literal, checked when it is compiled.
macro_rules! positive {
    ($value:expr) => {
        const { std::num::NonZero::new($value).unwrap() }
    };
}

mod batch_sync;
pub mod checkpoints;
mod commands;
mod compaction;
pub mod credentials;
mod disk;
mod goals;
mod ignores;
mod instructions;
mod llm;
pub mod mcp;
mod path;
mod prompt;
pub mod remote;
mod repeats;
mod sandbox;
mod secrets;
pub mod settings;
mod spine;
pub mod stores;
mod supervisor;
mod tools;
mod user_file;

pub use commands::age;
pub use goals::{GoalService, logged_goal, resume_stalled_goal};
pub use llm::{ModelEntry, Prices, Provider, has_other_adapter, providers, url_without_secrets};
pub use sandbox::{
    agent_can_write, check_sandbox, describe_sandbox, repository_top, supervise_if_asked,
};
pub use tools::bash::jobs::{RunningJob, running_jobs};

use self::stores::{jsonl, postgres};
use self::tools::{bash, fs, subagent, todo};

/// Adds the shared plugins to a catalog.
pub fn register(catalog: &mut cordis::Catalog) {
    llm::register(catalog);
    catalog
        .add::<credentials::Credentials>()
        .add::<settings::SettingsFile>()
        .settings(&settings::SETTINGS)
        .check(credentials::check_key_variables)
        .secret_key("baseURL", url_without_secrets)
        .secret_key("headers", |_| "(hidden)".into())
        .secret_key("apiKey", |_| "(hidden)".into())
        .add::<sandbox::SandboxPolicy>()
        .add::<sandbox::SandboxLocal>()
        .add::<sandbox::UserApproval>()
        .add::<bash::shell::BashLocal>()
        .add::<bash::shell::BashSandbox>()
        .add::<bash::ToolBash>()
        .add::<bash::jobs::ToolJobs>()
        .add::<fs::FsLocal>()
        .add::<fs::FsSandbox>()
        .add::<fs::ReadBeforeWrite>()
        .add::<fs::ToolFs>()
        .add::<fs::search::ToolFsSearch>()
        .add::<mcp::McpClient>()
        .add::<spine::Spine>()
        .add::<prompt::SystemPrompt>()
        .add::<instructions::AgentInstructions>()
        .add::<jsonl::SessionPersistenceJsonl>()
        .add::<postgres::SessionPersistencePostgres>()
        .add::<commands::Commands>()
        .add::<compaction::CompactionBasic>()
        .add::<checkpoints::Checkpoints>()
        .add::<repeats::RepeatToolReminder>()
        .add::<todo::ToolTodo>()
        .add::<goals::Goals>()
        .add::<subagent::SpawnInProcess>()
        .add::<subagent::ForkInProcess>()
        .add::<subagent::ToolSubagent>()
        .accept("command-compact", "`compaction-basic` adds /compact.")
        .accept("command-goal", "`goals` adds /goal.")
        .accept("subagent", "The kernel can always run subagents.")
        .accept("subprocess-local", "Every command always runs under a supervisor.");
}
