//! Generated values through serde, the schemas and the gateway.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use typert::{AsString, Patch};

use crate::support::project;

#[typert::wire]
#[derive(Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
struct Order {
    order_id: AsString<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[typert(patch)]
    due: Patch<u16>,
    counts: BTreeMap<i16, (bool, char)>,
    #[serde(flatten)]
    line: Line,
}

#[typert::wire]
#[derive(Clone, Debug, PartialEq)]
#[serde(tag = "kind")]
enum Line {
    Free,
    Priced { amount: Amount },
    Bundle { lines: Vec<Line> },
}

#[typert::wire]
#[derive(Clone, Debug, PartialEq)]
#[serde(untagged)]
enum Amount {
    Cents(i32),
    Text(String),
}

fn orders() -> impl Strategy<Value = Order> {
    let text = || vec(any::<char>(), 0..6).prop_map(String::from_iter);
    let amount = prop_oneof![any::<i32>().prop_map(Amount::Cents), text().prop_map(Amount::Text)];
    let line = prop_oneof![Just(Line::Free), amount.prop_map(|amount| Line::Priced { amount })]
        .prop_recursive(3, 12, 3, |line| vec(line, 0..3).prop_map(|lines| Line::Bundle { lines }));
    let due =
        prop_oneof![Just(Patch::Absent), Just(Patch::Null), any::<u16>().prop_map(Patch::Value)];
    let counts = btree_map(any::<i16>(), any::<(bool, char)>(), 0..3);
    (any::<i64>(), option::of(text()), due, counts, line).prop_map(
        |(id, note, due, counts, line)| Order { order_id: id.into(), note, due, counts, line },
    )
}

fn runner() -> TestRunner {
    let rng_seed = RngSeed::Fixed(1);
    TestRunner::new(Config {
        cases: 1000,
        rng_seed,
        failure_persistence: None,
        ..Config::default()
    })
}

#[test]
fn what_serde_writes_passes_the_schemas_and_comes_back_the_same() {
    let projected = project::<Order>();
    let property = |order: Order| {
        let json = json!(order);
        prop_assert!(projected.schema_accepts(&json));
        prop_assert_eq!(serde_json::from_value::<Order>(projected.echo(&json)?)?, order);
        Ok(())
    };
    runner().run(&orders(), property).unwrap();
}

#[test]
fn the_gateway_takes_a_damaged_value_just_when_the_schema_does() {
    let projected = project::<Order>();
    let intruders = json!([null, true, -1, 1.5, 70000, 1e30, "", "7", "Free", [], [0, 0], {}]);
    let intruders = select(intruders.as_array().unwrap().clone());
    let keys = option::of(select(&["kind", "amount", "due", "other", "7", "07", "40000"][..]));
    let verdicts = std::cell::RefCell::new([0, 0]);
    let property = |(order, place, key, intruder): (Order, Index, Option<&str>, Value)| {
        let mut json = json!(order);
        let pointer = place.get(&pointers(&json, String::new())).clone();
        match (json.pointer_mut(&pointer).unwrap(), key) {
            (Value::Object(members), Some(key)) if members.contains_key(key) => {
                members.remove(key);
            }
            (Value::Object(members), Some(key)) => drop(members.insert(key.into(), intruder)),
            (value, _) => *value = intruder,
        }
        let accepted = projected.schema_accepts(&json);
        verdicts.borrow_mut()[usize::from(accepted)] += 1;
        match projected.echo(&json) {
            Ok(_) => prop_assert!(accepted && serde_json::from_value::<Order>(json).is_ok()),
            Err(error) => prop_assert!(!accepted && error.code == "input-invalid", "{error}"),
        }
        Ok(())
    };
    runner().run(&(orders(), any::<Index>(), keys, intruders), property).unwrap();
    assert!(verdicts.borrow().iter().all(|&count| count > 20), "{verdicts:?}");
}

fn pointers(value: &Value, own: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().zip(0..).map(|(it, at)| (at.to_string(), it)).collect(),
        Value::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(step, it)| pointers(it, format!("{own}/{step}")));
    below.chain([own.clone()]).collect()
}
