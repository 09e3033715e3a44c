//! The string formats that no pattern in the contract states. Any other has one, or is serde's to parse.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use crate::contract::pattern::Pattern;
use crate::wire::ipv6;

pub(super) fn check(format: &str) -> Option<fn(&str) -> bool> {
    match format {
        "date" => Some(is_date),
        "date-time" => Some(is_date_time),
        "email" => Some(is_email),
        "uri" => Some(is_uri),
        _ => None,
    }
}

fn whole_text(pattern: &str) -> Pattern {
    Pattern::new(&format!("^(?:{pattern})$")).expect("our own patterns are valid")
}

/// The number in the digits from `start`, of a text that has matched its pattern.
fn number(text: &str, start: usize, digits: usize) -> i32 {
    text[start..start + digits].parse().unwrap_or_default()
}

/// RFC 3339's `full-date`.
fn is_date(text: &str) -> bool {
    static FORM: LazyLock<Pattern> = LazyLock::new(|| whole_text(r"\d{4}-(?:0[1-9]|1[0-2])-\d\d"));
    FORM.is_match(text) && {
        let year = number(text, 0, 4);
        let days = match number(text, 5, 2) {
            2 => 28 + i32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        (1..=days).contains(&number(text, 8, 2))
    }
}

/// RFC 3339's `date-time`.
fn is_date_time(text: &str) -> bool {
    static TIME: LazyLock<Pattern> = LazyLock::new(|| {
        let minute = r"(?:[01]\d|2[0-3]):[0-5]\d";
        whole_text(&format!(r"[Tt]{minute}:(?:[0-5]\d|60)(?:\.\d+)?(?:[Zz]|[+-]{minute})"))
    });
    let Some((date, time)) = text.split_at_checked(10) else { return false };
    if !is_date(date) || !TIME.is_match(time) {
        return false;
    }
    // A leap second comes in the last minute of a day in UTC.
    let minutes = |start: usize| number(time, start, 2) * 60 + number(time, start + 3, 2);
    let offset = match time.rfind(['+', '-']) {
        Some(sign) if time[sign..].starts_with('+') => minutes(sign + 1),
        Some(sign) => -minutes(sign + 1),
        None => 0,
    };
    number(time, 7, 2) < 60 || (minutes(1) - offset + 1) % (24 * 60) == 0
}

/// RFC 5321's `Mailbox`.
fn is_email(text: &str) -> bool {
    static LOCAL: LazyLock<Pattern> = LazyLock::new(|| {
        let atom = r"[\w!#$%&'*+/=?^`{|}~-]+";
        whole_text(&format!(r#"{atom}(?:\.{atom})*|"(?:[ !#-\[\]-~]|\\[ -~])*""#))
    });
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_domain = match domain.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(address) => match address.split_once(':') {
            Some((tag, ip)) => tag.eq_ignore_ascii_case("IPv6") && ip.parse::<Ipv6Addr>().is_ok(),
            None => address.parse::<Ipv4Addr>().is_ok(),
        },
        None => domain.len() <= 253 && domain.split('.').all(is_label),
    };
    is_domain && local.len() <= 64 && LOCAL.is_match(local)
}

fn is_label(label: &str) -> bool {
    // Two hyphens in this place are kept for international names.
    let is_reserved = label.get(2..4) == Some("--") && !label.starts_with("xn");
    (1..=63).contains(&label.len())
        && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && !(label.starts_with('-') || label.ends_with('-') || is_reserved)
}

/// RFC 3986's `URI`.
fn is_uri(text: &str) -> bool {
    static URI: LazyLock<Pattern> = LazyLock::new(|| {
        let any = |more: &str| format!(r"(?:[\w.~!$&'()*+,;={more}-]|%[0-9A-Fa-f]{{2}})");
        let (user, name, segment, path, query) =
            (any(":"), any(""), any(":@"), any(":@/"), any(":@/?"));
        let address = format!(r"\[(?:{}|[Vv][0-9A-Fa-f]+\.[\w.~!$&'()*+,;=:-]+)\]", ipv6());
        let authority = format!(r"//(?:{user}*@)?(?:{address}|{name}*)(?::\d*)?");
        whole_text(&format!(
            r"[A-Za-z][A-Za-z0-9+.-]*:(?:{authority}(?:/{path}*)?|/?(?:{segment}{path}*)?)(?:\?{query}*)?(?:#{query}*)?"
        ))
    });
    URI.is_match(text)
}
