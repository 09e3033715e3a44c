//! The Typert service `timeline`.

use cordis::Context;

/// `api-sessions` mounts it.
pub(crate) struct TimelineService;

impl TimelineService {
    pub(super) fn new(_: &Context) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[typert::service("timeline")]
impl TimelineService {
    #[remote]
    fn placeholder(&self) {}
}
