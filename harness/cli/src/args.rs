//! The command line.

use std::net::IpAddr;
use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};
use cordis::Loader;
use harness_faces::AppUrl;
use harness_kernel::log::SessionId;
use serde_json::{Value, json};

use crate::sandbox::{DescribeArgs, SandboxArgs};
use crate::sessions::SessionsArgs;

const EXAMPLES: &str = r#"Examples:
  harness run "fix the failing test"
  harness run --permission read-only < question.md
  harness run --session parser --max-steps 20 "now add tests"
  harness run --base-url http://127.0.0.1:8080/v1 --auth none "hello"
  harness web
  harness sessions list
  source <(harness completions bash)

The model's key comes from DEEPSEEK_API_KEY. HARNESS_LOG=debug logs more on stderr."#;

const EFFORTS: [&str; 4] = ["off", "low", "high", "max"];

const AGENT_EXAMPLES: &str = r#"Examples:
  dsh-jsonrpc-agent
  dsh-jsonrpc-agent cordis.yml
  DeepSeekHarness(runtime_bin="/path/to/dsh-jsonrpc-agent")    in Python, with DSH's own SDK"#;

const RUN_HELP: &str = r#"Examples:
  harness run "fix the failing test"
  git diff | harness run --permission read-only "review this"
  harness run --json --max-steps 20 "upgrade the parser" > events.jsonl
  harness run --allow-host docs.example.com "follow the new guide"

Exit status:
  0  the turn completed         3  the model failed
  1  any other failure          4  a limit left the work unfinished
  2  bad arguments or config    129, 130, 143  stopped by SIGHUP, SIGINT, SIGTERM"#;

const WEB_HELP: &str = "Examples:
  harness web
  harness web --port 0 --permission read-only

Open the URL that is printed on stderr: it logs one browser in. `harness link` prints another.";

const LINK_HELP: &str = "Examples:
  harness link
  harness link https://agents.example.com

Run it as the server's user, with the server's DSH_HOME. The link works once, within 10 minutes.";

const API_HELP: &str = "Examples:
  harness api --port 8080
  harness api --host 0.0.0.0 --trusted-host agents.example.com

Every call needs `Authorization: Bearer TOKEN`. The token is $DSH_API_TOKEN, or else the one in
the file `api-token` in the data folder, whose path is printed on stderr.";

/// A coding agent made of plugins.
#[derive(Parser)]
#[command(name = "harness", version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run one task and print the answer
    #[command(after_help = RUN_HELP)]
    Run(RunArgs),
    /// Serve JSON-RPC on stdin and stdout
    Jsonrpc(FaceArgs),
    /// Serve an editor on stdin and stdout, by the Agent Client Protocol
    Acp(FaceArgs),
    /// Serve the web app and its API
    #[command(after_help = WEB_HELP)]
    Web(ServeArgs),
    /// Serve the HTTP API alone
    #[command(after_help = API_HELP)]
    Api(ServeArgs),
    /// Print a link that logs one browser in to a running `harness web`
    #[command(after_help = LINK_HELP)]
    Link {
        /// Where the browser finds the app
        #[arg(default_value = "http://127.0.0.1:3080", value_hint = ValueHint::Url)]
        url: AppUrl,
    },
    /// Show whether the sandbox works here, and what it hides and allows
    Sandbox(DescribeArgs),
    /// List, show, fork, export and import stored sessions
    Sessions(SessionsArgs),
    /// List the plugins, with their config keys and defaults
    Plugins {
        /// Show only these plugins
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
}

/// Serves JSON-RPC on stdin and stdout, in place of DSH's executable of this name.
#[derive(Parser)]
#[command(name = "dsh-jsonrpc-agent", version, after_help = AGENT_EXAMPLES)]
pub(crate) struct JsonrpcAgent {
    /// The config, unless --config or DSH_CORDIS_CONFIG names one
    #[arg(value_name = "CONFIG")]
    fallback: Option<PathBuf>,
    #[command(flatten)]
    face: FaceArgs,
}

impl From<JsonrpcAgent> for Command {
    fn from(JsonrpcAgent { fallback, mut face }: JsonrpcAgent) -> Self {
        face.config.file = face.config.file().or(fallback);
        Self::Jsonrpc(face)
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
    /// The working folder, or where a session's project has moved to [default: $DSH_CWD, else the current one]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    cwd: Option<String>,
    /// Stop after this many model requests
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroU64>,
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
            ("--cwd", "cwd", json!(self.cwd)),
            ("--max-steps", "maxSteps", json!(self.max_steps)),
            ("--model", "model", json!(self.face.model)),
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

/// Which config to boot.
#[derive(Args)]
#[command(next_help_heading = "Config")]
pub(crate) struct ConfigArgs {
    /// Boot this file, not the built-in config [default: $DSH_CORDIS_CONFIG]
    #[arg(long = "config", value_name = "FILE")]
    file: Option<PathBuf>,
    /// Apply the patches in this file; can be repeated
    #[arg(long = "patch", value_name = "FILE")]
    pub(crate) patches: Vec<PathBuf>,
}

impl ConfigArgs {
    /// An empty variable counts as unset, which clap's own `env` would refuse.
    pub(crate) fn file(&self) -> Option<PathBuf> {
        let variable = std::env::var_os("DSH_CORDIS_CONFIG").filter(|file| !file.is_empty());
        self.file.clone().or(variable.map(PathBuf::from))
    }
}

/// The flags that every face takes.
#[derive(Args)]
pub(crate) struct FaceArgs {
    #[command(flatten)]
    pub(crate) config: ConfigArgs,
    /// Print the config, with includes, patches and flags worked in, and exit
    #[arg(long, help_heading = "Config")]
    pub(crate) dump_config: bool,

    /// A chat-completions endpoint [default: $DEEPSEEK_BASE_URL, else DeepSeek's]
    #[arg(long, value_name = "URL", help_heading = "Model")]
    base_url: Option<String>,
    /// The model's id
    #[arg(long, value_name = "ID", help_heading = "Model")]
    model: Option<String>,
    /// `none` sends no key, for a local server
    #[arg(long, value_parser = ["bearer", "none"], help_heading = "Model")]
    auth: Option<String>,
    /// The model's window, in tokens [default: what the server says]
    #[arg(long, value_name = "N", help_heading = "Model")]
    context_window: Option<NonZeroU64>,
    /// The most tokens in one answer
    #[arg(long, value_name = "N", help_heading = "Model")]
    max_tokens: Option<NonZeroU64>,
    /// How hard the model reasons; `off` for a model that cannot [default: high]
    #[arg(long, value_name = "LEVEL", value_parser = EFFORTS, help_heading = "Model")]
    reasoning_effort: Option<String>,

    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl FaceArgs {
    /// A JSON-RPC client cannot choose a mode, so the flag holds for stored sessions too.
    pub(crate) fn configure_jsonrpc(&self, loader: &mut Loader) {
        let permission = [("--permission", "permission", json!(self.sandbox.permission))];
        set_given(loader, "sdk-jsonrpc-server", permission);
    }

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
        self.sandbox.configure(loader);
    }
}

/// Sets the config key of each flag that is not null.
pub(crate) fn set_given<const N: usize>(
    loader: &mut Loader,
    plugin: &str,
    flags: [(&str, &str, Value); N],
) {
    for (flag, key, value) in flags.into_iter().filter(|(.., value)| !value.is_null()) {
        loader.set(flag, plugin, key, value);
    }
}
