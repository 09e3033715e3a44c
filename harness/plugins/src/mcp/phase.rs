//! Where a server stands, and the way to it while it runs.

use rmcp::{Peer, RoleClient};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub(super) enum Phase {
    /// It has not yet answered for the first time.
    Starting,
    Connected(Link),
    /// It was lost, for this cause.
    Restarting(String),
    /// It is given up, for this cause.
    Failed(String),
}

/// The way to one process of a server, or one connection to it.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) peer: Peer<RoleClient>,
    /// Fires when the server has ended, or can no longer be talked to.
    pub(super) lost: CancellationToken,
}

impl Phase {
    pub(super) fn is_starting(&self) -> bool {
        matches!(self, Self::Starting)
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(self, Self::Failed(_))
    }

    /// `None` unless a call can be sent now.
    pub(super) fn link(&self) -> Option<&Link> {
        match self {
            Self::Connected(link) if !link.lost.is_cancelled() => Some(link),
            _ => None,
        }
    }
}
