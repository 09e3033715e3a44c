//! What every store must do. To run it on another, add a line to the end.

use std::sync::Arc;

use futures_util::TryStreamExt;
use harness_kernel::log::data::AssistantChunk;
use harness_kernel::*;
use harness_plugins::stores::jsonl::Compression;
use serde_json::{Value, json};

pub(crate) fn id() -> SessionId {
    "a b/🦀".parse().unwrap()
}

pub(crate) fn header() -> Header {
    let rest = serde_json::Map::from_iter([("agentPreset".into(), "unused".into())]);
    Header { created_at: 7, rest, ..Header::new(id(), Some("/work dir".into())) }
}

pub(crate) fn stored(seq: u64, name: &str, data: Value) -> Arc<Event> {
    serde_json::from_value(
        json!({ "type": name, "seq": seq, "time": 5, "data": data, "ignorable": true }),
    )
    .unwrap()
}

/// A turn that starts at `seq`, with `chunks` text deltas and then three of a call.
pub(crate) fn turn(seq: u64, chunks: u64) -> Vec<Arc<Event>> {
    let text = (0..chunks).map(|at| Chunk::TextDelta { index: 0, text: format!("\0\n\"🦀{at}") });
    let call = (0..3).map(|at| Chunk::ToolCallDelta {
        index: 1,
        id: "c".into(),
        name: Some("t".into()),
        arguments_delta: at.to_string(),
    });
    let mut events = vec![stored(seq, "turn/start", json!({ "turn": 1, "new": "field" }))];
    for (chunk, seq) in text.chain(call).zip(seq + 1..) {
        let mut event =
            Event::new(seq, Body::AssistantChunk(AssistantChunk { turn: 1, step: 1, chunk }));
        event.time = 1000 + seq % 3;
        events.push(Arc::new(event));
    }
    events.push(stored(seq + chunks + 4, "new/type", json!(["\0", 1.5])));
    events.push(stored(
        seq + chunks + 5,
        "turn/end",
        json!({ "turn": 1, "reason": { "kind": "completed" } }),
    ));
    events
}

pub(crate) async fn read(store: &dyn Store, from: u64) -> Result<Vec<Arc<Event>>, StoreError> {
    store.read(&id(), from).await?.try_concat().await
}

async fn what_is_appended_is_read_back_whole(store: &dyn Store) {
    let events = turn(0, 3000);
    let mut writer = store.create(&header()).await.unwrap();
    assert!(read(store, 0).await.unwrap().is_empty());
    for batch in events.chunks(700) {
        writer.append(batch).await.unwrap();
    }
    assert_eq!(store.header(&id()).await.unwrap(), header());
    for from in [0, 1, 1500, events.len()] {
        assert_eq!(json!(read(store, from as u64).await.unwrap()), json!(events[from..]));
    }
    let pages: Vec<_> = store.read(&id(), 0).await.unwrap().try_collect().await.unwrap();
    assert!(pages.len() > 1 && pages.iter().all(|page| !page.is_empty()));
}

async fn there_is_one_writer_at_a_time(store: &dyn Store) {
    let mut first = store.create(&header()).await.unwrap();
    first.append(&turn(0, 4)).await.unwrap();
    assert_eq!(store.acquire(&id()).await.err(), Some(StoreError::Busy(id())));
    let epoch = first.epoch();
    first.release().await;

    let attempts =
        futures_util::future::join_all([id(), id(), id()].iter().map(|id| store.acquire(id))).await;
    let [mut second] = attempts.into_iter().flatten().collect::<Vec<_>>().try_into().ok().unwrap();
    assert!(second.writer.epoch() != epoch && second.writer.epoch() < 1 << 53);
    assert_eq!((second.next_seq, second.last_time, second.header), (10, 5, header()));
    assert_eq!(second.events.iter().map(|event| event.seq).collect::<Vec<_>>(), [0, 8, 9]);
    second.writer.append(&turn(10, 0)).await.unwrap();
    assert_eq!(read(store, 0).await.unwrap().len(), 16);
}

async fn a_gap_or_a_repeat_is_refused(store: &dyn Store) {
    let events = turn(0, 0);
    let mut writer = store.create(&header()).await.unwrap();
    writer.append(&events[..2]).await.unwrap();
    for wrong in [&events[3..], &events[1..], &[events[2].clone(), events[4].clone()]] {
        assert!(writer.append(wrong).await.is_err());
    }
    writer.append(&events[2..]).await.unwrap();
    assert_eq!(json!(read(store, 0).await.unwrap()), json!(events));
}

async fn an_id_names_one_session(store: &dyn Store) {
    let missing = Some(StoreError::NotFound(id()));
    assert_eq!(store.acquire(&id()).await.err(), missing);
    assert_eq!(store.header(&id()).await.err(), missing);
    assert_eq!(read(store, 0).await.err(), missing);
    assert_eq!(store.follow(&id(), 0).await.err(), missing);
    store.create(&header()).await.unwrap().release().await;
    let elsewhere = Header::new(id(), Some("/elsewhere".into()));
    assert_eq!(store.create(&elsewhere).await.err(), Some(StoreError::Exists(id())));
    assert_eq!(store.acquire(&id()).await.unwrap().next_seq, 0);
}

async fn following_goes_on_across_writers(store: &dyn Store) {
    let mut writer = store.create(&header()).await.unwrap();
    let (mut pages, mut seen) = (store.follow(&id(), 2).await.unwrap(), Vec::new());
    for end in [10, 20, 30] {
        let writing = async {
            writer.append(&turn(end - 10, 4)).await.unwrap();
            writer.release().await;
            store.acquire(&id()).await.unwrap().writer
        };
        let reading = async {
            while seen.last() != Some(&(end - 1)) {
                seen.extend(pages.try_next().await.unwrap().unwrap().iter().map(|event| event.seq));
            }
        };
        ((), writer) = tokio::join!(reading, writing);
    }
    assert_eq!(seen, Vec::from_iter(2..30));
}

async fn the_list_has_each_sessions_newest_title(store: &dyn Store) {
    assert!(store.list().await.unwrap().is_empty());
    let mut writer = store.create(&header()).await.unwrap();
    for (title, seq) in ["first", "second"].into_iter().zip(0..) {
        writer
            .append(&[stored(
                seq,
                "session/title",
                json!({ "title": title, "source": { "kind": "user" } }),
            )])
            .await
            .unwrap();
        let [only] = &store.list().await.unwrap()[..] else { panic!("there is one session") };
        assert_eq!((&only.header, only.title.as_deref()), (&header(), Some(title)));
    }
}

/// `$setup` gives an empty store and whatever must outlive it, or `None` to skip the tests.
macro_rules! store_suite {
    ($name:ident, $setup:expr) => {
        store_suite!($name, $setup, what_is_appended_is_read_back_whole, there_is_one_writer_at_a_time, a_gap_or_a_repeat_is_refused,
            an_id_names_one_session, following_goes_on_across_writers, the_list_has_each_sessions_newest_title);
    };
    ($name:ident, $setup:expr, $($case:ident),*) => {
        mod $name {
            $(
                #[tokio::test]
                async fn $case() {
                    let Some((store, _kept)) = $setup else { return };
                    super::$case(&store).await;
                }
            )*
        }
    };
}

store_suite!(memory, Some((harness_kernel::log::MemoryStore::default(), ())));
store_suite!(plain, Some(crate::jsonl::store(super::Compression::None)));
store_suite!(zstd, Some(crate::jsonl::store(super::Compression::Zstd)));
store_suite!(postgres, crate::postgres::store().await);
