//! Runs a tree from boot to shutdown.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cordis::{Config, Loader, Tree};
use harness_faces::{Drain, Exit, Running, Status, Stdio};
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::report::Fatal;

const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// The harness mostly waits, so more threads would only cost memory.
const WORKER_THREADS: usize = 2;

#[cfg(feature = "web")]
const BUNDLE: harness_faces::Bundle =
    harness_faces::Bundle(include!(concat!(env!("OUT_DIR"), "/bundle.rs")));

/// Boots `config`, and runs until a face asks to exit or a signal comes.
pub(crate) fn serve(loader: Loader, config: &Config, on_sigterm: Status) -> Result<Status, Fatal> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    crate::allocator::limit_arenas(WORKER_THREADS);
    let stdio = Stdio::capture()?;
    block_on(async {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        tokio::spawn(crate::allocator::trim_forever());
        let mut signals = Signals::new(on_sigterm)?;
        let (tree, exit) = (Tree::new(), Arc::<Exit>::default());
        tree.context().provide(Arc::new(stdio))?;
        tree.context().provide(Arc::clone(&exit))?;
        tree.context().provide(Arc::new(Running::new(tree.clone(), loader, config)))?;
        #[cfg(feature = "web")]
        tree.context().provide(Arc::new(BUNDLE))?;
        let run = async {
            tree.apply(config).await?;
            Ok(exit.requested().await)
        };
        let outcome = tokio::select! {
            outcome = run => outcome,
            status = signals.next() => Ok(status),
        };
        if signals.terminated {
            let ctx = tree.context();
            tokio::select! {
                () = ctx.call(Drain, |_| async {}) => {}
                // A second signal cuts the drain short, and still leaves time for a clean shutdown.
                _ = signals.next() => signals.seen -= 1,
            }
        }
        tokio::select! {
            () = tree.shutdown() => outcome,
            () = signals.second() => outcome,
            () = tokio::time::sleep(SHUTDOWN_GRACE) => {
                tracing::warn!("gave up on a clean shutdown after {SHUTDOWN_GRACE:?}");
                outcome
            }
        }
    })
}

pub(crate) fn block_on(work: impl Future<Output = Result<Status, Fatal>>) -> Result<Status, Fatal> {
    let runtime =
        Builder::new_multi_thread().worker_threads(WORKER_THREADS).enable_all().build()?;
    let outcome = runtime.block_on(work);
    // Dropping the runtime would wait for any read that is still blocked.
    runtime.shutdown_background();
    outcome
}

struct Signals {
    interrupt: Signal,
    terminate: Signal,
    on_sigterm: Status,
    seen: usize,
    terminated: bool,
}

impl Signals {
    fn new(on_sigterm: Status) -> io::Result<Self> {
        let interrupt = signal(SignalKind::interrupt())?;
        Ok(Self {
            interrupt,
            terminate: signal(SignalKind::terminate())?,
            on_sigterm,
            seen: 0,
            terminated: false,
        })
    }

    async fn next(&mut self) -> Status {
        let status = tokio::select! {
            _ = self.interrupt.recv() => Status::Interrupted,
            _ = self.terminate.recv() => {
                self.terminated = true;
                self.on_sigterm
            }
        };
        self.seen += 1;
        status
    }

    /// One signal never cuts a shutdown short: clients send it right after closing stdin.
    async fn second(&mut self) {
        while self.seen < 2 {
            self.next().await;
        }
    }
}
