//! Each misuse of an attribute is one error on the guilty token. `TRYBUILD=overwrite` renews them.

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "rustc's own wording is recorded from 1.95")]
fn each_mistake_is_one_error_that_says_how_to_fix_it() {
    trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
}

/// The cases in `tests/ui` with their errors' advice taken. The other modules hold the rest.
#[test]
fn the_advice_works() {
    #[typert::wire(name = "Json")]
    struct JsonValue(typert::AsString<u128>);

    #[typert::wire(as = "String")]
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Foreign(std::net::SocketAddrV4);

    #[typert::wire]
    #[serde(tag = "kind")]
    enum Tagged {
        Only {},
    }

    #[typert::error]
    #[derive(Debug, thiserror::Error)]
    enum GoalError {
        #[error("no")]
        #[typert(internal)]
        Forbidden,
    }

    struct Goals;

    #[typert::service("goals")]
    impl Goals {
        #[remote("andThen")]
        fn then(&self, _a: JsonValue, _b: Foreign, _c: Tagged) -> Result<(), GoalError> {
            Err(GoalError::Forbidden)
        }
    }

    let types = crate::support::generated::<Goals>("types.ts");
    for declared in ["Json = string", "Foreign = string", r#"Tagged = { kind: "Only" }"#] {
        assert!(types.contains(declared), "{types}");
    }
}
