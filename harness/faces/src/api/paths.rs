//! The Typert service `paths`.

use cordis::Context;

/// `api-sessions` mounts it.
pub(crate) struct PathService;

impl PathService {
    pub(super) fn new(_: &Context) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[typert::service("paths")]
impl PathService {
    #[remote]
    fn placeholder(&self) {}
}
