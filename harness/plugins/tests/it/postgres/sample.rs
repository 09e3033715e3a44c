//! The stored sample of schema 2. The Python tests open every sample through the program.

use harness_kernel::log::{BlobId, SessionView, Store};

use super::{Sql, connect, database, named, query};

const DUMP: &str = include_str!("../../../../../tests/harness/samples/postgres/2.sql");

#[tokio::test]
async fn its_blob_and_its_caches_are_read() {
    let Some(url) = database("").await else { return };
    Sql::new(&url).await.run(DUMP).await;
    let (store, id, bytes) = (connect(&url).await, named("sample"), b"h\xc3\xa9llo\0\xff");
    assert_eq!(store.blob(&id, &BlobId::of(bytes).unwrap()).await, Ok(Some(bytes.into())));

    let mut folded = SessionView::default();
    folded.apply_all(store.read(&id, 0).await.unwrap()).await.unwrap();
    assert_eq!(store.view(&id).await, Ok(folded));
    let search = query("says HÉ", 1);
    assert_eq!(store.query(&search).await, search.scan(&store).await);
}
