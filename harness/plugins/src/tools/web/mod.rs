//! Fetches pages.

pub(crate) fn register(_catalog: &mut cordis::Catalog) {}
