//! Regular expressions for exactly the numerals of a range, for decimals and for addresses.

pub(super) const IPV4: &str = r"(?:(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])\.){3}(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";

/// The grammar of RFC 3986, section 3.2.2.
pub(super) fn ipv6() -> String {
    let group = "[0-9a-fA-F]{1,4}";
    let up_to = |count: u8| format!("(?:(?:{group}:){{0,{}}}{group})?", count - 1);
    let before_last_two =
        (1..=5).map(|count| format!("{}::(?:{group}:){{{}}}", up_to(count), 5 - count));
    format!(
        "(?:(?:{group}:){{6}}|::(?:{group}:){{5}}|{})(?:{group}:{group}|{IPV4})|{}::{group}|{}::",
        before_last_two.collect::<Vec<_>>().join("|"),
        up_to(6),
        up_to(7),
    )
}

pub(super) fn socket_address() -> String {
    let [port, scope] = [u16::MAX.into(), u32::MAX.into()].map(|max| naturals(0, max).join("|"));
    format!(r"(?:{IPV4}|\[(?:{})(?:%(?:{scope}))?\]):(?:{port})", ipv6())
}

/// Just the numbers that rust_decimal holds exactly, as it would round any other in silence: those
/// whose digits, without the point, fit 96 bits.
pub(super) fn decimal() -> String {
    let max = (u128::MAX >> 32).to_string();
    let mut as_long = String::new();
    for (after, digit) in max.bytes().rev().map(|byte| byte - b'0').enumerate() {
        as_long = match (after, digit) {
            (0, _) => format!("[0-{digit}]"),
            (_, 0) => format!(r"0\.?{as_long}"),
            _ => format!(r"(?:[0-{}](?:\.?[0-9]){{{after}}}|{digit}\.?{as_long})", digit - 1),
        };
    }
    let shorter = format!(r"[0-9](?:\.?[0-9]){{0,{}}}", max.len() - 2);
    format!(r"^(?=-?[0-9]+(?:\.[0-9]+)?$)-?(?:{shorter}|{as_long})$")
}

/// Matches the shortest decimal form of each integer in `min..=max`, and nothing else.
pub(crate) fn integer_pattern(min: i128, max: u128) -> String {
    let mut choices = naturals(min.max(0).unsigned_abs(), max);
    if min < 0 {
        choices.push(format!("-(?:{})", naturals(1, min.unsigned_abs()).join("|")));
    }
    format!("^(?:{})$", choices.join("|"))
}

/// Covers the range with blocks of the form `prefix[a-b][0-9]{n}`.
fn naturals(mut low: u128, high: u128) -> Vec<String> {
    let mut blocks = Vec::new();
    while low <= high {
        let fits = |size: u128| low != 0 && low.is_multiple_of(size) && size - 1 <= high - low;
        let free = (1..=38).take_while(|&digits| fits(10_u128.pow(digits))).last().unwrap_or(0);
        let size = 10_u128.pow(free);
        let (prefix, first) = (low / size / 10, low / size % 10);
        let last = 9.min(first + ((high - low - (size - 1)) / size).min(9));
        let prefix = if prefix == 0 { String::new() } else { prefix.to_string() };
        let rest = if free == 0 { String::new() } else { format!("[0-9]{{{free}}}") };
        blocks.push(format!("{prefix}[{first}-{last}]{rest}"));
        match low.checked_add((last - first + 1) * size) {
            Some(next) => low = next,
            None => break,
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::integer_pattern;

    fn matcher(min: i128, max: u128) -> impl Fn(&str) -> bool {
        let validator = jsonschema::validator_for(&json!({ "pattern": integer_pattern(min, max) }));
        let validator = validator.unwrap();
        move |text| validator.is_valid(&json!(text))
    }

    #[test]
    fn matches_its_range_alone() {
        for (min, max) in [(0, 255), (-128, 127), (1, 1000), (17, 1234), (0, 0), (99, 101)] {
            let matches = matcher(min, max);
            for number in -300..1500_i128 {
                let inside = number >= min && number <= max.cast_signed();
                assert_eq!(matches(&number.to_string()), inside, "{number} in {min}..={max}");
            }
            assert!(!["", "00", "01", "-0", "+1", "1.0"].iter().any(|text| matches(text)));
        }
    }

    #[test]
    fn reaches_the_widest_types() {
        let matches = matcher(i128::MIN, u128::MAX);
        assert!(matches(&u128::MAX.to_string()) && matches(&i128::MIN.to_string()));
        assert!(!matches("340282366920938463463374607431768211456"));
        assert!(!matches("-170141183460469231731687303715884105729"));
    }
}
