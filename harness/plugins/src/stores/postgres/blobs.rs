//! Blobs, each stored once for all the sessions that have it.

use harness_kernel::log::{BlobId, SessionId, StoreError};

use super::database::{Database, patience_for};

/// A conflict locks the stored blob, so that it is not deleted meanwhile, and repairs it if need be.
const PUT: &str = "
    WITH owner AS (
        SELECT key FROM harness_sessions WHERE id = $1 FOR KEY SHARE
    ), stored AS (
        INSERT INTO harness_blobs AS blob (hash, bytes) SELECT $2, $3 FROM owner
        ON CONFLICT (hash) DO UPDATE SET bytes = excluded.bytes WHERE blob.bytes <> excluded.bytes
        RETURNING hash
    ), owned AS (
        INSERT INTO harness_session_blobs (session, hash)
        -- Counting makes this run second, so that every writer takes its locks in the same order.
        SELECT key, $2 FROM owner, (SELECT count(*) FROM stored) AS first
        ON CONFLICT DO NOTHING
    )
    SELECT FROM owner";

const GET: &str = "
    SELECT (
        SELECT bytes FROM harness_session_blobs JOIN harness_blobs USING (hash)
        WHERE session = key AND hash = $2
    ) FROM harness_sessions WHERE id = $1";

const LIST: &str = "
    SELECT ARRAY(SELECT hash FROM harness_session_blobs WHERE session = key ORDER BY hash)
    FROM harness_sessions WHERE id = $1";

pub(super) async fn put(
    database: &Database,
    id: &SessionId,
    bytes: Vec<u8>,
) -> Result<BlobId, StoreError> {
    let (blob, limit) = (BlobId::of(&bytes)?, patience_for(bytes.len()));
    let owner = database.query_within(limit, PUT, &[&id.escaped(), &blob.as_str(), &bytes]).await?;
    owner.first().map(|_| blob).ok_or_else(|| StoreError::NotFound(id.clone()))
}

pub(super) async fn get(
    database: &Database,
    id: &SessionId,
    blob: &BlobId,
) -> Result<Option<Vec<u8>>, StoreError> {
    let limit = patience_for(BlobId::MAX_BYTES);
    let row = database.query_within(limit, GET, &[&id.escaped(), &blob.as_str()]).await?.pop();
    let bytes: Option<Vec<u8>> = row.ok_or_else(|| StoreError::NotFound(id.clone()))?.get(0);
    bytes.map(|bytes| blob.verify(bytes, format_args!("session `{id}`"))).transpose()
}

pub(super) async fn list(database: &Database, id: &SessionId) -> Result<Vec<BlobId>, StoreError> {
    let row = database.query(LIST, &[&id.escaped()]).await?.pop();
    let hashes: Vec<String> = row.ok_or_else(|| StoreError::NotFound(id.clone()))?.get(0);
    let damaged =
        |cause: &str| StoreError::Damaged { place: format!("session `{id}`"), cause: cause.into() };
    hashes.into_iter().map(|hash| BlobId::try_from(hash).map_err(damaged)).collect()
}
