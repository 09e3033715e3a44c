//! What the targets in `src/bin` share. Each of them says at its top what it holds to be true.

pub mod seeds;
pub mod service;

use tokio::runtime::{Builder, Runtime};

/// Runs `work` on this thread, so that one input always takes one path.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    thread_local! {
        static RUNTIME: Runtime = Builder::new_current_thread().enable_all().build().unwrap();
    }
    RUNTIME.with(|runtime| runtime.block_on(work))
}
