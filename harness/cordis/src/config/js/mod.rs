//! `!!js`: the few JavaScript expressions that configs use, without a JavaScript engine.

mod eval;
mod parse;
mod value;

pub(super) use eval::Environment;
pub(super) use value::json_number;
