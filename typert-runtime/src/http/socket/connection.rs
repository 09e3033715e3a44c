//! The life of one WebSocket: reading, writing, heartbeats and closing.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::calls::Calls;
use super::credentials::Credentials;
use super::frames::{self, closing};
use crate::gateway::Tracked;
use crate::http::Server;

/// Frames that wait for the socket. With these a client that does not read holds up its own calls.
const OUTBOX_FRAMES: usize = 32;
/// A pong waits behind whatever the client is uploading, so the server is the more patient side.
const SILENT_HEARTBEATS: u32 = 10;
const CLOSING_PATIENCE: Duration = Duration::from_secs(5);
/// Closing with input unread resets the connection, and the client might never see the reason.
const LINGER: Duration = Duration::from_secs(1);

pub(super) async fn serve(
    socket: WebSocket,
    server: Arc<Server>,
    credentials: Credentials,
    stopping: CancellationToken,
    counted: Tracked,
) {
    let (mut sink, mut source) = socket.split();
    let (outbox, queued) = mpsc::channel(OUTBOX_FRAMES);
    outbox.try_send(frames::hello(&server.options)).expect("a new channel has room");
    let (heartbeat, silent) = (server.options.heartbeat, AtomicU32::new(0));
    let calls = Calls::new(server, credentials, outbox.clone());

    let mut writing = pin!(write(&mut sink, queued));
    let reason = tokio::select! {
        biased;
        reason = read(&mut source, calls, &outbox, &stopping, &silent) => reason,
        reason = beat(&outbox, heartbeat, &silent) => Some(reason),
        _ = &mut writing => return,
    };
    let Some(reason) = reason else {
        // Reading on sends the answer to the client's own close frame.
        let _ = timeout(LINGER, source.next()).await;
        return;
    };
    tracing::debug!(code = reason.code, "closing a socket: {}", reason.reason);
    let last = futures_util::future::join(outbox.send(Message::Close(Some(reason))), writing);
    let _ = timeout(CLOSING_PATIENCE, last).await;
    drop(counted);
    let answered = async {
        while !matches!(source.next().await?, Ok(Message::Close(_))) {}
        Some(())
    };
    let _ = timeout(LINGER, async {
        if answered.await.is_none() {
            std::future::pending().await
        }
    })
    .await;
}

/// Ends with the reason to close, or with none if the client has left.
async fn read(
    source: &mut SplitStream<WebSocket>,
    mut calls: Calls,
    outbox: &mpsc::Sender<Message>,
    stopping: &CancellationToken,
    silent: &AtomicU32,
) -> Option<CloseFrame> {
    let mut stopped = pin!(stopping.cancelled());
    loop {
        let is_idle = calls.is_empty();
        let reply = tokio::select! {
            biased;
            last = calls.next_end(), if !is_idle => Some(last),
            // A shutdown ends the streams, and the calls that still run get to reply.
            () = &mut stopped, if is_idle => {
                return Some(closing(close_code::AWAY, "the server is shutting down"));
            }
            message = source.next() => {
                silent.store(0, Relaxed);
                match message? {
                    Ok(Message::Text(text)) => match calls.receive(&text) {
                        Ok(reply) => reply,
                        Err(reason) => return Some(reason),
                    },
                    Ok(Message::Binary(_)) => {
                        return Some(closing(close_code::UNSUPPORTED, "a frame must be text"));
                    }
                    Ok(Message::Ping(_) | Message::Pong(_)) => None,
                    Ok(Message::Close(_)) => return None,
                    Err(error) => return unreadable(error),
                }
            }
        };
        if let Some(reply) = reply {
            outbox.send(reply).await.ok()?;
        }
    }
}

fn unreadable(error: axum::Error) -> Option<CloseFrame> {
    use tungstenite::error::{CapacityError, Error, ProtocolError};
    match *error.into_inner().downcast::<Error>().ok()? {
        Error::Capacity(CapacityError::MessageTooLong { max_size, .. }) => {
            Some(closing(close_code::SIZE, &format!("a frame is larger than {max_size} bytes")))
        }
        Error::Utf8(_) => Some(closing(close_code::INVALID, "a frame is not UTF-8")),
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => None,
        Error::Protocol(flaw) => Some(closing(close_code::PROTOCOL, &flaw.to_string())),
        _ => None,
    }
}

/// Frames that are queued together share a write. Ends with the close frame.
async fn write(
    sink: &mut SplitSink<WebSocket, Message>,
    mut queued: mpsc::Receiver<Message>,
) -> Result<(), axum::Error> {
    let mut frames = Vec::new();
    while queued.recv_many(&mut frames, OUTBOX_FRAMES).await > 0 {
        for frame in frames.drain(..) {
            if matches!(frame, Message::Close(_)) {
                return sink.send(frame).await;
            }
            sink.feed(frame).await?;
        }
        sink.flush().await?;
    }
    Ok(())
}

/// A page cannot see pings, so it gets a frame too. Its browser answers them though it is frozen.
async fn beat(outbox: &mpsc::Sender<Message>, period: Duration, silent: &AtomicU32) -> CloseFrame {
    while silent.fetch_add(1, Relaxed) < SILENT_HEARTBEATS {
        sleep(period).await;
        // Waiting in line gets the ping through a busy connection, but a dead one must be counted.
        if let Ok(Ok(room)) = timeout(period, outbox.reserve_many(2)).await {
            let frames = [Message::Ping(Bytes::new()), Message::text(frames::HEARTBEAT)];
            room.zip(frames).for_each(|(room, frame)| room.send(frame));
        }
    }
    closing(close_code::POLICY, "no answer to pings")
}
