//! Deleting a session. All else that belongs to it follows by foreign keys and triggers.

use std::time::Duration;

use harness_kernel::log::{SessionId, StoreError};

use super::{Shared, hints};

/// The size of the session is not known beforehand.
const LIMIT: Duration = Duration::from_secs(120);

/// A writer that takes the lease meanwhile changes the row, and `WHERE` is then checked again.
const DELETE: &str = "
    DELETE FROM harness_sessions AS session WHERE id = $1 AND NOT harness_is_held(session)
    RETURNING pg_notify('harness', $2)";

const EXISTS: &str = "SELECT FROM harness_sessions WHERE id = $1";

pub(super) async fn delete(shared: &Shared, id: &SessionId) -> Result<(), StoreError> {
    let Shared { database, .. } = shared;
    if database.query_within(LIMIT, DELETE, &[&id.escaped(), &hints::LIST]).await?.is_empty() {
        let is_gone = database.query(EXISTS, &[&id.escaped()]).await?.is_empty();
        return Err(if is_gone { StoreError::NotFound } else { StoreError::Busy }(id.clone()));
    }
    shared.hints.send(hints::log(id));
    Ok(())
}
