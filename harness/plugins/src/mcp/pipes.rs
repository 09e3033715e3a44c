//! A server's stdin and stdout. They are real pipes: asyncio takes a socket that can be read for
//! one that has closed, and `/dev/stdin` cannot be opened on a socket.

use std::io::{self, PipeReader, PipeWriter};

use bytes::Bytes;
use futures_util::stream;
use harness_kernel::parse_stored;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH as MAX_LINE_BYTES;
use serde_json::{Map, Value};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

/// The harness's ends.
pub(super) struct Pipes {
    pub(super) server_name: String,
    pub(super) input: PipeWriter,
    pub(super) output: PipeReader,
    /// Fires when the output ends.
    pub(super) lost: CancellationToken,
}

impl Pipes {
    /// A copy of both ends, since a handshake that fails closes those that it was given.
    pub(super) fn transport(&self) -> io::Result<(impl AsyncRead + Send + Unpin + use<>, Sender)> {
        let messages = Messages {
            server_name: self.server_name.clone(),
            output: BufReader::new(Receiver::from_owned_fd(self.output.try_clone()?.into())?),
            is_in_long_line: false,
            lost: self.lost.clone(),
        };
        let messages = stream::unfold(messages, |mut messages| async {
            Some((Ok::<Bytes, io::Error>(messages.next().await?.into()), messages))
        });
        let input = Sender::from_owned_fd(self.input.try_clone()?.into())?;
        Ok((StreamReader::new(Box::pin(messages)), input))
    }
}

/// Picks the messages out of a server's output, and mends their text. The library would answer a
/// log line in JSON with an error, and drop an answer that holds half a character.
struct Messages {
    server_name: String,
    output: BufReader<Receiver>,
    is_in_long_line: bool,
    lost: CancellationToken,
}

impl Messages {
    async fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            let mut line = Vec::new();
            let mut limited = (&mut self.output).take(MAX_LINE_BYTES as u64);
            if let Ok(0) | Err(_) = limited.read_until(b'\n', &mut line).await {
                self.lost.cancel();
                return None;
            }
            let is_long = line.len() == MAX_LINE_BYTES && !line.ends_with(b"\n");
            if is_long || self.is_in_long_line {
                // The library finds the id in such a line, and fails that call alone.
                self.is_in_long_line = is_long;
                return Some(line);
            }
            if let Some(message) = self.message_in(&String::from_utf8_lossy(&line)) {
                return Some(format!("{message}\n").into_bytes());
            }
        }
    }

    fn message_in(&self, line: &str) -> Option<Value> {
        // A log line without its line break may stand before the message.
        let starts = [line.find('{'), line.find(r#"{"jsonrpc""#)].into_iter().flatten();
        let mut fault = None;
        for start in starts {
            match parse_stored::<Map<String, Value>>(&line[start..]) {
                Ok(fields) => return fields.contains_key("jsonrpc").then(|| fields.into()),
                Err(error) => fault = Some(error),
            }
        }
        if let Some(fault) = fault.filter(|_| line.starts_with('{') && line.contains("\"jsonrpc\""))
        {
            tracing::warn!("the MCP server {} sent broken JSON: {fault}", self.server_name);
        }
        None
    }
}
