//! The byte order mark that some editors and shells put before UTF-8 text.

use std::ops::{Index, RangeFrom};

/// A `str` or its bytes, without a byte order mark at the start.
pub fn strip_bom<T>(text: &T) -> &T
where
    T: AsRef<[u8]> + Index<RangeFrom<usize>, Output = T> + ?Sized,
{
    const BOM: &[u8] = "\u{feff}".as_bytes();
    if text.as_ref().starts_with(BOM) { &text[BOM.len()..] } else { text }
}
