//! From text to tokens. serde_json decodes escapes, and words the syntax errors.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer as _;
use serde::de::{Error as _, IgnoredAny, Visitor};

use super::document::{Document, Flaw, Kind, Token};

/// A number that is no longer than this, and has no exponent, is within the range of `f64`.
const SURELY_FINITE_DIGITS: usize = 308;

impl<'a> Document<'a> {
    /// Fails only on text that is not JSON. What nests deeper than `max_depth` is one flawed token.
    pub(crate) fn parse(
        text: impl Into<Cow<'a, str>>,
        max_depth: usize,
    ) -> serde_json::Result<Self> {
        let text = text.into();
        if u32::try_from(text.len()).is_err() {
            return Err(serde_json::Error::custom("the text is larger than 4 GiB"));
        }
        let tokens = Vec::with_capacity((text.len() / 5).clamp(16, 1 << 16));
        let (decoded, decoded_ranges) = Default::default();
        let document = Document { text: "".into(), tokens, decoded, decoded_ranges };
        let mut parser = Parser { text: &text, at: 0, document };
        if parser.value(max_depth).is_none() || parser.peek().is_some() {
            serde_json::from_str::<IgnoredAny>(&text)?;
            return Err(serde_json::Error::custom(format_args!("error at byte {}", parser.at)));
        }
        let Document { tokens, decoded, decoded_ranges, .. } = parser.document;
        Ok(Self { text, tokens, decoded, decoded_ranges })
    }
}

/// Each method gives `None` on a syntax error.
struct Parser<'a> {
    text: &'a str,
    at: usize,
    document: Document<'static>,
}

impl Parser<'_> {
    fn value(&mut self, depth_left: usize) -> Option<()> {
        match self.peek()? {
            b'"' => self.string(false),
            b'-' | b'0'..=b'9' => self.number(),
            b'[' | b'{' if depth_left == 0 => self.skip_too_deep(),
            b'[' => self.container(Kind::Array, b']', depth_left - 1),
            b'{' => self.container(Kind::Object, b'}', depth_left - 1),
            b't' => self.word("true", Kind::True),
            b'f' => self.word("false", Kind::False),
            _ => self.word("null", Kind::Null),
        }
    }

    fn container(&mut self, kind: Kind, close: u8, depth_left: usize) -> Option<()> {
        let (index, mut count) = (self.document.tokens.len(), 0_u16);
        self.push(kind, self.at, 0, false);
        self.at += 1;
        while !self.eat(close) {
            if count > 0 && !self.eat(b',') {
                return None;
            }
            if kind == Kind::Object {
                (self.peek()? == b'"').then(|| self.string(true))??;
                self.eat(b':').then_some(())?;
            }
            self.value(depth_left)?;
            count = count.saturating_add(1);
        }
        let size = (self.document.tokens.len() - index - 1) as u32;
        let token = &mut self.document.tokens[index];
        (token.size, token.count) = (size, count);
        Some(())
    }

    #[inline]
    fn string(&mut self, is_key: bool) -> Option<()> {
        let start = self.at;
        self.at += 1 + plain_length(&self.text.as_bytes()[start + 1..]);
        if self.byte()? != b'"' {
            return self.escaped_string(start, is_key);
        }
        self.at += 1;
        self.push(Kind::String, start, self.at - start, is_key);
        Some(())
    }

    fn escaped_string(&mut self, start: usize, is_key: bool) -> Option<()> {
        while self.byte()? == b'\\' {
            self.at += 2;
            self.at += plain_length(self.text.as_bytes().get(self.at..)?);
        }
        self.at += 1;
        let text = self.text.get(start..self.at)?;
        let Document { decoded, decoded_ranges, .. } = &mut self.document;
        let (from, index) = (decoded.len() as u32, decoded_ranges.len());
        if serde_json::Deserializer::from_str(text).deserialize_str(Append(decoded)).is_ok() {
            decoded_ranges.push(from..decoded.len() as u32);
            self.push(Kind::EscapedString, start, index, is_key);
        } else {
            // Skipping a string checks all but its surrogates.
            serde_json::from_str::<IgnoredAny>(text).ok()?;
            self.push(Kind::Flawed(Flaw::LoneSurrogate), start, text.len(), is_key);
        }
        Some(())
    }

    fn number(&mut self) -> Option<()> {
        let (start, mut kind) = (self.at, Kind::Integer);
        let is_negative = self.eat_any(b"-");
        if !self.eat_any(b"0") {
            self.digits()?;
        } else if is_negative {
            kind = Kind::Float;
        }
        if self.eat_any(b".") {
            kind = Kind::Float;
            self.digits()?;
        }
        let has_exponent = self.eat_any(b"eE");
        if has_exponent {
            kind = Kind::Float;
            self.eat_any(b"+-");
            self.digits()?;
        }
        if (has_exponent || self.at - start > SURELY_FINITE_DIGITS)
            && !self.text[start..self.at].parse().is_ok_and(f64::is_finite)
        {
            kind = Kind::Flawed(Flaw::Overflow);
        }
        self.push(kind, start, self.at - start, false);
        Some(())
    }

    #[inline]
    fn digits(&mut self) -> Option<()> {
        let start = self.at;
        while self.byte().is_some_and(|byte| byte.is_ascii_digit()) {
            self.at += 1;
        }
        (self.at > start).then_some(())
    }

    #[inline]
    fn word(&mut self, word: &str, kind: Kind) -> Option<()> {
        self.text.as_bytes()[self.at..].starts_with(word.as_bytes()).then_some(())?;
        self.push(kind, self.at, word.len(), false);
        self.at += word.len();
        Some(())
    }

    /// serde_json skips any depth without recursion.
    #[cold]
    fn skip_too_deep(&mut self) -> Option<()> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let IgnoredAny = values.next()?.ok()?;
        self.push(Kind::Flawed(Flaw::TooDeep), self.at, values.byte_offset(), false);
        self.at += values.byte_offset();
        Some(())
    }

    #[inline]
    fn push(&mut self, kind: Kind, start: usize, size: usize, is_key: bool) {
        let (start, size) = (start as u32, size as u32);
        self.document.tokens.push(Token { start, size, count: 0, kind, is_key });
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Skips whitespace, and gives the byte after it.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte()? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Skips whitespace, and then `byte` if it is there.
    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == Some(byte);
        self.at += usize::from(is_there);
        is_there
    }

    /// Skips the very next byte if it is one of `bytes`.
    #[inline]
    fn eat_any<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        let is_there =
            self.byte().is_some_and(|next| bytes.iter().fold(false, |any, it| any | (*it == next)));
        self.at += usize::from(is_there);
        is_there
    }
}

/// The number of bytes before the first quote, backslash or control character. It tests eight at a
/// time: subtracting from each byte sets its top bit where the byte was smaller.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 255;
    let (words, rest) = bytes.as_chunks::<8>();
    for (position, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let below = |word: u64, byte: u8| word.wrapping_sub(EACH * u64::from(byte)) & !word;
        let equal = |byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
        let found = (equal(b'"') | equal(b'\\') | below(word, b' ')) & (EACH << 7);
        if found != 0 {
            return position * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    let plain = rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' '));
    words.len() * 8 + plain.count()
}

struct Append<'a>(&'a mut String);

impl Visitor<'_> for Append<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.0.push_str(text);
        Ok(())
    }
}
