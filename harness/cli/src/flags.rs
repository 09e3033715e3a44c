//! The flags of the faces, and the config keys that they set.

use std::net::IpAddr;
use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use cordis::Loader;
use harness_kernel::log::SessionId;
use serde_json::json;

use crate::args::{ConfigArgs, set_given};
use crate::sandbox::SandboxArgs;

const EFFORTS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

/// The flags that every face takes.
#[derive(Args)]
pub(crate) struct FaceArgs {
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
    /// Print the config, with includes, patches and flags worked in, and exit
    #[arg(long, help_heading = "Config")]
    pub(crate) dump_config: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl FaceArgs {
    pub(crate) fn configure(&self, loader: &mut Loader) {
        self.model.configure(loader);
        self.limits.configure(loader);
        self.sandbox.configure(loader);
    }

    /// A JSON-RPC client cannot choose a mode, so the flag holds for stored sessions too.
    pub(crate) fn configure_jsonrpc(&self, loader: &mut Loader) {
        let permission = [("--permission", "permission", json!(self.sandbox.permission))];
        set_given(loader, "sdk-jsonrpc-server", permission);
    }

    /// The row has a `maxSteps` of its own, which the flag must beat.
    pub(crate) fn configure_acp(&self, loader: &mut Loader) {
        set_given(loader, "acp", [("--max-steps", "maxSteps", json!(self.limits.max_steps))]);
    }
}

/// Which model to ask, and how.
#[derive(Args)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelArgs {
    /// Who serves the model; `harness models` lists the names
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The model's id
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// The provider's endpoint, in place of its usual one
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    base_url: Option<String>,
    /// `none` sends no key, for a local server
    #[arg(long, value_parser = ["bearer", "none"])]
    auth: Option<String>,
    /// The model's window, in tokens [default: what the server says]
    #[arg(long, value_name = "N")]
    context_window: Option<NonZeroU64>,
    /// The most tokens in one answer
    #[arg(long, value_name = "N")]
    max_tokens: Option<NonZeroU64>,
    /// How hard the model reasons; `off` for a model that cannot
    #[arg(long, value_name = "LEVEL", value_parser = EFFORTS)]
    reasoning_effort: Option<String>,
}

impl ModelArgs {
    pub(crate) fn configure(&self, loader: &mut Loader) {
        let model = [
            ("--base-url", "baseURL", json!(self.base_url)),
            ("--model", "model", json!(self.model)),
            ("--auth", "auth", json!(self.auth)),
            ("--context-window", "contextWindow", json!(self.context_window)),
            ("--max-tokens", "maxTokens", json!(self.max_tokens)),
            ("--reasoning-effort", "reasoningEffort", json!(self.reasoning_effort)),
        ];
        set_given(loader, "llm-deepseek", model);
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits (on one prompt, with its subagents and goal rounds)")]
struct LimitArgs {
    /// Stop after this many model requests [default: 2000]
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroU64>,
    /// Start no request once this many tokens have been read or written
    #[arg(long, value_name = "N")]
    max_total_tokens: Option<NonZeroU64>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU64>,
}

impl LimitArgs {
    fn configure(&self, loader: &mut Loader) {
        for (flag, key, limit) in [
            ("--max-steps", "maxSteps", self.max_steps),
            ("--max-total-tokens", "maxTotalTokens", self.max_total_tokens),
            ("--timeout", "timeoutSeconds", self.timeout),
        ] {
            if let Some(limit) = limit {
                loader.ensure(flag, "run-limits").set(flag, "run-limits", key, json!(limit));
            }
        }
    }
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// What to do. Piped input is added to it, or is the task if this is absent
    task: Vec<String>,
    /// Wait for the input on stdin, however late it comes
    #[arg(long)]
    stdin: bool,
    /// Print each event as a line of JSON, not the answer
    #[arg(long)]
    json: bool,
    /// Resume this session, or create it
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
    /// Resume this session, which must exist; with no task, the model goes on
    #[arg(long, value_name = "ID", conflicts_with = "session")]
    resume: Option<SessionId>,
    /// Resume the newest session of the working folder; with no task, the model goes on
    #[arg(long, conflicts_with_all = ["session", "resume"])]
    r#continue: bool,
    /// Write how the run went to this file, as JSON, however it ends
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub(crate) summary: Option<PathBuf>,
    /// The working folder, or where a session's project has moved to [default: $DSH_CWD, else the current one]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    cwd: Option<String>,
    /// How long to wait for background jobs once the model has finished [default: 600]
    #[arg(long, value_name = "SECONDS")]
    job_wait: Option<u64>,
    /// What to do with prompts that a stopped host left in the session [default: keep]
    #[arg(long, value_name = "ACTION", value_parser = ["keep", "run", "drop"])]
    queued: Option<String>,
    #[command(flatten)]
    pub(crate) face: FaceArgs,
}

impl RunArgs {
    pub(crate) fn configure(&self, loader: &mut Loader) {
        let task = (!self.task.is_empty()).then(|| self.task.join(" "));
        let flags = [
            ("TASK", "task", json!(task)),
            ("--json", "json", json!(self.json.then_some(true))),
            ("--stdin", "stdin", json!(self.stdin.then_some(true))),
            ("--job-wait", "jobWaitSeconds", json!(self.job_wait)),
            ("--queued", "queued", json!(self.queued)),
            ("--session", "session", json!(self.session)),
            ("--resume", "resume", json!(self.resume)),
            ("--continue", "continue", json!(self.r#continue.then_some(true))),
            ("--provider", "provider", json!(self.face.model.provider)),
            ("--cwd", "cwd", json!(self.cwd)),
            ("--max-steps", "maxSteps", json!(self.face.limits.max_steps)),
            ("--model", "model", json!(self.face.model.model)),
            ("--permission", "permission", json!(self.face.sandbox.permission)),
        ];
        set_given(loader, "headless", flags);
    }
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// The port to listen on; 0 picks a free one [default: 3080]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address to listen on; any but loopback needs --trusted-host [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    host: Option<IpAddr>,
    /// A name that clients use for this server, as HOST or HOST:PORT; can be repeated
    #[arg(long, value_name = "NAME")]
    trusted_host: Vec<String>,
    #[command(flatten)]
    pub(crate) face: FaceArgs,
}

impl ServeArgs {
    pub(crate) fn configure(&self, loader: &mut Loader) {
        let listener = [("--port", "port", json!(self.port)), ("--host", "host", json!(self.host))];
        set_given(loader, "host-webserver", listener);
        loader.expose("webStartup", json!({ "host": self.host, "port": self.port }));
        let names = Some(&self.trusted_host).filter(|names| !names.is_empty());
        set_given(loader, "access", [("--trusted-host", "trustedHosts", json!(names))]);
    }
}
