//! What one host learns of another.

use std::pin::pin;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt};
use harness_kernel::log::{Store, StoreError};

use super::{Script, Sql, connect, connect_with_lease, given, named, store};

#[tokio::test]
async fn only_another_hosts_request_for_that_session_asks_for_its_release() {
    let Some((owner, url)) = store().await else { return };
    let (sql, other, id, marker) =
        (Sql::new(&url).await, connect(&url).await, named("s"), named("t"));
    let ask = async |id| {
        loop {
            other.request_release(id).await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let mut requested = pin!(owner.release_requested(&id));
    assert!(requested.as_mut().now_or_never().is_none());

    owner.request_release(&id).await;
    sql.await_others(2, "query LIKE '%pg_notify%'").await;
    sql.run(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
             WHERE datname = current_database() AND pid <> pg_backend_pid()",
    )
    .await;
    // When this has arrived, both hosts have connected again.
    tokio::select! { () = owner.release_requested(&marker) => {}, () = ask(&marker) => {} }
    assert!(requested.as_mut().now_or_never().is_none());
    tokio::select! { () = requested => {}, () = ask(&id) => {} }
}

#[tokio::test]
async fn a_watcher_learns_of_a_lease_that_has_run_out() {
    let Some((watcher, url)) = store().await else { return };
    let (owner, mut script) = (connect_with_lease(&url, 1000).await, Script::default());
    let (mut changes, mailbox) = (watcher.changes(), watcher.mailbox().unwrap());
    let mut writer = owner.create(&script.log("s", given(&[])).header).await.unwrap();
    writer.append(&script.start_turn().events).await.unwrap();
    while changes.next().await.is_some() && mailbox.running().await.unwrap().is_empty() {}
    drop(writer);
    while changes.next().await.is_some() && !mailbox.running().await.unwrap().is_empty() {}
    assert!(!mailbox.lease(&named("s")).await.unwrap().held);

    // The changes end with the store.
    drop((watcher, mailbox));
    changes.count().await;
}

#[tokio::test]
async fn a_follower_ends_with_its_session_though_another_takes_the_id() {
    let Some((store, url)) = store().await else { return };
    let (other, mut script, id) = (connect(&url).await, Script::default(), named("s"));
    store.insert(script.turns(1).log("s", given(&[]))).await.unwrap();
    let mut pages = store.follow(&id, 5).await.unwrap();
    other.delete(&id).await.unwrap();
    other.insert(script.turns(1).log("s", given(&[]))).await.unwrap();
    assert_eq!(pages.try_next().await.err(), Some(StoreError::NotFound(id)));
}
