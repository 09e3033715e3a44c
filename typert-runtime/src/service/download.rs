//! A file that a method sends.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use http::HeaderValue;
use tokio::io::{AsyncBufRead, AsyncRead};
use tokio_util::io::{ReaderStream, StreamReader};

use super::CallError;
use super::returns::{IntoReply, Output, Returned};
use crate::contract::model::{ResultKind, Returns};
use crate::wire::{Reading, Wire};

/// tokio reads a file on another thread, so each chunk costs a round trip there.
const CHUNK_BYTES: usize = 64 << 10;
/// File systems allow no longer name, and proxies bound a reply's headers.
const MAX_NAME_CHARACTERS: usize = 255;

/// A result that is a file. The TypeScript client gets a fetch `Response`, and the Rust client this type.
///
/// ```
/// # struct Reports;
/// use typert::Download;
///
/// #[typert::service("reports")]
/// impl Reports {
///     #[remote(query)]
///     async fn latest(&self) -> std::io::Result<Download> {
///         let file = tokio::fs::File::open("latest.pdf").await?;
///         let size = file.metadata().await?.len();
///         Ok(Download::from_reader(file).size(size).name("report.pdf"))
///     }
/// }
/// ```
///
/// It is read only as fast as its client takes it. If reading fails, the client gets an error and
/// never a short file.
#[must_use = "a download does nothing until it is read"]
pub struct Download {
    pub(crate) name: Option<String>,
    pub(crate) content_type: String,
    pub(crate) size: Option<u64>,
    /// `None` once it has ended or failed.
    chunks: Option<BoxStream<'static, io::Result<Bytes>>>,
    sent: u64,
    /// The chunk that completes `size`. It waits for the source to end, since a client that has
    /// all the bytes it was promised would take a longer file for whole.
    last: Option<Bytes>,
}

impl Download {
    /// Sends what `reader` gives.
    pub fn from_reader(reader: impl AsyncRead + Send + 'static) -> Self {
        Self::from_stream(ReaderStream::with_capacity(reader, CHUNK_BYTES))
    }

    /// Sends each of `chunks`, up to the first error.
    pub fn from_stream<B: Into<Bytes>>(
        chunks: impl futures_util::Stream<Item = io::Result<B>> + Send + 'static,
    ) -> Self {
        let chunks = Some(chunks.map(|chunk| chunk.map(Into::into)).boxed());
        let content_type = "application/octet-stream".to_owned();
        Self { name: None, content_type, size: None, chunks, sent: 0, last: None }
    }

    /// Sends bytes that are in memory.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        let size = bytes.len() as u64;
        Self::from_stream(stream::iter([Ok(bytes)])).size(size)
    }

    /// The name to save it under. Any text will do: slashes and control characters become `_`.
    pub fn name(self, name: impl AsRef<str>) -> Self {
        let safe = |it: char| if it.is_control() || "/\\".contains(it) { '_' } else { it };
        let name = name.as_ref().chars().take(MAX_NAME_CHARACTERS).map(safe).collect();
        Self { name: Some(name), ..self }
    }

    /// Its media type, in place of `application/octet-stream`.
    pub fn content_type(self, content_type: impl Into<String>) -> Self {
        Self { content_type: content_type.into(), ..self }
    }

    /// Its size in bytes, so that a client can show its progress. A source of another size is an error.
    pub fn size(self, size: u64) -> Self {
        Self { size: Some(size), ..self }
    }

    /// The name that it was given.
    pub fn file_name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The media type that it was given.
    pub fn file_type(&self) -> &str {
        &self.content_type
    }

    /// The size that it was given.
    pub fn file_size(&self) -> Option<u64> {
        self.size
    }

    /// The file as a reader, for `tokio::io::copy_buf` and its like.
    pub fn into_reader(self) -> impl AsyncBufRead + Send + Unpin {
        StreamReader::new(self)
    }

    /// The whole file in memory.
    ///
    /// # Errors
    /// If its source fails, or has another size than it stated.
    pub async fn bytes(self) -> io::Result<Vec<u8>> {
        concat(self).await
    }

    /// The same file, with its chunks passed through `wrap`. That sees a wrong size as an error too.
    pub(crate) fn wrap(
        mut self,
        wrap: impl FnOnce(Self) -> BoxStream<'static, io::Result<Bytes>>,
    ) -> Self {
        let (name, content_type, size) = (self.name.take(), self.content_type.clone(), self.size);
        Self { name, content_type, size, chunks: Some(wrap(self)), sent: 0, last: None }
    }

    fn wrong_size(&self, than: &str) -> io::Error {
        let size = self.size.unwrap_or_default();
        io::Error::other(format!("the file is {than} than its stated {size} bytes"))
    }
}

/// All of a file's chunks, up to the first error.
pub(super) async fn concat(
    mut chunks: impl futures_util::Stream<Item = io::Result<Bytes>> + Unpin,
) -> io::Result<Vec<u8>> {
    let mut all = Vec::new();
    while let Some(chunk) = chunks.next().await {
        all.extend_from_slice(&chunk?);
    }
    Ok(all)
}

impl futures_util::Stream for Download {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let ending = loop {
            let Some(chunks) = &mut self.chunks else { return Poll::Ready(None) };
            match ready!(chunks.poll_next_unpin(context)) {
                Some(Ok(chunk)) if chunk.is_empty() => {}
                Some(Ok(chunk)) => {
                    self.sent += chunk.len() as u64;
                    match self.size {
                        Some(size) if self.sent > size => {
                            break Some(Err(self.wrong_size("longer")));
                        }
                        Some(size) if self.sent == size => self.last = Some(chunk),
                        _ => return Poll::Ready(Some(Ok(chunk))),
                    }
                }
                Some(Err(error)) => break Some(Err(error)),
                None if self.size.is_some_and(|size| self.sent < size) => {
                    break Some(Err(self.wrong_size("shorter")));
                }
                None => break self.last.take().map(Ok),
            }
        };
        self.chunks = None;
        Poll::Ready(ending)
    }
}

impl fmt::Debug for Download {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Download")
            .field("name", &self.name)
            .field("size", &self.size)
            .finish_non_exhaustive()
    }
}

#[diagnostic::do_not_recommend]
impl IntoReply for Download {
    fn returns() -> Returns {
        Returns { kind: ResultKind::Download, wire: Reading::of::<<() as Wire>::Twin>() }
    }

    fn into_reply(self) -> Returned {
        if HeaderValue::try_from(&self.content_type).is_err() {
            return Err(CallError::result_invalid("its content type has an invalid character"));
        }
        Ok(Output::Download(Box::new(self)))
    }
}
