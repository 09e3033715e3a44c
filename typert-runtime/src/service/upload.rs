//! A file that a client sends.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::io::{AsyncBufRead, AsyncRead};
use tokio_util::io::StreamReader;

use super::CallError;
use super::download::{Download, concat};
use crate::validate::{Issue, kind};

/// A parameter that is a file, which the method reads as it arrives.
///
/// ```
/// # struct Files;
/// #[typert::service("files")]
/// impl Files {
///     #[remote]
///     async fn measure(
///         &self,
///         #[schemars(length(max = 5_000_000))] mut file: typert::Upload,
///     ) -> std::io::Result<usize> {
///         let mut size = 0;
///         while let Some(bytes) = file.chunk().await? {
///             size += bytes.len();
///         }
///         Ok(size)
///     }
/// }
/// ```
///
/// It may hold 100 MiB, or what `length(max = …)` says. If it is larger, stalls or is cut, reading
/// fails, and so does the call, whatever the method returns.
pub struct Upload {
    name: Option<String>,
    content_type: Option<String>,
    size: Option<u64>,
    /// The gateway keeps a clone, to learn how the reading went.
    source: Arc<Mutex<Source>>,
}

struct Source {
    /// `None` once it has ended or failed.
    chunks: Option<BoxStream<'static, Result<Bytes, CallError>>>,
    received: u64,
    /// What the client said it would send.
    promised: u64,
    /// The most bytes, and the argument's name.
    limit: Option<(u64, String)>,
    failure: Option<CallError>,
}

impl Upload {
    /// A file to send from Rust, which is in memory.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self::new(Some(bytes.len() as u64), stream::iter([Ok(bytes)]).boxed())
    }

    /// A file to send from Rust, which is read as it goes. If `reader` fails, or gives another number
    /// of bytes than `size`, the call fails with `bad-request`.
    pub fn from_reader(reader: impl AsyncRead + Send + 'static, size: Option<u64>) -> Self {
        Self::from_download(Download::from_reader(reader), size)
    }

    /// As [`from_reader`](Self::from_reader), from chunks.
    pub fn from_stream<B: Into<Bytes>>(
        chunks: impl futures_util::Stream<Item = io::Result<B>> + Send + 'static,
        size: Option<u64>,
    ) -> Self {
        Self::from_download(Download::from_stream(chunks), size)
    }

    /// A download holds its source to its size.
    fn from_download(mut file: Download, size: Option<u64>) -> Self {
        file.size = size;
        let cut = |error| CallError::bad_request(&format!("the upload was cut: {error}"));
        Self::new(size, file.map_err(cut).boxed())
    }

    /// Gives it a name and a media type, as a client would.
    #[must_use]
    pub fn named(self, name: &str, content_type: &str) -> Self {
        let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = name.replace(char::is_control, "_");
        let is_printable = content_type.chars().all(|letter| matches!(letter, ' '..='~'));
        Self {
            name: (!matches!(&*name, "" | "." | "..")).then_some(name),
            content_type: (is_printable && content_type.contains('/')).then(|| content_type.into()),
            ..self
        }
    }

    /// The name that the client gave, without folders or control characters.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The media type that the client claims, such as `image/png`.
    pub fn content_type(&self) -> Option<&str> {
        self.content_type.as_deref()
    }

    /// Its size in bytes, if the client said so. A browser does.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// The next bytes, or `None` once the whole file has come.
    ///
    /// # Errors
    /// If the file is past its limit, stalls or is cut.
    pub async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        self.next().await.transpose()
    }

    /// The rest of the file, in memory. Give the parameter a limit that suits this.
    ///
    /// # Errors
    /// As [`chunk`](Self::chunk).
    pub async fn bytes(self) -> io::Result<Vec<u8>> {
        concat(self).await
    }

    /// The file as a reader, for `tokio::io::copy_buf` and its like.
    pub fn into_reader(self) -> impl AsyncBufRead + Send + Unpin {
        StreamReader::new(self)
    }

    pub(crate) fn new(
        size: Option<u64>,
        chunks: BoxStream<'static, Result<Bytes, CallError>>,
    ) -> Self {
        let (chunks, promised) = (Some(chunks), size.unwrap_or_default());
        let source = Source { chunks, received: 0, promised, limit: None, failure: None };
        Self { name: None, content_type: None, size, source: Arc::new(source.into()) }
    }

    /// Holds it to the limit of `argument`, and gives what tells how the reading went.
    pub(crate) fn watch(&self, max_bytes: u64, argument: &str) -> UploadWatch {
        self.source.lock().limit = Some((max_bytes, argument.to_owned()));
        UploadWatch(Arc::clone(&self.source))
    }
}

/// The error is an issue of the argument, so that a form can show it beside the file's input.
pub(crate) fn too_large(max_bytes: u64, argument: &str) -> CallError {
    let message = format!("expected a file of at most {max_bytes} bytes");
    let issue = Issue::new(kind::MAX_LENGTH, message).at(argument).limit(max_bytes);
    CallError::from(issue).with_status(413)
}

impl Source {
    fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Bytes>, CallError>> {
        let Some(chunks) = &mut self.chunks else {
            // A reader that goes on after an error must not find a clean end.
            return Poll::Ready(self.failure.clone().map_or(Ok(None), Err));
        };
        let mut next = ready!(chunks.poll_next_unpin(context)).transpose();
        if let Ok(Some(chunk)) = &next {
            self.received += chunk.len() as u64;
            match &self.limit {
                Some((most, name)) if self.received > *most => next = Err(too_large(*most, name)),
                _ => return Poll::Ready(next),
            }
        } else if next.is_ok() && self.received < self.promised {
            // Some servers take a cancelled HTTP/2 request for one that has ended.
            next = Err(CallError::bad_request("the upload was cut"));
        }
        (self.chunks, self.failure) = (None, next.clone().err());
        Poll::Ready(next)
    }
}

impl futures_util::Stream for Upload {
    type Item = io::Result<Bytes>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = ready!(self.source.lock().poll_chunk(context));
        Poll::Ready(next.map_err(|error| io::Error::other(error.message)).transpose())
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Upload")
            .field("name", &self.name)
            .field("size", &self.size)
            .finish_non_exhaustive()
    }
}

/// The gateway's view of an upload that a method has.
pub(crate) struct UploadWatch(Arc<Mutex<Source>>);

impl UploadWatch {
    /// Fails if the reading did, whatever the method returned.
    pub(crate) async fn finish(self, has_succeeded: bool) -> Result<(), CallError> {
        // A browser takes no success for a request that it could not send whole. So the rest is
        // read, unless the method passed the file on.
        if has_succeeded && Arc::strong_count(&self.0) == 1 {
            while let Ok(Some(_)) = poll_fn(|context| self.0.lock().poll_chunk(context)).await {}
        }
        self.0.lock().failure.clone().map_or(Ok(()), Err)
    }
}
