//! The three kinds of field. Each says whether its key must be there, reads it, and says whether to
//! write it.

/// The key is always there.
pub mod required {
    use crate::client::json::{FromJson, Json, Mismatch};

    pub const IS_REQUIRED: bool = true;

    pub fn read<T: FromJson>(object: Json<'_>, key: &'static str) -> Result<T, Mismatch> {
        object.member(key)?.read()
    }

    pub fn is_written<T>(_: &T) -> bool {
        true
    }
}

/// `None` is no key.
pub mod optional {
    use crate::client::json::{FromJson, Json, Mismatch};

    pub const IS_REQUIRED: bool = false;

    /// A `null` is `None` too, unless `T` has a value for it.
    pub fn read<T: FromJson>(object: Json<'_>, key: &'static str) -> Result<Option<T>, Mismatch> {
        let Ok(json) = object.member(key) else { return Ok(None) };
        json.read().map(Some).or_else(|mismatch| json.read().map(|()| None).map_err(|_| mismatch))
    }

    pub fn is_written<T>(value: &Option<T>) -> bool {
        value.is_some()
    }
}

/// No key, `null` and a value are three things.
pub mod patch {
    use crate::client::json::{FromJson, Json, Mismatch};
    use crate::wire::Patch;

    pub const IS_REQUIRED: bool = false;

    pub fn read<T: FromJson>(object: Json<'_>, key: &'static str) -> Result<Patch<T>, Mismatch> {
        let Ok(json) = object.member(key) else { return Ok(Patch::Absent) };
        Ok(json.read::<Option<T>>()?.map_or(Patch::Null, Patch::Value))
    }

    pub fn is_written<T>(value: &Patch<T>) -> bool {
        !value.is_absent()
    }
}
