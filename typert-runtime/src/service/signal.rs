use tokio_util::sync::CancellationToken;

/// Tells a method that nobody waits for it any more: its client left, its service was unmounted,
/// or the gateway is shutting down. A method gets it by taking a `Signal`. For a method that
/// streams, it also fires when the stream is over.
///
/// The method is never dropped; it chooses where to stop. The default signal never fires.
#[derive(Clone, Debug, Default)]
pub struct Signal(pub(crate) CancellationToken);

impl Signal {
    /// Whether it has fired.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until it fires.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }
}
