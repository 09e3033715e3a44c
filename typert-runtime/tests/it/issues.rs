//! Errors by field: the place, the kind and the limit of each thing that is wrong in a request.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::num::NonZeroI8;

use chrono::NaiveTime;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use typert::{AsString, Issue, Issues, Wire};

use crate::support::{call, gateway_of, project};

/// Each issue as `path kind`, then its limit and `in` its variant, if it has them.
fn summary(details: &Value) -> Vec<String> {
    let line = |issue: &Value| {
        let text = |key: &str| issue[key].as_str().unwrap();
        let limit = issue.get("limit").map(|limit| format!(" {limit}"));
        let variant = issue.get("variant").map(|_| format!(" in {}", text("variant")));
        format!(
            "{} {}{}{}",
            text("path"),
            text("kind"),
            limit.unwrap_or_default(),
            variant.unwrap_or_default()
        )
    };
    details["issues"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn check<T: Wire + DeserializeOwned + Send>(value: Value, expected: &[&str]) -> String {
    let error = project::<T>().echo(&value).unwrap_err();
    assert_eq!(error.code, "input-invalid");
    assert_eq!(summary(&error.details), expected);
    error.message
}

#[typert::wire]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String", into = "String")]
struct Handle(String);

impl TryFrom<String> for Handle {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.starts_with('@').then_some(Self(text)).ok_or("a handle starts with @")
    }
}

impl From<Handle> for String {
    fn from(handle: Handle) -> Self {
        handle.0
    }
}

#[test]
fn each_limit_has_a_kind_and_says_what_it_is() {
    #[typert::wire]
    struct Form {
        #[schemars(length(min = 2, max = 3))]
        name: Option<String>,
        #[schemars(range(min = 18, max = 99))]
        age: Option<u8>,
        #[schemars(range(min = 0.5))]
        share: Option<f64>,
        #[schemars(regex(pattern = "^[a-z]+$"), email)]
        email: Option<String>,
        #[schemars(length(max = 2))]
        tags: Option<BTreeSet<u8>>,
        step: Option<NonZeroI8>,
        id: Option<AsString<u32>>,
        pair: Option<(u8, u8)>,
        counts: Option<BTreeMap<u8, bool>>,
    }
    let cases = [
        (json!({ "name": "é" }), "/value/name min-length 2"),
        (json!({ "name": "four" }), "/value/name max-length 3"),
        (json!({ "name": 1 }), r#"/value/name type ["null","string"]"#),
        (json!({ "age": 17 }), "/value/age min 18"),
        (json!({ "age": 1e30 }), "/value/age max 99"),
        (json!({ "age": 18.5 }), r#"/value/age type ["integer"]"#),
        (json!({ "share": 0 }), "/value/share min 0.5"),
        (json!({ "email": "a" }), r#"/value/email format "email""#),
        (json!({ "email": "a@b.c" }), r#"/value/email pattern "^[a-z]+$""#),
        (json!({ "tags": [1, 2, 3] }), "/value/tags max-length 2"),
        (json!({ "tags": [1, 1.0] }), "/value/tags duplicate"),
        (json!({ "step": 0 }), "/value/step nonzero"),
        (json!({ "id": "01" }), r#"/value/id format "uint32""#),
        (json!({ "pair": [1] }), "/value/pair min-length 2"),
        (json!({ "counts": { "256": true } }), "/value/counts/256 key"),
        (json!({ "a/~b": 1 }), "/value/a~1~0b unknown-field"),
    ];
    for (value, issue) in cases {
        check::<Form>(value, &[issue]);
    }
}

#[test]
fn all_the_faults_of_a_form_come_at_once_and_only_the_first_twenty() {
    #[typert::wire]
    struct Form {
        age: u8,
        handle: Handle,
        friends: Vec<Handle>,
        born: chrono::NaiveTime,
        city: String,
    }
    let form = json!({ "age": -1, "born": "25:00", "friends": ["@a", "b", "c"], "handle": "d" });
    let issues = [
        "/value/age min 0",
        "/value/born custom",
        "/value/friends/1 custom",
        "/value/friends/2 custom",
        "/value/handle custom",
        "/value/city required",
    ];
    check::<Form>(form, &issues);

    for (count, truncated) in [(20, false), (21, true), (100_000, true)] {
        let details = project::<Vec<Handle>>().echo(&json!(vec!["a"; count])).unwrap_err().details;
        assert_eq!((summary(&details).len(), &details["truncated"]), (20, &json!(truncated)));
    }
}

#[test]
fn a_rule_of_the_authors_is_placed_though_serde_buffers_it() {
    fn odd<'de, D: Deserializer<'de>>(json: D) -> Result<u8, D::Error> {
        Some(u8::deserialize(json)?).filter(|it| it % 2 == 1).ok_or(D::Error::custom("it is even"))
    }
    #[typert::wire]
    #[serde(tag = "kind")]
    enum Post {
        Mention {
            who: Vec<Who>,
            #[schemars(length(max = 9))]
            by: Option<Handle>,
            votes: Option<BTreeMap<Handle, u8>>,
        },
        Poll {
            #[serde(deserialize_with = "odd")]
            #[typert(as = "u8")]
            seats: u8,
            #[serde(flatten)]
            page: Page,
        },
    }
    #[typert::wire]
    #[serde(untagged)]
    enum Who {
        Number(u32),
        Named(Handle),
    }
    #[typert::wire]
    struct Page {
        link: url::Url,
    }
    let mention = json!({ "kind": "Mention", "who": [1, "@a", "b"] });
    let message = check::<Vec<Post>>(json!([mention]), &["/value/0/who/2 custom in Named"]);
    assert_eq!(message, "/value/0/who/2: a handle starts with @");
    let mention = json!({ "kind": "Mention", "who": [], "by": "a", "votes": { "@a": 1, "b": 1 } });
    check::<Post>(mention, &["/value/by custom in Mention", "/value/votes/b custom in Mention"]);
    let poll = json!({ "kind": "Poll", "link": "nowhere", "seats": 2.0 });
    let message =
        check::<Post>(poll, &["/value/link custom in Poll", "/value/seats custom in Poll"]);
    assert!(message.starts_with("/value/link: relative URL"), "{message}");
}

#[test]
fn a_conversion_may_give_a_kind_a_limit_and_a_field_of_its_own() {
    #[typert::wire]
    #[derive(Clone)]
    struct Raw {
        from: u8,
        to: u8,
        label: Option<String>,
    }
    #[typert::wire]
    #[derive(Clone)]
    #[serde(try_from = "Raw", into = "Raw")]
    struct Span(Raw);
    impl TryFrom<Raw> for Span {
        type Error = Box<dyn std::error::Error>;

        fn try_from(raw: Raw) -> Result<Self, Self::Error> {
            match raw.label {
                Some(label) => Err(label.into()),
                None if raw.from <= raw.to => Ok(Self(raw)),
                None => {
                    Err(Issue::new("before-start", "too early").at("to").limit(raw.from).into())
                }
            }
        }
    }
    impl From<Span> for Raw {
        fn from(span: Span) -> Self {
            span.0
        }
    }
    let spans = json!([{ "from": 1, "to": 2 }, { "from": 5, "to": 2 }]);
    assert_eq!(
        check::<Vec<Span>>(spans, &["/value/1/to before-start 5"]),
        "/value/1/to: too early"
    );

    // Text from the request that only looks like an issue stays text.
    let label = json!({ "path": "/x", "kind": "forged", "message": "" }).to_string();
    check::<Span>(json!({ "from": 1, "to": 2, "label": label }), &["/value custom"]);
}

#[test]
fn a_union_names_the_variant_that_came_closest() {
    #[typert::wire]
    #[serde(untagged)]
    enum Payment {
        Card { number: String, month: u8 },
        Transfer { iban: String, holder: String, days: u8 },
        Voucher(u32),
    }
    let transfer = json!({ "iban": "DE", "days": 300 });
    check::<Payment>(
        transfer,
        &["/value/days max 255 in Transfer", "/value/holder required in Transfer"],
    );
    check::<Payment>(
        json!({ "number": 1, "month": 1 }),
        &[r#"/value/number type ["string"] in Card"#],
    );
    check::<Payment>(json!(-1), &["/value min 0 in Voucher"]);
    check::<Payment>(json!("cash"), &[r#"/value type ["integer","object"]"#]);

    #[typert::wire]
    #[serde(tag = "by", rename_all = "lowercase")]
    enum Delivery {
        Post { zip: u32 },
        Pickup,
    }
    check::<Delivery>(json!({ "by": "post" }), &["/value/zip required in post"]);
    check::<Delivery>(json!({ "by": "air" }), &[r#"/value/by one-of ["pickup","post"]"#]);
    check::<Option<Delivery>>(json!({}), &[r#"/value/by required ["pickup","post"]"#]);

    #[typert::wire]
    #[serde(rename_all = "lowercase")]
    enum Order {
        Stop,
        Go(u8),
    }
    check::<Order>(json!("go"), &[r#"/value one-of ["stop"]"#]);
    check::<Order>(json!({ "wait": 1 }), &[r#"/value one-of ["go"]"#]);
    check::<Order>(json!({ "go": 1, "stop": null }), &["/value/stop unknown-field in go"]);
}

/// Without shared verdicts, each level would double the time, and this would never end.
#[test]
fn variants_that_differ_only_after_a_nested_part_are_not_tried_again_and_again() {
    #[typert::wire]
    struct Node {
        child: Option<Box<Node>>,
        #[serde(flatten)]
        load: Load,
    }
    #[typert::wire]
    #[serde(untagged)]
    enum Load {
        Count { value: u8 },
        Name { value: String },
    }
    let chain =
        |leaf| (0..100).fold(leaf, |child: Value, _| json!({ "child": child, "value": "a" }));
    project::<Node>().echo(&chain(json!({ "value": 1.0 }))).unwrap();
    let path = format!("/value{}/value max 255 in Count", "/child".repeat(100));
    check::<Node>(chain(json!({ "value": 256 })), &[&path]);
}

#[tokio::test]
async fn a_method_refuses_a_field_as_the_gateway_would() {
    #[typert::error]
    #[derive(Debug, thiserror::Error)]
    enum SignUpError {
        #[error(transparent)]
        #[typert(flatten)]
        Invalid(#[from] Issues),
    }
    struct Accounts;
    #[typert::service("accounts")]
    impl Accounts {
        #[remote]
        fn rename(&self, name: String) -> Result<(), Issue> {
            Err(Issue::new("too-long", "this is too long")
                .at("/name")
                .limit(name.parse::<u64>().unwrap()))
        }

        #[remote]
        fn sign_up(&self, emails: Vec<String>) -> Result<(), SignUpError> {
            let taken = |at| Issue::new("taken", "this email is taken").at(format!("/emails/{at}"));
            Err(Issues::from_iter((0..emails.len()).map(taken)))?
        }
    }
    let gateway = gateway_of(Accounts);
    let error = call(&gateway, "accounts/rename", json!({ "name": "9" })).await.unwrap_err();
    assert_eq!((&*error.code, &*error.message), ("input-invalid", "/name: this is too long"));
    let issue =
        json!({ "path": "/name", "kind": "too-long", "message": "this is too long", "limit": 9 });
    assert_eq!(error.details, json!({ "issues": [issue], "truncated": false }));

    let unsafe_limit = json!({ "name": u64::MAX.to_string() });
    assert_eq!(
        call(&gateway, "accounts/rename", unsafe_limit).await.unwrap_err().code,
        "result-invalid"
    );

    let error =
        call(&gateway, "accounts/signUp", json!({ "emails": vec![""; 30] })).await.unwrap_err();
    assert_eq!(summary(&error.details)[19..], ["/emails/19 taken"]);
    assert_eq!(error.details["truncated"], true);
}

#[test]
fn a_flattened_conversion_is_placed_and_may_give_several_issues() {
    #[typert::wire]
    #[derive(Clone)]
    #[serde(deny_unknown_fields)]
    struct Raw {
        from: u8,
        to: u8,
    }
    #[typert::wire]
    #[derive(Clone)]
    #[serde(try_from = "Raw")]
    struct Span {
        from: u8,
        to: u8,
    }
    impl TryFrom<Raw> for Span {
        type Error = Issues;

        fn try_from(Raw { from, to }: Raw) -> Result<Self, Issues> {
            let issues = ["from", "to"].map(|field| Issue::new("order", "").at(field));
            (from <= to).then_some(Self { from, to }).ok_or(Issues::from_iter(issues))
        }
    }
    #[typert::wire]
    struct Booking {
        id: u8,
        #[serde(flatten)]
        span: Span,
    }
    #[typert::wire]
    #[serde(tag = "op")]
    enum Command {
        Book { to: String, list: Vec<Booking> },
        Hold(Span),
    }
    let list = json!([{ "id": 1, "from": 1, "to": 2.0 }, { "id": -1, "from": 2, "to": 1 }, { "id": 1, "from": 2 }]);
    let commands =
        json!([{ "op": "Book", "to": "a", "list": list }, { "op": "Hold", "from": 2, "to": 1 }]);
    let issues = [
        "/value/0/list/1/id min 0 in Book",
        "/value/0/list/1/from order in Book",
        "/value/0/list/1/to order in Book",
        "/value/0/list/2/to required in Book",
        "/value/1/from order in Hold",
        "/value/1/to order in Hold",
    ];
    check::<Vec<Command>>(commands, &issues);
}

#[test]
fn a_stated_type_lends_its_json_and_not_its_rules() {
    #[typert::wire]
    struct Form {
        #[typert(as = "Handle")]
        any_text: String,
        age: u8,
    }
    check::<Form>(json!({ "any_text": "a", "age": -1 }), &["/value/age min 0"]);
}

#[test]
fn a_conversion_is_placed_around_many_others() {
    #[typert::wire]
    #[derive(Clone)]
    struct Raw {
        inner: Option<Box<Checked>>,
        fine: bool,
    }
    #[typert::wire]
    #[derive(Clone)]
    #[serde(try_from = "Raw", into = "Raw")]
    struct Checked(Raw);
    impl TryFrom<Raw> for Checked {
        type Error = &'static str;

        fn try_from(raw: Raw) -> Result<Self, Self::Error> {
            raw.fine.then_some(Self(raw)).ok_or("no")
        }
    }
    impl From<Checked> for Raw {
        fn from(checked: Checked) -> Self {
            checked.0
        }
    }
    #[typert::wire]
    #[serde(tag = "kind")]
    enum Holder {
        Empty,
        One { checked: Checked },
    }
    let inner = (0..50).fold(Value::Null, |inner, _| json!({ "inner": inner, "fine": true }));
    let holder = json!({ "kind": "One", "checked": { "inner": inner, "fine": false } });
    check::<Holder>(holder, &["/value/checked custom in One"]);
}

/// The gateway's own parsers must ask no more of a type than serde does.
#[test]
fn what_serde_never_reads_need_not_be_readable() {
    #[serde_with::serde_as]
    #[typert::wire]
    enum Job {
        Done(u8),
        #[serde(skip_deserializing)]
        #[expect(dead_code)]
        Failed {
            #[serde_as(as = "serde_with::DisplayFromStr")]
            error: std::io::Error,
        },
    }
    #[serde_with::serde_as]
    #[typert::wire]
    #[serde(from = "u8")]
    struct Status {
        #[serde_as(as = "serde_with::DisplayFromStr")]
        kind: std::io::ErrorKind,
    }
    impl From<u8> for Status {
        fn from(_: u8) -> Self {
            Self { kind: std::io::ErrorKind::NotFound }
        }
    }
    #[typert::wire]
    struct Borrowed {
        name: &'static str,
    }
    project::<Job>().keeps(json!({ "Done": 1 }));
    project::<Status>().turns(json!(1), json!({ "kind": "entity not found" }));
    assert_eq!(json!(Borrowed { name: "a" }), json!({ "name": "a" }));
}

#[test]
fn a_second_tag_chooses_the_variant_or_is_blamed_with_all_its_values() {
    #[typert::wire]
    #[serde(tag = "shape")]
    enum Figure {
        Circle { radius: u8 },
        Square { side: u8 },
    }
    #[typert::wire]
    #[serde(tag = "op")]
    enum Command {
        Draw(Figure),
        Clear,
    }
    check::<Command>(
        json!({ "op": "Draw", "shape": "Square", "radius": 1 }),
        &["/value/radius unknown-field in Draw", "/value/side required in Draw"],
    );
    check::<Command>(
        json!({ "op": "Draw", "shape": "Star" }),
        &[r#"/value/shape one-of ["Circle","Square"] in Draw"#],
    );

    #[typert::wire]
    #[serde(tag = "fill")]
    enum Fill {
        Solid { color: u8 },
        Empty,
    }
    #[typert::wire]
    struct Filled {
        #[serde(flatten)]
        figure: Figure,
        #[serde(flatten)]
        fill: Fill,
    }
    check::<Filled>(
        json!({ "shape": "Circle", "radius": 1 }),
        &[r#"/value/fill required ["Empty","Solid"] in Circle"#],
    );
    check::<Filled>(
        json!({ "shape": "Circle", "radius": 1, "fill": "Empty", "color": 1 }),
        &["/value/color unknown-field in Circle"],
    );
}

#[tokio::test]
async fn each_parameter_is_blamed_for_its_own_parser_format_or_pattern() {
    struct Router;
    #[typert::service("t")]
    impl Router {
        #[remote]
        fn open(&self, _from: NaiveTime, _to: NaiveTime, _upto: u8) {}

        #[remote]
        fn route(&self, #[schemars(regex(pattern = r"^10\."))] _host: Ipv4Addr) {}
    }
    let gateway = gateway_of(Router);
    let issues = async |method, args| {
        let error = call(&gateway, method, args).await.unwrap_err();
        let kind_and_place = |it: String| it.split(' ').take(2).collect::<Vec<_>>().join(" ");
        summary(&error.details).into_iter().map(kind_and_place).collect::<Vec<_>>()
    };
    assert_eq!(
        issues("t/open", json!({ "from": "x", "to": "y", "upto": 300 })).await,
        ["/from custom", "/to custom", "/upto max"]
    );
    assert_eq!(issues("t/route", json!({ "host": "192.168.0.1" })).await, ["/host pattern"]);
    assert_eq!(issues("t/route", json!({ "host": "10.0.0" })).await, ["/host format"]);
}

#[test]
fn a_conversion_with_too_many_issues_says_that_there_were_more() {
    #[typert::wire]
    #[serde(try_from = "Vec<u8>")]
    struct Refused(Vec<u8>);
    impl TryFrom<Vec<u8>> for Refused {
        type Error = Issues;

        fn try_from(items: Vec<u8>) -> Result<Self, Issues> {
            Err((0..items.len()).map(|at| Issue::new("no", "").at(at.to_string())).collect())
        }
    }
    for (count, is_truncated) in [(20, false), (21, true)] {
        let details = project::<Refused>().echo(&json!(vec![0; count])).unwrap_err().details;
        assert_eq!((summary(&details).len(), &details["truncated"]), (20, &json!(is_truncated)));
    }
}
