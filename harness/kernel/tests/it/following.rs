use std::sync::atomic::Ordering::SeqCst;

use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};

use crate::rig::*;

/// What a client would hold.
#[derive(Default)]
struct Client {
    events: Vec<String>,
    cursor: Cursor,
    resets: usize,
}

impl Client {
    async fn catch_up(&mut self, stream: &mut BoxStream<'static, Result<Followed, Error>>) {
        while let Ok(item) =
            tokio::time::timeout(std::time::Duration::from_millis(1), stream.next()).await
        {
            self.cursor = match item.unwrap().unwrap() {
                Followed::Events(events, cursor) => {
                    self.events
                        .extend(events.iter().map(|event| serde_json::to_string(event).unwrap()));
                    cursor
                }
                Followed::Reset(cursor) => {
                    self.events.truncate(cursor.next as usize);
                    self.resets += 1;
                    cursor
                }
            };
        }
    }

    async fn assert_holds_the_log(&self, rig: &Rig) {
        let stored: Vec<_> =
            rig.events().await.iter().map(|event| serde_json::to_string(event).unwrap()).collect();
        assert_eq!(self.events, stored);
    }
}

#[tokio::test(start_paused = true)]
async fn a_follower_that_lags_holds_nothing_up_and_misses_nothing() {
    let mut rig = Rig::new().await;
    let receipt = ask(&rig.agent().await, "go").await;
    let (mut client, mut stream) = (Client::default(), rig.agents.follow(&id(), Cursor::default()));
    client.catch_up(&mut stream).await;
    let asked = rig.asked().await;
    (0..5000).for_each(|_| asked.send(Delta::Text("x".into())));
    asked.say(".");
    receipt.result().await;
    client.catch_up(&mut stream).await;
    client.assert_holds_the_log(&rig).await;
    assert_eq!(client.resets, 0);
}

#[tokio::test(start_paused = true)]
async fn following_outlasts_an_agent_and_does_not_resume_it() {
    let mut rig = Rig::new().await;
    rig.turn("one", "a").await;
    let (mut client, mut stream) = (Client::default(), rig.agents.follow(&id(), Cursor::default()));
    client.catch_up(&mut stream).await;
    rig.agents.close(&id()).await;
    client.catch_up(&mut stream).await;
    assert!(rig.agents.get(&id()).is_none());
    rig.turn("two", "b").await;
    client.catch_up(&mut stream).await;
    client.assert_holds_the_log(&rig).await;
    assert_eq!(client.resets, 0);
}

#[tokio::test(start_paused = true)]
async fn chunks_that_were_shown_and_never_stored_are_taken_back() {
    let mut rig = Rig::new().await;
    ask(&rig.agent().await, "go").await;
    let asked = rig.asked().await;
    asked.send(Delta::Text("ghost".into()));
    let mut client = Client::default();
    client.catch_up(&mut rig.agents.follow(&id(), Cursor::default())).await;
    assert!(client.events.last().unwrap().contains("ghost"));

    client.catch_up(&mut rig.agents.follow(&id(), client.cursor)).await;
    assert_eq!(client.resets, 0, "the writer is still the same");

    *rig.disk.refusal.lock() = Some(StoreError::Lost(id()));
    settle().await;
    *rig.disk.refusal.lock() = None;
    rig.turn("again", "real").await;
    client.catch_up(&mut rig.agents.follow(&id(), client.cursor)).await;
    client.assert_holds_the_log(&rig).await;
    assert_eq!(client.resets, 1);
}

#[tokio::test(start_paused = true)]
async fn a_subscriber_that_lags_makes_the_agent_wait() {
    let mut rig = Rig::new().await;
    let mut notices = rig.agents.subscribe();
    let mut outcome = ask(&rig.agent().await, "go").await.result().boxed();
    let asked = rig.asked().await;
    (0..5000).for_each(|_| asked.send(Delta::Text("x".into())));
    asked.say(".");
    settle().await;
    assert!(rig.pulled.load(SeqCst) < 1100 && (&mut outcome).now_or_never().is_none());

    let mut events = 0;
    'reading: while let Some(batch) = notices.next().await {
        for notice in batch {
            match notice {
                Notice::Event { event, .. } => {
                    events =
                        if event.seq == events { events + 1 } else { panic!("a gap at {events}") }
                }
                Notice::Status { status: Status::Idle, .. } => break 'reading,
                _ => {}
            }
        }
    }
    assert_eq!(events as usize, rig.events().await.len());
}
