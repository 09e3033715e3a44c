//! serde's `alias`: a request may use an old name, and a result has the current one.

use serde_json::json;

use crate::support::project;

#[test]
fn a_field_takes_one_of_its_names() {
    #[typert::wire]
    struct Parcel {
        #[serde(alias = "weight", alias = "g")]
        #[schemars(range(max = 9))]
        grams: u8,
        #[serde(alias = "tag")]
        label: Option<String>,
    }
    project::<Parcel>()
        .keeps(json!({ "grams": 1, "label": null }))
        .turns(json!({ "weight": 1.0, "tag": "a" }), json!({ "grams": 1, "label": "a" }))
        .refuses(json!({ "g": 10 }), "/value/g: expected an integer from 0 to 9")
        .refuses(json!({ "label": "a" }), "/value/grams: missing")
        .refuses(json!({ "grams": 1, "weight": 1 }), "/value")
        .refuses(json!({ "grams": 1, "label": "a", "tag": "a" }), "/value")
        .declares("ParcelInput = { grams: number; label?: string | null");
}

#[test]
fn an_alias_works_in_a_flattened_struct() {
    #[typert::wire]
    struct Page {
        #[serde(alias = "count")]
        limit: u8,
    }
    #[typert::wire]
    struct Query {
        #[serde(flatten)]
        page: Page,
        text: String,
    }
    project::<Query>()
        .turns(json!({ "count": 1, "text": "a" }), json!({ "limit": 1, "text": "a" }));
}

#[test]
fn a_variant_takes_any_of_its_names_in_each_tagging() {
    macro_rules! shape {
        ($name:ident $(, $($tagging:tt)*)?) => {
            #[typert::wire]
            $(#[serde($($tagging)*)])?
            enum $name {
                #[serde(alias = "Point")]
                Dot,
                #[serde(alias = "Ring")]
                Circle { radius: u8 },
            }
        };
    }
    shape!(External);
    shape!(Internal, tag = "kind");
    shape!(Adjacent, tag = "t", content = "c");
    project::<External>()
        .turns(json!("Point"), json!("Dot"))
        .turns(json!({ "Ring": { "radius": 1 } }), json!({ "Circle": { "radius": 1 } }))
        .declares(r#"type External = | "Dot" | { Circle"#)
        .declares(r#"/** @deprecated use `Dot` */ | "Point""#);
    project::<Internal>()
        .turns(json!({ "kind": "Ring", "radius": 1 }), json!({ "kind": "Circle", "radius": 1 }))
        .refuses(json!({ "kind": "Ring" }), "/value/radius: missing");
    project::<Adjacent>().turns(json!({ "t": "Point" }), json!({ "t": "Dot" }));
}
