//! The ways to sign in that `openapi.json` offers.

use serde_json::{Value, json};

use crate::codegen::Generator;

/// Where a caller puts its credentials. It describes your guards, and enforces nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Security {
    /// A token in `Authorization: Bearer …`.
    Bearer,
    /// The cookie with this name.
    Cookie(&'static str),
    /// The header with this name.
    Header(&'static str),
}

impl Generator {
    /// Offers a way to sign in on every operation of `openapi.json`. Each call adds an alternative.
    pub fn security(mut self, scheme: Security) -> Self {
        if !self.security.contains(&scheme) {
            self.security.push(scheme);
        }
        self
    }
}

pub(super) fn offer(schemes: &[Security], document: &mut Value) {
    if schemes.is_empty() {
        return;
    }
    let (mut kinds, mut choices) = (Vec::new(), Vec::new());
    for scheme in schemes {
        let key = |place, name| (place, json!({ "type": "apiKey", "in": place, "name": name }));
        let (kind, described) = match *scheme {
            Security::Bearer => ("bearer", json!({ "type": "http", "scheme": "bearer" })),
            Security::Cookie(name) => key("cookie", name),
            Security::Header(name) => key("header", name),
        };
        // A cookie's or a header's name may have letters that a component's may not.
        kinds.push(kind);
        let id = match kinds.iter().filter(|it| **it == kind).count() {
            1 => kind.to_owned(),
            number => format!("{kind}{number}"),
        };
        document["components"]["securitySchemes"][&id] = described;
        choices.push(json!({ id: [] }));
    }
    // The contract does not know which methods have guards, so a call may also go without.
    choices.push(json!({}));
    document["security"] = choices.into();
}
