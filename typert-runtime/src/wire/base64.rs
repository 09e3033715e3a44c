use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Wire;
use super::scalars::{Format, Formatted};

/// Bytes that travel as a padded base64 string. A plain `Vec<u8>` is an array of numbers.
///
/// ```
/// let bytes = typert::Base64(vec![0, 1]);
/// assert_eq!(serde_json::to_string(&bytes)?, r#""AAE=""#);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Base64(pub Vec<u8>);

impl From<Vec<u8>> for Base64 {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl Serialize for Base64 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Base64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}

#[diagnostic::do_not_recommend]
impl Wire for Base64 {
    type Twin = Formatted<Self>;
}

impl Format for Base64 {
    const FORMAT: &'static str = "byte";

    fn pattern() -> Option<String> {
        // The letter before the padding has no spare bit set, as the decoder requires.
        let end = "[A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=";
        Some(format!("^(?:[A-Za-z0-9+/]{{4}})*(?:{end})?$"))
    }
}
