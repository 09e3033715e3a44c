//! Keeps the secrets in a config out of dumps and messages.

use serde_json::Value;

use super::node::{Kind, Node};

/// Gives what may be shown of a secret.
type Shown = fn(&str) -> String;

/// See [`Catalog::secret_key`](crate::Catalog::secret_key).
#[derive(Clone, Debug, Default)]
pub(crate) struct SecretKeys(Vec<(&'static str, Shown)>);

impl SecretKeys {
    pub(crate) fn add(&mut self, key: &'static str, shown: Shown) {
        self.0.push((key, shown));
    }

    fn find(&self, keys: &[&str]) -> Option<Shown> {
        self.0.iter().find(|(key, _)| keys.contains(key)).map(|(_, shown)| *shown)
    }

    /// What may be shown of the value under `keys`.
    pub(super) fn hide(&self, keys: &[&str], value: &Value) -> Value {
        match self.find(keys).filter(|_| !value.is_null()) {
            Some(shown) => shown(value.as_str().unwrap_or_default()).into(),
            None => value.clone(),
        }
    }

    /// Hides each secret in the `node` that stands under `keys`.
    pub(super) fn hide_in(&self, keys: &[&str], node: &mut Node) {
        match &mut node.kind {
            Kind::Plain(value) => *value = self.hide(keys, value),
            Kind::Js(_) => {}
            Kind::List(items) => items.iter_mut().for_each(|item| self.hide_in(keys, item)),
            Kind::Map(fields) => fields.iter_mut().for_each(|field| {
                self.hide_in(&[keys, &[&field.key]].concat(), &mut field.value);
            }),
        }
    }

    /// Serde's message about the value under `keys`, which it quotes. The value is left out if it
    /// is a secret, or has a word that could be an API key in the wrong place.
    pub(super) fn hide_in_message(&self, keys: &[&str], message: String) -> String {
        let Some((found, wanted)) = message.rsplit_once(", expected ") else { return message };
        let is_random = |it: &str| it.len() >= 20 && it.contains(|it: char| it.is_ascii_digit());
        let is_secret = self.find(keys).is_some() || found.split(' ').any(is_random);
        if is_secret { format!("expected {wanted}") } else { message }
    }
}
