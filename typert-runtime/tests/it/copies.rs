//! The limit on what serde copies as it reads enums inside enums.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use typert::Wire;

use crate::support::{Echo, call, gateway_of};

/// Sixty copies of these pass the limit, and ten do not.
fn bulk() -> Value {
    json!(vec![0; 100_000])
}

/// `ok`, or the kinds of the issues.
async fn outcome<T: Wire + DeserializeOwned + Send>(value: Value) -> String {
    match call(&gateway_of(Echo::<T>::new()), "t/echo", json!({ "value": value })).await {
        Ok(_) => "ok".into(),
        Err(error) => {
            let issues = error.details["issues"].as_array().expect(&error.message);
            issues.iter().map(|issue| issue["kind"].as_str().unwrap()).collect()
        }
    }
}

/// The outcomes with `leaf` inside ten and inside sixty levels.
async fn nested<T: Wire + DeserializeOwned + Send>(
    leaf: Value,
    wrap: fn(Value) -> Value,
) -> [String; 2] {
    let inside = |levels| (0..levels).fold(leaf.clone(), |inner, _| wrap(inner));
    [outcome::<T>(inside(10)).await, outcome::<T>(inside(60)).await]
}

fn list(item: Value) -> Value {
    Value::Array(vec![item])
}

fn object(key: &str, value: Value, mut others: Value) -> Value {
    others[key] = value;
    others
}

#[typert::wire]
#[serde(untagged)]
enum Tree {
    Leaf(u8),
    List(Vec<Tree>),
}

#[tokio::test]
async fn much_data_deep_in_an_untagged_enum_is_refused() {
    assert_eq!(nested::<Tree>(bulk(), list).await, ["ok", "too-complex"]);
    assert_eq!(nested::<Tree>(json!([1, 2]), list).await, ["ok", "ok"]);
}

#[tokio::test]
async fn copies_that_are_made_one_after_another_count_too() {
    let chain = (0..120).fold(json!(vec![0; 1000]), |inner, _| list(inner));
    assert_eq!(outcome::<Vec<Tree>>(json!(vec![chain; 400])).await, "too-complex");
}

#[tokio::test]
async fn a_variant_that_serde_tries_and_gives_up_counts_if_it_reads_the_same_place() {
    #[typert::wire]
    #[serde(untagged)]
    enum Same {
        Parsed { data: Tree, version: u8 },
        Raw { data: Value, raw: bool },
    }
    #[typert::wire]
    #[serde(untagged)]
    enum Apart {
        Parsed { tree: Tree, version: u8 },
        Raw { data: Value, raw: bool },
    }
    let raw =
        |levels| object("data", (0..levels).fold(bulk(), |it, _| list(it)), json!({ "raw": true }));
    assert_eq!(outcome::<Same>(raw(10)).await, "ok");
    assert_eq!(outcome::<Same>(raw(60)).await, "too-complex");
    assert_eq!(outcome::<Apart>(raw(60)).await, "ok");
}

#[tokio::test]
async fn a_field_that_is_the_same_in_every_variant_counts_once() {
    #[typert::wire]
    struct Node {
        children: Vec<Node>,
        #[serde(flatten)]
        load: Load,
    }
    #[typert::wire]
    #[serde(untagged)]
    enum Load {
        Count { value: u8 },
        Name { value: String },
    }
    let node = |children| object("children", children, json!({ "value": "a" }));
    let chain = (0..59).fold(node(json!([])), |inner, _| node(list(inner)));
    assert_eq!(outcome::<Vec<Node>>(json!(vec![chain; 200])).await, "ok");
}

#[tokio::test]
async fn an_enum_counts_though_its_name_is_lost_to_flatten_or_to_a_limit() {
    #[typert::wire]
    struct Node {
        #[serde(flatten)]
        kind: Kind,
    }
    #[typert::wire]
    #[serde(tag = "is")]
    enum Kind {
        Leaf { data: Vec<u8> },
        Group { child: Box<Node> },
    }
    let leaf = json!({ "is": "Leaf", "data": bulk() });
    let group = |child| object("child", child, json!({ "is": "Group" }));
    assert_eq!(nested::<Node>(leaf, group).await, ["ok", "too-complex"]);

    #[typert::wire]
    struct Folder {
        data: Vec<u8>,
        #[schemars(length(max = 9))]
        inside: Inside,
    }
    #[typert::wire]
    #[serde(untagged)]
    enum Inside {
        Nothing,
        Folders(Vec<Folder>),
    }
    let leaf = json!({ "data": bulk(), "inside": null });
    let folder = |child| object("inside", list(child), json!({ "data": [] }));
    assert_eq!(nested::<Folder>(leaf, folder).await, ["ok", "too-complex"]);
}

#[tokio::test]
async fn a_tagged_enum_and_a_flattened_struct_are_moved_and_have_no_such_limit() {
    #[typert::wire]
    #[serde(tag = "is")]
    enum Term {
        Leaf { data: Vec<u8> },
        Not(Negation),
    }
    #[typert::wire]
    struct Negation {
        term: Option<Box<Term>>,
    }
    let leaf = json!({ "is": "Leaf", "data": bulk() });
    let not = |term| object("term", term, json!({ "is": "Not" }));
    assert_eq!(nested::<Term>(leaf, not).await, ["ok", "ok"]);

    #[typert::wire]
    struct Outer {
        #[serde(flatten)]
        inner: Inner,
    }
    #[typert::wire]
    struct Inner {
        data: Vec<u8>,
        next: Option<Box<Outer>>,
    }
    let outer = |next| object("next", next, json!({ "data": [] }));
    assert_eq!(nested::<Outer>(json!({ "data": bulk() }), outer).await, ["ok", "ok"]);
}
