//! The calls and streams of one connection. Dropping them cancels them all.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio_websockets::{CloseCode, Message};

use super::credentials::Credentials;
use super::frames::{self, Closing, Order, Start};
use super::items::{Credit, ItemSender};
use crate::gateway::{Accepts, Arguments, CallRequest, Carrier, within};
use crate::http::envelope::Envelope;
use crate::http::{Server, arrival, plain};
use crate::service::CallError;
use crate::service::returns::Output;

/// What the last frame of a call says: its value if it has one, or its error.
type Last = Result<Option<Vec<u8>>, CallError>;

pub(super) struct Calls {
    server: Arc<Server>,
    credentials: Credentials,
    outbox: mpsc::Sender<Message>,
    /// By the JSON text of their ids.
    running: HashMap<Arc<str>, Running>,
    /// How many of them stream.
    streams: usize,
    /// Each gives the last frame of its call.
    tasks: JoinSet<Message>,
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
    pub(super) fn receive(&mut self, text: &str) -> Result<Option<Message>, Closing> {
        let (id, order) = frames::parse(text)?;
        let last = match order {
            Ok(Order::Start(..)) if self.running.contains_key(&*id) => {
                return Err(frames::closing(
                    CloseCode::POLICY_VIOLATION,
                    "this `rpcId` is still in use",
                ));
            }
            Ok(Order::Start(start, arguments)) => self
                .start(&id, start, arguments, text.len())
                .unwrap_or_else(|error| Some(Err(error))),
            // The call may have ended while the frame was on its way.
            Ok(Order::Cancel) => {
                self.remove(&id);
                None
            }
            Ok(Order::Credit(bytes)) => {
                if let Some(Running { credit: Some(credit), .. }) = self.running.get(&*id) {
                    credit.grant(bytes);
                }
                None
            }
            Err(flaw) => {
                self.remove(&id);
                Some(Err(flaw))
            }
        };
        Ok(last.map(|last| reply(&self.server, &id, &last)))
    }

    /// Waits for a call or a stream to end, and gives its last frame.
    pub(super) async fn next_end(&mut self) -> Message {
        while let Some(joined) = self.tasks.join_next_with_id().await {
            let task = joined.as_ref().map_or_else(|error| error.id(), |joined| joined.0);
            if let Some(id) = self.ids.remove(&task) {
                self.remove(&id);
                let failed = |error| reply(&self.server, &id, &Err(CallError::internal(error)));
                return joined.map_or_else(failed, |(_, last)| last);
            }
        }
        std::future::pending().await
    }

    /// Gives the end of a call that has not had to wait.
    fn start(
        &mut self,
        id: &str,
        start: Start,
        arguments: Arguments,
        frame_bytes: usize,
    ) -> Result<Option<Last>, CallError> {
        let (gateway, options) = (self.server.gateway.clone(), &self.server.options.socket);
        let Start { endpoint, headers, cursor } = start;
        let caller = self.credentials.caller(headers.as_ref(), options);
        let mut caller = caller.map_err(|flaw| CallError::bad_request(&flaw))?;
        if let Some(share) = arrival::share(&self.server, frame_bytes).map_err(plain::refused)? {
            // On a copy, since the connection's own caller outlives this call.
            caller = caller.with_headers(caller.headers().clone());
            caller.insert(share);
        }
        let (streams, calls) = (self.streams, self.running.len() - self.streams);
        let mut sender = None;
        match gateway.is_stream(&endpoint) {
            Some(true) => {
                within(streams + 1, options.max_streams, "streams are open on this connection")?;
                let (credit, outbox) = (Arc::new(Credit::new()), self.outbox.clone());
                let budget = self.server.options.reply_budget.clone();
                sender = Some(ItemSender { id: id.into(), credit, outbox, budget });
            }
            Some(false) => {
                within(calls + 1, options.max_calls, "calls are running on this connection")?
            }
            // The gateway says that there is no such method.
            None => {}
        }
        let credit = sender.as_ref().map(|sender| Arc::clone(&sender.credit));
        let accepts = if sender.is_some() { Accepts::Stream } else { Accepts::Value };
        let call =
            CallRequest { endpoint, arguments, caller, cursor, accepts, carrier: Carrier::Socket };

        // Boxed by itself, so that an idle stream does not keep the room that opening it took.
        let mut dispatch = Box::pin(async move { gateway.dispatch(call).await });
        // Most calls never wait, and those need no task.
        if sender.is_none()
            && let Poll::Ready(outcome) =
                dispatch.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            return Ok(Some(outcome.map(|reply| reply.output.into_json())));
        }
        let task: BoxFuture<'static, Last> = Box::pin(async move {
            let output = dispatch.await?.output;
            match (output, sender) {
                (Output::Stream(stream), Some(sender)) => {
                    sender.send_all(stream).await.map(|()| None)
                }
                (output, _) => Ok(output.into_json()),
            }
        });
        let (server, id) = (Arc::clone(&self.server), Arc::<str>::from(id));
        let own_id = Arc::clone(&id);
        let task = self.tasks.spawn(task.map(move |last| reply(&server, &own_id, &last)));
        self.insert(id, Running { task, credit });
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

fn reply(server: &Server, id: &str, last: &Last) -> Message {
    Message::text(server.reply(Envelope::answering(id).write(last)))
}
