//! A client's messages, which count against the router's budget of memory while they arrive.

use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use futures_util::{Stream, StreamExt};
use tokio_websockets::{CloseCode, Error, Message};

use super::frames::{Closing, closing};
use super::meter::Meter;
use crate::http::Server;
use crate::http::arrival::Arrival;
use crate::http::budget::FREE_BYTES;

/// A client's ping or pong has two bytes of header and four of mask.
const CONTROL_HEADER_BYTES: usize = 6;
/// A read buffer can grow to this from small messages alone.
const USUAL_BUFFER_BYTES: usize = 4 * FREE_BYTES;

pub(super) struct Incoming<'a> {
    source: &'a mut (dyn Stream<Item = Result<Message, Error>> + Send + Unpin),
    meter: &'a Meter,
    server: &'a Server,
    /// Only while a large message is arriving.
    arrival: Option<Arrival<'a>>,
    /// A large message shares the library's read buffer. While it lives the next read takes a new,
    /// small one; otherwise an idle socket would keep the large one for good.
    last_large: Option<Message>,
}

impl<'a> Incoming<'a> {
    pub(super) fn new(
        source: &'a mut (dyn Stream<Item = Result<Message, Error>> + Send + Unpin),
        meter: &'a Meter,
        server: &'a Server,
    ) -> Self {
        Self { source, meter, server, arrival: None, last_large: None }
    }

    /// The next message, or the end of the connection.
    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<Result<Message, Closing>> {
        let polled = self.source.poll_next_unpin(context);
        self.last_large = None;
        let message = match polled {
            Poll::Ready(Some(Ok(message))) => message,
            // The library queues a close frame for each fault but one: fragments that add up to too much.
            Poll::Ready(Some(Err(error @ Error::PayloadTooLong { .. }))) => {
                return Poll::Ready(Err(closing(CloseCode::MESSAGE_TOO_BIG, &error.to_string())));
            }
            Poll::Ready(_) => return Poll::Ready(Err(None)),
            Poll::Pending => return self.poll_refusal(context).map(Err),
        };
        if message.is_ping() || message.is_pong() {
            // These may come between the fragments of a message, which is then still arriving.
            let bytes = CONTROL_HEADER_BYTES + message.as_payload().len();
            let arrived = &self.meter.arrived;
            arrived.store(arrived.load(Relaxed).saturating_sub(bytes), Relaxed);
            if let Poll::Ready(refusal) = self.poll_refusal(context) {
                return Poll::Ready(Err(refusal));
            }
        } else {
            self.meter.arrived.store(0, Relaxed);
            self.arrival = None;
            self.last_large = (message.as_payload().len() > FREE_BYTES).then(|| message.clone());
        }
        Poll::Ready(Ok(message))
    }

    fn poll_refusal(&mut self, context: &mut Context<'_>) -> Poll<Closing> {
        let length = self.meter.arrived.load(Relaxed);
        // Announcing a size costs a client nothing, so by default only what has come counts.
        let is_strict = self.server.options.request_budget.is_some();
        let allocated = self.meter.allocated.load(Relaxed);
        let held = length + if is_strict && allocated > USUAL_BUFFER_BYTES { allocated } else { 0 };
        if held <= FREE_BYTES {
            self.arrival = None;
            return Poll::Pending;
        }
        let max_bytes = self.server.options.socket.max_frame_bytes;
        let arrival = self.arrival.get_or_insert_with(|| Arrival::new(self.server, max_bytes));
        if let Err((_, reason)) = arrival.reserve(held) {
            return Poll::Ready(closing(CloseCode::SERVICE_OVERLOAD, &reason));
        }
        if length <= FREE_BYTES {
            return Poll::Pending;
        }
        let stall = arrival.poll_stall(length, context);
        stall.map(|(_, reason)| closing(CloseCode::POLICY_VIOLATION, &reason))
    }
}
