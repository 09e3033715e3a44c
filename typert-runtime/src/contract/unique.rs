//! `uniqueItems`, without building the items. jsonschema's own makes a tree of them all first, which
//! for small objects takes many times the memory of their text.

use std::collections::hash_map::{Entry, HashMap};
use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use jsonschema::json::{Array as _, JsonText, JsonTextNode, Node, Object as _, cmp};
use jsonschema::{Keyword, ValidationError};

pub(super) struct UniqueItems;

impl<'a> Keyword<'a, JsonText> for UniqueItems {
    fn is_valid(&self, value: JsonTextNode<'a>) -> bool {
        has_no_repeats(value)
    }

    fn validate(&self, value: JsonTextNode<'a>) -> Result<(), ValidationError<'a>> {
        has_no_repeats(value)
            .then_some(())
            .ok_or_else(|| ValidationError::custom("an item repeats"))
    }
}

/// True of what is no array.
pub(crate) fn has_no_repeats(value: JsonTextNode) -> bool {
    let Some(array) = value.as_array() else { return true };
    let (state, mut seen) = (RandomState::new(), HashMap::new());
    array.elements().all(|item| match seen.entry(digest(item, &state)) {
        Entry::Occupied(earlier) => {
            let earlier: &JsonTextNode = earlier.get();
            !cmp::equal(&earlier.to_value(), &item.to_value())
        }
        Entry::Vacant(place) => {
            place.insert(item);
            true
        }
    })
}

/// The same for equal values, whatever the order of their keys and the spelling of their numbers.
fn digest(value: JsonTextNode, state: &RandomState) -> u64 {
    let mut hasher = state.build_hasher();
    if let Some(array) = value.as_array() {
        hasher.write_u8(b'[');
        array.elements().for_each(|item| hasher.write_u64(digest(item, state)));
    } else if let Some(object) = value.as_object() {
        let members = object.members().map(|(key, it)| state.hash_one((key, digest(it, state))));
        (b'{', members.fold(0, u64::wrapping_add)).hash(&mut hasher);
    } else {
        // Adding zero turns -0 into 0.
        let number = value.as_number().and_then(|it| it.as_f64()).map(|it| (it + 0.0).to_bits());
        (b'"', number, value.as_boolean(), value.as_string()).hash(&mut hasher);
    }
    hasher.finish()
}
