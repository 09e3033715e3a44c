//! The calls and streams of one connection. Dropping them cancels them all.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::task::Poll;

use axum::extract::ws::{CloseFrame, Message, close_code};
use futures_util::FutureExt;
use tokio::sync::{Notify, mpsc};
use tokio::task::{AbortHandle, JoinSet};

use super::credentials::Credentials;
use super::frames::{self, Batch, Order, Start};
use crate::CallError;
use crate::gateway::{Ending, Flow, within};
use crate::http::{Server, envelope};
use crate::service::returns::Reply;

type Outcome = Result<Reply, CallError>;

pub(super) struct Calls {
    server: Arc<Server>,
    credentials: Credentials,
    outbox: mpsc::Sender<Message>,
    /// By the JSON text of their ids.
    running: HashMap<Arc<str>, Running>,
    /// How many of them stream.
    streams: usize,
    tasks: JoinSet<Outcome>,
    ids: HashMap<tokio::task::Id, Arc<str>>,
}

struct Running {
    task: AbortHandle,
    /// Only a stream has it.
    credit: Option<Arc<Credit>>,
}

impl Calls {
    pub(super) fn new(
        server: Arc<Server>,
        credentials: Credentials,
        outbox: mpsc::Sender<Message>,
    ) -> Self {
        let (running, tasks, ids) = Default::default();
        Self { server, credentials, outbox, running, streams: 0, tasks, ids }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Acts on a client's frame, and gives the reply if there is one at once.
    pub(super) fn receive(&mut self, text: &str) -> Result<Option<Message>, CloseFrame> {
        let (id, order) = frames::parse(text)?;
        let outcome = match order {
            Ok(Order::Start(_)) if self.running.contains_key(id) => {
                return Err(frames::closing(close_code::POLICY, "this `rpcId` is still in use"));
            }
            Ok(Order::Start(start)) => self.start(id, start).transpose(),
            // The call may have ended while the frame was on its way.
            Ok(Order::Cancel) => {
                self.remove(id);
                None
            }
            Ok(Order::Credit(bytes)) => {
                if let Some(Running { credit: Some(credit), .. }) = self.running.get(id) {
                    credit.grant(bytes);
                }
                None
            }
            Err(flaw) => {
                self.remove(id);
                Some(Err(flaw))
            }
        };
        Ok(outcome.map(|outcome| reply(id, &outcome)))
    }

    /// Waits for a call or a stream to end, and gives its last frame.
    pub(super) async fn next_end(&mut self) -> Message {
        while let Some(joined) = self.tasks.join_next_with_id().await {
            let task = joined.as_ref().map_or_else(|error| error.id(), |joined| joined.0);
            if let Some(id) = self.ids.remove(&task) {
                self.remove(&id);
                return reply(
                    &id,
                    &joined.map_or_else(|it| Err(CallError::internal(it)), |it| it.1),
                );
            }
        }
        std::future::pending().await
    }

    fn start(&mut self, id: &str, start: Start<'_>) -> Result<Option<Reply>, CallError> {
        let (gateway, options) = (self.server.gateway.clone(), &self.server.options.socket);
        let mounted = gateway.find(&start.method)?;
        let caller = match &start.headers {
            Some(own) => self.credentials.with(own, options).map_err(CallError::bad_request)?,
            None => self.credentials.connected().clone(),
        };
        let (args, cursor) = (start.args.to_owned(), start.cursor);

        if !mounted.is_stream() {
            let calls = self.running.len() - self.streams;
            within(calls + 1, options.max_calls, "calls are running on this connection")?;
            let mut call = Box::pin(async move { gateway.dispatch(mounted, &args, caller).await });
            // Most calls never wait, and those need no task.
            if let Some(outcome) = (&mut call).now_or_never() {
                return outcome.map(Some);
            }
            let task = self.tasks.spawn(call);
            self.insert(id.into(), Running { task, credit: None });
            return Ok(None);
        }

        within(self.streams + 1, options.max_streams, "streams are open on this connection")?;
        let (id, credit) = (Arc::<str>::from(id), Arc::new(Credit::new()));
        let lane = Lane { id: id.clone(), credit: credit.clone(), outbox: self.outbox.clone() };
        // Boxed, so that an idle stream does not keep the room that opening it took.
        let open =
            Box::pin(async move { gateway.open(mounted, &args, cursor.as_deref(), caller).await });
        let task = self.tasks.spawn(async move {
            let flow = open.await?;
            lane.pump(flow).await.map(|()| Reply::Void)
        });
        self.insert(id, Running { task, credit: Some(credit) });
        Ok(None)
    }

    fn insert(&mut self, id: Arc<str>, running: Running) {
        self.streams += usize::from(running.credit.is_some());
        self.ids.insert(running.task.id(), Arc::clone(&id));
        self.running.insert(id, running);
    }

    /// Dropping a call's future fires its signal, and the gateway runs the method to its end.
    fn remove(&mut self, id: &str) {
        let Some(Running { task, credit }) = self.running.remove(id) else { return };
        self.streams -= usize::from(credit.is_some());
        self.ids.remove(&task.id());
        task.abort();
    }
}

fn reply(id: &str, outcome: &Outcome) -> Message {
    Message::text(envelope::reply(id, outcome))
}

/// One stream's way to the client.
struct Lane {
    id: Arc<str>,
    credit: Arc<Credit>,
    outbox: mpsc::Sender<Message>,
}

impl Lane {
    async fn pump(self, mut flow: Box<Flow>) -> Ending {
        let open = frames::open(&self.id, &flow);
        let _ = flow.unless_stopped(self.outbox.send(open)).await?;
        loop {
            flow.unless_stopped(self.credit.available()).await?;
            let Ok(room) = flow.unless_stopped(self.outbox.reserve()).await? else { return Ok(()) };
            let mut batch = Batch::default();
            let polled = {
                let filling = pin!(flow.batch(|json, cursor| batch.push(&self.id, json, cursor)));
                futures_util::poll!(filling)
            };
            // Items are made only when the outbox has room, and an idle stream holds none of it.
            let Poll::Ready(ending) = polled else {
                drop(room);
                futures_util::pending!();
                continue;
            };
            if let Some((frame, bytes)) = batch.finish() {
                self.credit.bytes.fetch_sub(bytes, Relaxed);
                room.send(frame);
            }
            if let Some(ending) = ending {
                return ending;
            }
        }
    }
}

/// The bytes that a stream may still send. A batch may overdraw it, so no item is too large.
struct Credit {
    bytes: AtomicI64,
    granted: Notify,
}

impl Credit {
    fn new() -> Self {
        Self { bytes: frames::WINDOW_BYTES.into(), granted: Notify::new() }
    }

    fn grant(&self, bytes: u32) {
        let add = |left: i64| Some(left.saturating_add(bytes.into()));
        let _ = self.bytes.fetch_update(Relaxed, Relaxed, add);
        self.granted.notify_one();
    }

    async fn available(&self) {
        while self.bytes.load(Relaxed) <= 0 {
            self.granted.notified().await;
        }
    }
}
