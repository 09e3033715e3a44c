//! schemars, as its derive sees it from a mirror. Two of the macros that the derive calls hold
//! `#[allow(unused_imports)]`, which a crate that forbids the lint would refuse, and a mirror has
//! no use for what they find.

pub use schemars::*;

#[doc(hidden)]
#[macro_export]
macro_rules! __mirror_schema_id {
    ($ty:ty) => {
        ::core::any::type_name::<$ty>()
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __mirror_default {
    ($value:expr) => {{
        let _ = $value;
        ::core::option::Option::None::<$crate::__private::serde_json::Value>
    }};
}

pub use crate::{
    __mirror_default as _schemars_maybe_to_value, __mirror_schema_id as _schemars_maybe_schema_id,
};
