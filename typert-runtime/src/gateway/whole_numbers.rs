//! To JSON Schema and to JavaScript `1.0` is an integer, but not to serde.

use std::borrow::Cow;

use crate::contract::shape::MAX_SAFE_INTEGER;

/// `json`, which is valid, with each safe whole number written as an integer.
pub(super) fn as_integers(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let (mut rewritten, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if byte == b'"' {
            while let Some(&inner) = bytes.get(at) {
                at += if inner == b'\\' { 2 } else { 1 };
                if inner == b'"' {
                    break;
                }
            }
        } else if byte == b'-' || byte.is_ascii_digit() {
            let is_numeric =
                |it: &&u8| matches!(it, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
            at += bytes[at..].iter().take_while(is_numeric).count();
            if let Some(integer) = respelled(&json[start..at]) {
                rewritten.extend([&json[copied..start], &integer.to_string()]);
                copied = at;
            }
        }
    }
    if copied == 0 { json.into() } else { (rewritten + &json[copied..]).into() }
}

/// The integer that serde would take for a float.
fn respelled(number: &str) -> Option<i64> {
    if number != "-0" && !number.contains(['.', 'e', 'E']) {
        return None;
    }
    let is_whole = |it: &f64| it.fract() == 0.0 && it.abs() <= MAX_SAFE_INTEGER as f64;
    number.parse().ok().filter(is_whole).map(|whole| whole as i64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_whole_numbers_change() {
        assert_eq!(
            super::as_integers(r#"{"1.0\"2.0\\":[1.0,-0,2E+1,true,1.5,1e300,-7,"é3.0",-4.00]}"#),
            r#"{"1.0\"2.0\\":[1,0,20,true,1.5,1e300,-7,"é3.0",-4]}"#
        );
    }
}
