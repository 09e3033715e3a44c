//! What has been learned of each model's window: from the server's pages, refusals and usage.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use harness_kernel::{Failure, ModelRequest};
use parking_lot::Mutex;

use super::failure;
use super::probe::Probed;
use super::truncation::{MIN_REPORTED_TOKENS, Measurements};

/// A server can be restarted with another window.
const PROBE_AGAIN_AFTER: Duration = Duration::from_secs(300);
const MAX_EARLY_PROBES: u32 = 3;
/// A server that fills its window leaves a few tokens for the answer.
const NEARLY_FULL: u64 = 8;

const ADVICE: &str = "Give the server a larger window (llama.cpp: -c; Ollama: \
    OLLAMA_CONTEXT_LENGTH), or pass the one that it has as --context-window";

#[derive(Default)]
pub(super) struct Windows {
    models: Mutex<HashMap<String, Learned>>,
    measurements: Mutex<Measurements>,
    /// Sessions that start together share one probe.
    probing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Learned {
    /// What the server said.
    told: Option<u64>,
    /// The most that it was seen to read, once it has cut a request.
    inferred: Option<u64>,
    largest_read: u64,
    probes: u32,
    next_probe: Option<Instant>,
    has_warned: bool,
}

impl Windows {
    pub(super) fn learned(&self, model: &str) -> Option<u64> {
        self.models.lock().get(model).and_then(|it| it.told.or(it.inferred))
    }

    fn with<T>(&self, model: &str, change: impl FnOnce(&mut Learned) -> T) -> T {
        change(self.models.lock().entry(model.to_owned()).or_default())
    }

    /// Awaits `probe` if it is due.
    pub(super) async fn refresh(&self, model: &str, probe: impl Future<Output = Probed>) {
        let _alone = self.probing.lock().await;
        if self.with(model, |it| it.next_probe.is_some_and(|due| Instant::now() < due)) {
            return;
        }
        let probed = probe.await;
        self.with(model, |learned| {
            learned.probes += 1;
            let soon = matches!(probed, Probed::NotYet) && learned.probes < MAX_EARLY_PROBES;
            learned.next_probe = (!soon).then(|| Instant::now() + PROBE_AGAIN_AFTER);
            if let Probed::Window(window) = probed {
                learned.told = Some(window);
            }
        });
    }

    /// Learns the window from an overflow's text, and says whether that named one.
    pub(super) fn learn_from(&self, model: &str, overflow: &Failure) -> bool {
        let window = failure::window_in(overflow).filter(|it| *it > MIN_REPORTED_TOKENS);
        window.inspect(|window| self.with(model, |it| it.told = Some(*window))).is_some()
    }

    /// Fails if the `reported` size shows that the server cut the request. `stated` is the user's
    /// window, if they gave one.
    pub(super) fn check(
        &self,
        request: &ModelRequest,
        reported: u64,
        stated: Option<u64>,
    ) -> Result<(), Failure> {
        let size = self.measurements.lock().size_of(request, reported);
        let cut = format!("the server read only {reported} tokens of a longer request");
        self.with(&request.model, |learned| {
            learned.largest_read = learned.largest_read.max(reported);
            let is_short = reported < size.least;
            let is_cut = match learned.told.or(stated) {
                None => is_short,
                // Usage that is wrong for a request that fits is only that.
                Some(window) if size.likely < window - window / 10 => false,
                Some(window) => {
                    let is_full = (window.saturating_sub(NEARLY_FULL)..=window).contains(&reported);
                    let is_far_short = size.likely > window && reported < size.likely / 4 * 3;
                    is_short || (reported <= window && is_far_short) || is_full
                }
            };
            if is_cut {
                if learned.told.or(stated).is_none() {
                    learned.inferred = Some(learned.largest_read);
                    tracing::warn!(
                        "{cut}, so its window is taken to be {}. {ADVICE}",
                        learned.largest_read
                    );
                }
                return Err(Failure::new(Failure::CONTEXT_WINDOW_EXCEEDED, cut));
            }
            if is_short
                && learned.told.is_none()
                && !std::mem::replace(&mut learned.has_warned, true)
            {
                tracing::warn!("by its own count, {cut}; check --context-window");
            }
            Ok(())
        })
    }
}

/// Adds what to do to an overflow, for when compaction cannot cure it.
pub(super) fn advise(mut overflow: Failure) -> Failure {
    overflow.message = format!("{}. {ADVICE}", overflow.message.trim_end_matches('.'));
    overflow
}
