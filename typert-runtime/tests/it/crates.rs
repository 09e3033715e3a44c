//! Other crates' types, against what their serde impls write. `tests/typert/features` has
//! the ones that a Cargo feature changes.

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use crate::support::project;

#[test]
fn uuid_url_and_chrono() {
    project::<uuid::Uuid>()
        .keeps(json!("67e55044-10b1-426f-9247-bb680e5fe0c8"))
        .refuses(json!("67e5504410b1426f9247bb680e5fe0c8"), "/value: expected a string");
    project::<url::Url>().keeps(json!("https://example.org/")).fails_on(json!("nowhere"), "/value");
    project::<chrono::DateTime<chrono::Utc>>()
        .turns(json!("2026-01-02T03:04:05+01:00"), json!("2026-01-02T02:04:05Z"))
        .refuses(json!("2026-02-30T00:00:00Z"), "/value");
}

#[test]
fn jiff_of_both_versions() {
    macro_rules! check {
        ($jiff:ident, $zoned:ident) => {
            let instant = $jiff::Timestamp::new(1_800_000_000, 5).unwrap();
            project::<$jiff::Timestamp>()
                .keeps(json!(instant))
                .refuses(json!("2026-01-02T03:04:05"), "/value");
            let zoned = $jiff::$zoned::new(instant, $jiff::tz::offset(-3).to_time_zone());
            project::<$jiff::$zoned>().keeps(json!(zoned)).refuses(json!(instant), "/value");
            project::<$jiff::civil::Date>()
                .keeps(json!($jiff::civil::Date::MAX))
                .refuses(json!("2026-01-02T03:04:05"), "/value");
            project::<$jiff::civil::Time>()
                .keeps(json!($jiff::civil::Time::MAX))
                .refuses(json!("2026-01-02T03:04:05"), "/value");
            project::<$jiff::civil::DateTime>()
                .keeps(json!($jiff::civil::DateTime::MIN))
                .refuses(json!("2026-01-02T03:04:05+01:00"), "/value");
            let span = $jiff::Span::new().years(1).weeks(2).hours(3).milliseconds(4);
            project::<$jiff::Span>().keeps(json!(-span)).keeps(json!($jiff::Span::new()));
            project::<$jiff::SignedDuration>()
                .keeps(json!($jiff::SignedDuration::MIN))
                .refuses(json!("P1D"), "/value");
        };
    }
    check!(jiff, ZonedDateTime);
    check!(jiff_02, Zoned);
}

#[test]
fn indexmap_keeps_its_order() {
    project::<IndexSet<u8>>().keeps(json!([2, 1])).refuses(json!([1, 1]), "/value: expected");
    project::<IndexMap<u8, bool>>()
        .keeps(json!({ "2": true }))
        .refuses(json!({ "256": true }), "/value/256");
    project::<IndexMap<std::net::IpAddr, u8>>()
        .fails_on(json!({ "0::1": 1, "::1": 2 }), "/value/::1");
}

#[test]
fn bytes_are_an_array_of_numbers() {
    project::<bytes::Bytes>()
        .keeps(json!(bytes::Bytes::from_static(&[0, 255])))
        .refuses(json!("ab"), "/value: expected an array")
        .declares("value: number[]");
    project::<bytes::BytesMut>().keeps(json!([1])).refuses(json!([256]), "/value/0");
}

#[test]
fn the_serde_modules_of_these_crates_are_known() {
    #[typert::wire]
    struct Times {
        #[serde(with = "time::serde::timestamp")]
        time: time::OffsetDateTime,
        #[serde(with = "chrono::serde::ts_milliseconds_option", default)]
        chrono: Option<chrono::DateTime<chrono::Utc>>,
        #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
        jiff: jiff::Timestamp,
    }
    project::<Times>()
        .keeps(json!({ "time": -1, "chrono": 1500, "jiff": 1 }))
        .turns(json!({ "time": 1, "jiff": 1 }), json!({ "time": 1, "chrono": null, "jiff": 1 }))
        .refuses(json!({ "time": "1", "jiff": 1 }), "/value/time: expected an integer");
}
