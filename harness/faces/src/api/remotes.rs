//! The `api-remotes` plugin: who is calling, and which session an `agentId` means.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use cordis::{Context, Need, Plugin, Service};
use harness_kernel::agent::Options;
use harness_kernel::hosting::Agents;
use harness_kernel::log::Store;
use harness_plugins::remote::{Session, SessionError, SessionId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typert::{Caller, Gateway, MountError, Registration};

use super::access::Access;

pub(crate) struct ApiRemotes;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    /// The working folder of a session that names none; by default the current one.
    cwd: Option<PathBuf>,
    /// Whether to make that folder if it is missing.
    create_cwd: bool,
}

impl Plugin for ApiRemotes {
    const NAME: &'static str = "api-remotes";
    const ABOUT: &'static str = "Tells the gateway who is calling, and which session an id means.";
    const PROVIDES: &'static [&'static str] = &[Remotes::NAME];
    type Config = Config;

    fn inject() -> Vec<Need> {
        vec![Need::of::<Access>(), Need::of::<Agents>()]
    }

    async fn mount(ctx: Context, config: Config) -> anyhow::Result<()> {
        let cwd = std::path::absolute(config.cwd.unwrap_or_else(|| ".".into())).context("cwd")?;
        if config.create_cwd {
            std::fs::create_dir_all(&cwd)
                .with_context(|| format!("cannot make {}", cwd.display()))?;
        }
        let agents = Agents::clone(&*ctx.require()?);
        agents.serve(Options { cwd: Some(cwd.clone()), ..Options::default() });
        ctx.provide(Arc::new(Remotes { ctx: ctx.clone(), access: ctx.require()?, agents, cwd }))?;
        Ok(())
    }
}

pub(crate) struct Remotes {
    ctx: Context,
    access: Arc<Access>,
    pub(super) agents: Agents,
    /// The working folder of a session that names none.
    pub(super) cwd: PathBuf,
}

impl Service for Remotes {
    const NAME: &'static str = "apiRemotes";
}

impl Remotes {
    /// Guards every call of `gateway`, and resolves its sessions while the registration lives.
    pub(super) fn attend(&self, gateway: &Gateway) -> Result<Registration, MountError> {
        self.access.protect(gateway);
        let (agents, ctx) = (self.agents.clone(), self.ctx.clone());
        gateway.resolver::<Session>(move |id: SessionId, _: Caller| {
            let (agents, ctx) = (agents.clone(), ctx.clone());
            async move {
                wait_for_store(&ctx).await;
                Session::find(&agents, id).await.map(|found| Some(Arc::new(found)))
            }
        })
    }

    /// The working folder of `session`, or else the one that a new session would get for `cwd`.
    pub(super) async fn folder(
        &self,
        session: Option<SessionId>,
        cwd: Option<PathBuf>,
    ) -> Result<PathBuf, SessionError> {
        let Some(id) = session else { return self.existing_folder(&cwd.unwrap_or_default()) };
        if cwd.is_some() {
            let reason = "give `agentId` or `cwd`, and not both".into();
            return Err(SessionError::InvalidRequest { reason });
        }
        wait_for_store(&self.ctx).await;
        let session = Session::find(&self.agents, id).await?;
        Ok(session.view().await?.cwd(session.header()).unwrap_or(&self.cwd).clone())
    }

    fn existing_folder(&self, wanted: &Path) -> Result<PathBuf, SessionError> {
        let path = match (wanted.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(wanted).components().collect(),
        };
        path.canonicalize().ok().filter(|path| path.is_dir()).ok_or_else(|| {
            let reason = format!("cannot work in {}: no such folder", path.display());
            SessionError::InvalidRequest { reason }
        })
    }
}

/// While an edit of the config has the store away, sessions would be sought and made in memory.
pub(super) async fn wait_for_store(ctx: &Context) {
    if ctx.is_reloading() && ctx.get::<dyn Store>().is_none() {
        ctx.reloaded().await;
    }
}
