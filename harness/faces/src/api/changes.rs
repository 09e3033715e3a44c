//! The Typert service `changes`.

use cordis::Context;

/// `api-sessions` mounts it.
pub(crate) struct ChangeService;

impl ChangeService {
    pub(super) fn new(_: &Context) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[typert::service("changes")]
impl ChangeService {
    #[remote]
    fn placeholder(&self) {}
}
