//! The calls of a batch that were not answered at once. Each has a task, so a client that is slow to
//! read holds up no method that has started.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tracing::Instrument;

use super::CHUNK_BYTES;
use crate::gateway::spawn;
use crate::http::{Budget, budget, random_id};

/// No further call starts while so many that never waited have replies that are still to be sent.
const MAX_UNSENT_REPLIES: usize = 8;

/// Each call's task, with the JSON text of its id. Aborting one fires its method's signal.
type Tasks = Vec<(String, JoinHandle<()>)>;

/// The batches that are being answered, by their ids.
#[derive(Default)]
pub(super) struct Registry(Mutex<HashMap<String, Tasks>>);

impl Registry {
    /// A batch or a call that has ended, or is on another server, is passed over.
    pub(super) fn cancel(&self, batch: &str, ids: HashSet<&str>) {
        let batches = self.0.lock();
        let tasks = batches.get(batch).into_iter().flatten();
        tasks.filter(|(id, _)| ids.contains(id.as_str())).for_each(|(_, task)| task.abort());
    }
}

/// A call that gives the line of its reply.
pub(super) type Answering = BoxFuture<'static, Vec<u8>>;

/// A reply, with the permits that it holds until it is sent.
type Unsent<T = Bytes> = (T, Vec<OwnedSemaphorePermit>);

pub(super) struct Pending {
    tasks: Tasks,
    budget: Option<Budget>,
    /// A permit for each of [`MAX_UNSENT_REPLIES`].
    turns: Arc<Semaphore>,
    sender: mpsc::UnboundedSender<Unsent>,
    /// It holds at most a reply for each call.
    receiver: mpsc::UnboundedReceiver<Unsent>,
}

impl Pending {
    pub(super) fn new(budget: Option<Budget>) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let turns = Arc::new(Semaphore::new(MAX_UNSENT_REPLIES));
        Self { tasks: Vec::new(), budget, turns, sender, receiver }
    }

    /// Goes on with a call that has started, and waits.
    pub(super) fn resume(&mut self, id: String, call: Answering, permit: OwnedSemaphorePermit) {
        self.spawn(id, call.map(|line| (line, vec![permit])));
    }

    /// Starts a call once the client has taken enough of the earlier replies.
    pub(super) fn start(&mut self, id: String, mut call: Answering, permit: OwnedSemaphorePermit) {
        let turns = Arc::clone(&self.turns);
        self.spawn(id, async move {
            let turn = turns.acquire_owned().await.expect("it is never closed");
            if let Some(line) = (&mut call).now_or_never() {
                return (line, vec![permit, turn]);
            }
            drop(turn);
            (call.await, vec![permit])
        });
    }

    fn spawn(&mut self, id: String, reply: impl Future<Output = Unsent<Vec<u8>>> + Send + 'static) {
        let (sender, budget) = (self.sender.clone(), self.budget.clone());
        let task = reply.map(move |(line, permits)| {
            drop(sender.send((budget::reply(budget.as_ref(), line), permits)));
        });
        self.tasks.push((id, spawn(Box::pin(task.in_current_span()))));
    }

    /// The lines that are `ready`, one with the batch's id, and then the others as they come. A client
    /// that takes nothing for `patience` counts as having left.
    pub(super) fn into_body(
        self,
        mut ready: Vec<u8>,
        registry: &Arc<Registry>,
        patience: Duration,
    ) -> Body {
        let Self { tasks, receiver, budget, .. } = self;
        let entry = Entry { registry: Arc::clone(registry), batch: random_id() };
        ready.extend(format!("{{\"type\":\"batch\",\"batch\":\"{}\"}}\n", entry.batch).bytes());
        registry.0.lock().insert(entry.batch.clone(), tasks);

        let ready = budget::reply(budget.as_ref(), ready);
        let (body, mut chunks) = mpsc::channel(1);
        spawn(Box::pin(async move {
            tokio::select! {
                _ = write(ready, receiver, &body, patience) => {}
                () = body.closed() => {}
            }
            drop(entry);
        }));
        Body::from_stream(futures_util::stream::poll_fn(move |context| {
            chunks.poll_recv(context).map(|chunk| chunk.map(Ok::<_, Infallible>))
        }))
    }
}

/// `None` if the client left or stalled before the last reply.
async fn write(
    first: Bytes,
    mut replies: mpsc::UnboundedReceiver<Unsent>,
    body: &mpsc::Sender<Bytes>,
    patience: Duration,
) -> Option<()> {
    let mut next = Some((first, Vec::new()));
    while let Some((lines, permits)) = next {
        // In parts, so that a client that takes a large reply slowly is seen to make progress.
        for part in lines.chunks(CHUNK_BYTES) {
            timeout(patience, body.send(lines.slice_ref(part))).await.ok()?.ok()?;
        }
        drop((lines, permits));
        next = replies.recv().await;
    }
    Some(())
}

/// A batch's place in the registry. Dropping it cancels the calls of a client that has left.
struct Entry {
    registry: Arc<Registry>,
    batch: String,
}

impl Drop for Entry {
    fn drop(&mut self) {
        let tasks = self.registry.0.lock().remove(&self.batch);
        tasks.iter().flatten().for_each(|(_, task)| task.abort());
    }
}
