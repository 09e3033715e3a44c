//! What only a database can suffer.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::StreamExt;
use harness_kernel::fresh_id;
use harness_kernel::log::{Letter, Reply};
use harness_kernel::log::{Store, StoreError};
use harness_plugins::stores::postgres::{Config, PostgresStore};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::store_suite::{header, id, read, turn};

/// The server of all tests, and its URL. It stops when this process does.
static SERVER: LazyLock<(Child, Option<String>)> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/harness/postgres_server.py");
    let mut python = Command::new("python3");
    let mut server =
        python.arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next().map(Result::unwrap);
    if url.is_none() {
        assert!(server.wait().unwrap().success(), "PostgreSQL did not start");
        // Not `eprintln`, whose output a passing test hides.
        std::io::stderr().write_all(b"SKIPPED: the tests that need PostgreSQL\n").unwrap();
    }
    (server, url)
});

/// A store on an empty database, and that database's URL; `None` without PostgreSQL.
pub(crate) async fn store() -> Option<(PostgresStore, String)> {
    let server = SERVER.1.as_ref()?;
    let name = fresh_id();
    sql(server, &format!("CREATE DATABASE \"{name}\"")).await;
    let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0);
    Some((connect(&url, 600_000).await, url))
}

async fn connect(url: &str, lease_ms: u32) -> PostgresStore {
    PostgresStore::connect(url, &Config { lease_ms, ..Config::default() }).await.unwrap()
}

async fn sql(url: &str, statement: &str) {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(statement).await.unwrap();
}

const EXPIRE: &str = "UPDATE harness_sessions SET lease_ms = 0";

#[tokio::test]
async fn a_writer_whose_lease_was_taken_stores_neither_events_nor_replies() {
    let Some((store, url)) = store().await else { return };
    let mailbox = store.mailbox().unwrap();
    let mut old = store.create(&header()).await.unwrap();
    let (command, body) = ("c".into(), "{}".into());
    let letter = Letter { id: fresh_id(), session: id(), command, body, resumes: true };
    let reply = |body: &str| [Reply { letter: letter.id.clone(), body: body.into() }];
    mailbox.post(&letter).await.unwrap();

    // A lease that has run out stays its writer's until it is taken.
    sql(&url, EXPIRE).await;
    old.append(&turn(0, 0)).await.unwrap();
    let mut new = store.acquire(&id()).await.unwrap().writer;
    assert_eq!(old.append_with(&turn(6, 0), &reply("old")).await, Err(StoreError::Lost(id())));
    old.release().await;
    let lease = mailbox.lease(&id()).await.unwrap();
    assert_eq!((lease.epoch, lease.held), (new.epoch(), true));
    assert_eq!(mailbox.deliveries().next().await.unwrap(), [(letter.clone(), lease)]);

    new.append_with(&turn(6, 1), &reply("new")).await.unwrap();
    assert_eq!(mailbox.reply(&letter).await.unwrap(), "new");
    assert_eq!(mailbox.deliveries().next().await.unwrap(), []);
    assert_eq!(read(&store, 0).await.unwrap().len(), 13);
}

#[tokio::test]
async fn a_lease_ends_with_its_writer_and_the_loser_of_one_is_told() {
    let Some((other, url)) = store().await else { return };
    let store = connect(&url, 500).await;
    drop(store.create(&header()).await.unwrap());
    let writer = loop {
        match store.acquire(&id()).await {
            Err(StoreError::Busy(_)) => tokio::time::sleep(Duration::from_millis(50)).await,
            acquired => break acquired.unwrap().writer,
        }
    };
    sql(&url, EXPIRE).await;
    let _successor = other.acquire(&id()).await.unwrap();
    writer.lost().cancelled().await;
}

#[tokio::test]
async fn a_commit_whose_answer_was_lost_is_not_stored_again() {
    let Some((direct, url)) = store().await else { return };
    let (relayed, cutting) = relay(&url).await;
    let (store, events) = (connect(&relayed, 600_000).await, turn(0, 10));
    let mut writer = store.create(&header()).await.unwrap();
    writer.append(&events[..1]).await.unwrap();

    cutting.store(true, SeqCst);
    assert!(matches!(writer.append(&events[1..6]).await, Err(StoreError::Failed(_))));
    cutting.store(false, SeqCst);
    let mut log = direct.follow(&id(), 5).await.unwrap();
    assert_eq!(log.next().await.unwrap().unwrap().len(), 1);

    writer.append(&events[1..]).await.unwrap();
    assert_eq!(json!(read(&direct, 0).await.unwrap()), json!(events));
}

#[tokio::test]
async fn a_missing_or_garbled_row_is_damage() {
    let Some((store, url)) = store().await else { return };
    let mut writer = store.create(&header()).await.unwrap();
    writer.append(&turn(0, 0)).await.unwrap();
    writer.release().await;
    for (change, place) in [
        ("DELETE FROM harness_events WHERE last_seq = 5", "event 5: it is missing"),
        ("UPDATE harness_events SET line = '{' WHERE last_seq = 4", "event 4: "),
    ] {
        sql(&url, change).await;
        assert!(read(&store, 0).await.unwrap_err().to_string().contains(place));
    }
    assert!(matches!(store.acquire(&id()).await, Err(StoreError::Damaged { .. })));
    assert!(!store.mailbox().unwrap().lease(&id()).await.unwrap().held);
}

/// Another URL for the database. While the flag is set, a connection is cut in place of an answer.
async fn relay(url: &str) -> (String, Arc<AtomicBool>) {
    let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let relayed = url.replace(&server, &listener.local_addr().unwrap().to_string());
    let cutting = Arc::new(AtomicBool::new(false));
    let flag = cutting.clone();
    tokio::spawn(async move {
        loop {
            let (mut requests, mut client) = listener.accept().await.unwrap().0.into_split();
            let (mut answers, mut server) = TcpStream::connect(&server).await.unwrap().into_split();
            let cutting = cutting.clone();
            tokio::spawn(async move { tokio::io::copy(&mut requests, &mut server).await });
            tokio::spawn(async move {
                let mut bytes = [0; 4096];
                while let Ok(count @ 1..) = answers.read(&mut bytes).await
                    && !cutting.load(SeqCst)
                    && client.write_all(&bytes[..count]).await.is_ok()
                {}
            });
        }
    });
    (relayed, flag)
}
