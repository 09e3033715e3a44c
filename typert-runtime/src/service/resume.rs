//! Cursors, which let a stream go on after a lost connection.

use std::fmt::Write as _;

use futures_util::StreamExt;
use serde::Serialize;

use super::{CallError, Stream};

/// A cursor comes back in a header, and proxies bound those.
pub(crate) const MAX_CURSOR_BYTES: usize = 4096;

/// A cursor as it travels, or why it cannot.
pub(super) type Cursor = Result<Option<String>, CallError>;

/// Where a client is in a stream. A method that takes it gives each item a cursor of the type `C`,
/// and is called again with the last one that arrived whenever the connection is lost.
///
/// ```
/// # use typert::{Resume, Stream};
/// # struct Numbers;
/// #[typert::service("numbers")]
/// impl Numbers {
///     #[remote]
///     fn squares(&self, resume: Resume<u16>) -> Stream<u32> {
///         let first = resume.cursor().map_or(0, |last| last.saturating_add(1));
///         let squares = (first..1000).map(|number| (number, u32::from(number).pow(2)));
///         resume.stream(futures_util::stream::iter(squares))
///     }
/// }
/// ```
///
/// `C` is any type that serde can write and read. A client can send any value of it, so treat it as
/// an argument. The default is a client that has seen nothing.
#[derive(Clone, Debug)]
pub struct Resume<C>(Option<C>);

impl<C> Default for Resume<C> {
    fn default() -> Self {
        Self(None)
    }
}

impl<C> Resume<C> {
    /// A client that has seen everything up to `cursor`.
    pub fn after(cursor: C) -> Self {
        Self(Some(cursor))
    }

    /// The last cursor that the client saw. The stream goes on with the item after it.
    pub fn cursor(&self) -> Option<&C> {
        self.0.as_ref()
    }

    /// Gives the client a cursor as the stream opens. A stream that starts from "now" needs one, or
    /// a cut before its first item would lose what happens until the client is back.
    #[must_use]
    pub fn starting_at(self, cursor: C) -> Self {
        Self::after(cursor)
    }
}

impl<C: Serialize + 'static> Resume<C> {
    /// Sends each of `items` with its cursor.
    pub fn stream<T: 'static, E: 'static>(
        self,
        items: impl futures_util::Stream<Item = (C, T)> + Send + 'static,
    ) -> Stream<T, E> {
        self.try_stream(items.map(Ok))
    }

    /// Sends each of `items` with its cursor, up to the first error, which ends the stream.
    pub fn try_stream<T: 'static, E: 'static>(
        self,
        items: impl futures_util::Stream<Item = Result<(C, T), E>> + Send + 'static,
    ) -> Stream<T, E> {
        let items = items.map(|next| next.map(|(cursor, item)| (item, write(&cursor))));
        Stream { items: items.boxed(), start: Some(self.0.as_ref().map_or(Ok(None), write)) }
    }
}

/// JSON in printable ASCII, which fits a header and a line of an event.
fn write(cursor: &impl Serialize) -> Cursor {
    let mut text = serde_json::to_string(cursor).map_err(CallError::internal)?;
    let is_printable = |letter: char| matches!(letter, ' '..='~');
    if !text.chars().all(is_printable) {
        for unit in std::mem::take(&mut text).encode_utf16() {
            match char::from_u32(unit.into()) {
                Some(letter) if is_printable(letter) => text.push(letter),
                // Only the spacing of a `RawValue` can hold these.
                Some('\t' | '\n' | '\r') => {}
                _ => write!(text, "\\u{unit:04x}").map_err(CallError::internal)?,
            }
        }
    }
    if text.len() > MAX_CURSOR_BYTES {
        let reason = format_args!("a cursor is longer than {MAX_CURSOR_BYTES} bytes");
        return Err(CallError::result_invalid(reason));
    }
    Ok(Some(text))
}
