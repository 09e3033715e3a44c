//! Reads a request's JSON body, within limits of size, time and memory.

use std::fmt::Display;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use tokio::time::{Instant, Sleep};

use super::{Options, Refusal, Server};

/// What a body may hold outside the budget, so that ordinary calls pass while it is used up.
const FREE_BYTES: usize = 16 << 10;
/// The least that must arrive within each `body_timeout`, unless the body ends. It is also at least
/// a twentieth of what has come, so whoever holds a large share of the budget must keep sending.
const MIN_PROGRESS_BYTES: usize = 1 << 10;

/// Requiring the content type also keeps out forms and `no-cors` requests from other sites.
pub(super) async fn read_json(
    server: &Server,
    headers: &HeaderMap,
    mut body: Body,
) -> Result<String, Refusal> {
    let (options, size) = (&server.options, body.size_hint());
    if size.lower() > options.max_body_bytes as u64 {
        return Err(too_large(options));
    }
    let content_type = headers.get(header::CONTENT_TYPE).map_or(&[][..], |value| value.as_bytes());
    let essence = content_type.split(|&byte| byte == b';').next().unwrap_or_default();
    if !essence.trim_ascii().eq_ignore_ascii_case(b"application/json") {
        let message = "the content type must be application/json";
        return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, message.into()));
    }
    let most = size.exact().map_or(options.max_body_bytes, |exact| exact as usize);
    let mut reader = Reader { server, bytes: Vec::new(), most, charged: 0, deadline: None };
    poll_fn(|context| reader.poll(&mut body, context)).await?;
    let mut text =
        String::from_utf8(std::mem::take(&mut reader.bytes)).map_err(|it| not_json(&it))?;
    // A file saved on Windows and sent with `curl --data-binary` starts with a BOM.
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

pub(super) fn not_json(error: &dyn Display) -> Refusal {
    (StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}"))
}

fn too_large(Options { max_body_bytes, .. }: &Options) -> Refusal {
    (StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {max_body_bytes} bytes"))
}

struct Reader<'a> {
    server: &'a Server,
    bytes: Vec<u8>,
    /// The size that the buffer need not grow past.
    most: usize,
    /// Its share of the budget.
    charged: usize,
    /// When the body is cut off, unless it has reached this length by then. A body that is all there
    /// needs no timer.
    deadline: Option<(Pin<Box<Sleep>>, usize)>,
}

impl Reader<'_> {
    fn poll(&mut self, body: &mut Body, context: &mut Context<'_>) -> Poll<Result<(), Refusal>> {
        while !body.is_end_stream() {
            match Pin::new(&mut *body).poll_frame(context) {
                Poll::Ready(Some(Ok(frame))) => {
                    frame.data_ref().map_or(Ok(()), |it| self.append(it))?
                }
                Poll::Ready(Some(Err(error))) => {
                    let message = format!("the body could not be read: {error}");
                    return Poll::Ready(Err((StatusCode::BAD_REQUEST, message)));
                }
                Poll::Ready(None) => break,
                Poll::Pending => return self.poll_deadline(context).map(Err),
            }
        }
        Poll::Ready(Ok(()))
    }

    /// The buffer grows with what has come, never with what a header promises.
    fn append(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        let (options, length) = (&self.server.options, self.bytes.len() + chunk.len());
        if length > options.max_body_bytes {
            return Err(too_large(options));
        }
        if length > self.bytes.capacity() {
            let most = if length <= FREE_BYTES { self.most.min(FREE_BYTES) } else { self.most };
            let capacity = length.saturating_add(length / 4).min(most).max(length);
            self.charge(capacity.saturating_sub(FREE_BYTES))?;
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// It refuses and does not wait, since bodies that each wait for the others would never end.
    fn charge(&mut self, share: usize) -> Result<(), Refusal> {
        let (options, more) = (&self.server.options, share.saturating_sub(self.charged));
        let budget = options.max_buffered_bytes.max(options.max_body_bytes);
        let add = |used: usize| used.checked_add(more).filter(|used| *used <= budget);
        if more > 0 && self.server.buffered.fetch_update(Relaxed, Relaxed, add).is_err() {
            let message = format!("bodies of {budget} bytes in all are arriving; try again");
            return Err((StatusCode::TOO_MANY_REQUESTS, message));
        }
        self.charged += more;
        Ok(())
    }

    fn poll_deadline(&mut self, context: &mut Context<'_>) -> Poll<Refusal> {
        let (timeout, length) = (self.server.options.body_timeout, self.bytes.len());
        let Some(due) = Instant::now().checked_add(timeout) else { return Poll::Pending };
        let (timer, goal) =
            self.deadline.get_or_insert_with(|| (Box::pin(tokio::time::sleep_until(due)), 0));
        if length >= *goal {
            *goal = length + MIN_PROGRESS_BYTES.max(length / 20);
            timer.as_mut().reset(due);
        }
        ready!(timer.as_mut().poll(context));
        let message = format!("the body stalled for {timeout:?}, after {length} bytes");
        Poll::Ready((StatusCode::REQUEST_TIMEOUT, message))
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        if self.charged > 0 {
            self.server.buffered.fetch_sub(self.charged, Relaxed);
        }
    }
}
