//! `!!js`: the few JavaScript expressions that configs use, without a JavaScript engine.

mod eval;
mod parse;
mod value;

pub(super) use eval::Environment;
pub(super) use value::json_number;

/// The source of an expression for the list that `source` gives, if any, followed by `values`.
pub(super) fn concat_source(source: &str, values: &[serde_json::Value]) -> String {
    let json = serde_json::Value::from(values).to_string();
    let escaped = json.replace('\\', r"\\").replace('\'', r"\'");
    format!("(({}) || JSON.parse('[]')).concat(JSON.parse('{escaped}'))", source.trim())
}
