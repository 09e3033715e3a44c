//! What does not project: `write` and `mount` both refuse it, with its path and a way forward.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use typert::{Contract, Gateway, Wire};

use crate::support::Echo;

#[track_caller]
fn refused<T: Wire + DeserializeOwned + Send>(path: &str, way_forward: &str) {
    let folder = tempfile::tempdir().unwrap();
    let written = typert::codegen::write(&Contract::new().service::<Echo<T>>(), folder.path());
    let message = written.unwrap_err().to_string();
    assert!(message.starts_with(&format!("t/echo → {path}: ")), "{message}");
    assert!(message.contains(way_forward), "{message}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    let gateway = Gateway::new();
    assert_eq!(gateway.mount(Arc::new(Echo::<T>::new())).unwrap_err().to_string(), message);
    assert!(gateway.endpoints().is_empty());
}

#[typert::wire]
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    x: u8,
}

#[test]
fn a_key_that_is_not_text() {
    #[typert::wire]
    struct Request {
        tags: BTreeMap<Point, u8>,
    }
    refused::<Request>("value.tags → key", "`Vec` of pairs");
    refused::<BTreeMap<(u8, u8), u8>>("value → key", "`Vec` of pairs");
}

#[test]
fn two_values_that_are_both_null() {
    type Maybe = Option<u8>;
    #[typert::wire]
    struct Wrapped(Maybe);
    #[typert::wire]
    struct Edit {
        due: Option<Maybe>,
    }
    refused::<Edit>("value.due", "`Patch<T>`");
    refused::<Vec<Option<Wrapped>>>("value → item", "`Patch<T>`");
    refused::<Vec<Option<()>>>("value → item", "`Patch<T>`");
}

#[test]
fn untagged_variants_that_overlap() {
    #[typert::wire]
    #[serde(untagged)]
    enum Place {
        Line { x: u8 },
        Plane { x: u8, y: u8 },
    }
    #[typert::wire]
    #[serde(untagged)]
    enum Number {
        Float(f64),
        Whole(u8),
    }
    #[typert::wire]
    #[serde(untagged)]
    enum ArrayForStruct {
        Named(Point),
        Listed(Vec<u8>),
    }
    refused::<Place>("value", "put `Plane` first");
    refused::<Number>("value", "tag the enum");
    refused::<ArrayForStruct>("value", "tag the enum");
}

#[test]
fn what_cannot_be_merged_into_an_object() {
    #[typert::wire]
    struct Flat<T> {
        x: u8,
        #[serde(flatten)]
        rest: T,
    }
    #[typert::wire]
    struct Other {
        y: u8,
    }
    #[typert::wire]
    #[serde(tag = "x")]
    enum Tagged<T> {
        One(T),
    }
    refused::<Flat<Point>>("value", "`x`");
    refused::<Flat<BTreeMap<String, u8>>>("value", "a key of its own");
    refused::<Flat<Option<Other>>>("value", "a key of its own");
    refused::<Tagged<Point>>("value → One", "`x`");
    refused::<Tagged<String>>("value → One", "a key of its own");
}

#[test]
fn integer_keys_that_serde_would_buffer() {
    #[typert::wire]
    #[serde(tag = "kind")]
    enum Scores {
        All { by_id: BTreeMap<u8, u8> },
    }
    refused::<Scores>("value → All", "`AsString<T>` keys");
}

#[test]
fn one_name_for_two_types() {
    mod other {
        #[typert::wire]
        pub(super) struct Point {
            y: bool,
        }
    }
    refused::<(Point, other::Point)>("value.1", "name = ");
}

#[test]
fn limits_that_cannot_hold() {
    #[typert::wire]
    struct Empty {
        #[schemars(range(min = 300))]
        small: u8,
    }
    #[typert::wire]
    struct Misplaced {
        #[schemars(length(min = 1))]
        count: u8,
    }
    #[typert::wire]
    struct Unclosed {
        #[schemars(regex(pattern = "("))]
        text: String,
    }
    refused::<Empty>("value.small", "correct the `range`");
    refused::<Misplaced>("value.count", "the limit `length` needs");
    refused::<Unclosed>("value.text", "regular expression");
}

#[test]
fn a_type_that_is_only_itself() {
    #[typert::wire]
    struct Endless(Box<Endless>);
    refused::<Endless>("value", "name its fields");
}
