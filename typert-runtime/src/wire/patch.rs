use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Wire;

/// A field that tells "leave it" from "clear it": absent, `null`, or a value.
///
/// ```
/// use typert::Patch;
///
/// #[typert::wire]
/// struct Edit {
///     #[typert(patch)]
///     due: Patch<String>,
/// }
///
/// let mut due = Some("Friday".to_owned());
/// serde_json::from_str::<Edit>("{}")?.due.apply(&mut due);
/// assert!(due.is_some());
/// serde_json::from_str::<Edit>(r#"{"due":null}"#)?.due.apply(&mut due);
/// assert!(due.is_none());
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Patch<T> {
    /// The key is not there.
    #[default]
    Absent,
    /// The key holds `null`.
    Null,
    /// The key holds a value.
    Value(T),
}

impl<T> Patch<T> {
    /// Whether the key is not there.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Leaves, clears or sets `target`.
    pub fn apply(self, target: &mut Option<T>) {
        match self {
            Self::Absent => {}
            Self::Null => *target = None,
            Self::Value(value) => *target = Some(value),
        }
    }
}

impl<T: Serialize> Serialize for Patch<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value) => serializer.serialize_some(value),
            Self::Absent | Self::Null => serializer.serialize_none(),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Null, Self::Value))
    }
}

/// The type of a `#[typert(patch)]` field. `Patch` is no `Wire`, as only a field can be absent.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "`#[typert(patch)]` needs a `Patch<T>`, not `{Self}`")]
pub trait PatchField {
    type Twin;
}

impl<T: Wire> PatchField for Patch<T> {
    type Twin = <Option<T> as Wire>::Twin;
}
