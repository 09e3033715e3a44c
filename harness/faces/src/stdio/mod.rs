//! stdout is the wire.
//!
//! Before any plugin mounts, the program takes the real stdin and stdout for itself and points
//! descriptor 0 at `/dev/null` and descriptor 1 at stderr. A stray `println!` or a child process
//! then cannot reach the peer. One face may [`claim`](Stdio::claim) the real pair.

mod input;
mod output;
mod patient;
mod stderr;
mod stoppable;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use cordis::{Context, Service, ServiceError};
use harness_plugins::checkpoints::OwnOutput;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::input::{Lines, MAX_LINE_BYTES};
pub(crate) use self::output::{Closed, Output};
pub(crate) use self::patient::Patient;
pub use self::stderr::{Diversion, Stderr};
pub(crate) use self::stoppable::Stoppable;

/// How long a face that is ending waits for its peer.
pub(crate) const LAST_WORDS: Duration = Duration::from_secs(2);

/// The real stdin and stdout.
#[derive(Debug)]
pub struct Stdio {
    stdin: File,
    stdout: File,
}

impl Service for Stdio {
    const NAME: &'static str = "stdio";
}

/// Provided by the row that owns stdout, so that no second row can.
struct Owner;

impl Service for Owner {
    const NAME: &'static str = "stdoutOwner";
}

impl Stdio {
    /// The service that a plugin provides by a [`claim`](Self::claim).
    pub(crate) const OWNER: &str = Owner::NAME;

    /// Takes this process's stdin and stdout. Call it once.
    pub fn capture() -> io::Result<Self> {
        let stdin = io::stdin().as_fd().try_clone_to_owned()?.into();
        let stdout = io::stdout().as_fd().try_clone_to_owned()?.into();
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Self { stdin, stdout })
    }

    /// Gives stdin and stdout to the plugin of `ctx`, which injects [`Stdio`]. Fails, naming the
    /// other row, if one has them.
    pub(crate) fn claim(ctx: &Context) -> anyhow::Result<(File, Output)> {
        ctx.provide(Arc::new(Owner)).map_err(|error| match error {
            ServiceError::Taken { provider, .. } => {
                anyhow!("stdout can have one owner, and {provider} has it; disable one of the two")
            }
            error => error.into(),
        })?;
        let stdio = ctx.require::<Self>()?;
        ctx.contribute(Arc::new(OwnOutput(stdio.stdout.try_clone()?)));
        Ok((stdio.stdin.try_clone()?, Output::new(stdio.stdout.try_clone()?)?))
    }
}

/// Spawns a face's task so that it can still write once the kernel has closed its turns. On
/// unmount it gets a moment to end, which a peer that does not read cannot stretch.
pub(crate) fn spawn_with_last_words(
    ctx: &Context,
    task: impl Future<Output = ()> + Send + 'static,
) {
    let task = AbortOnDropHandle::new(tokio::spawn(task));
    ctx.effect_async(async move { drop(tokio::time::timeout(LAST_WORDS, task).await) });
}
