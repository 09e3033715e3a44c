//! Settings: changes to one config key that come from outside the files, such as flags.

use serde_json::Value;

use super::js;
use super::node::{Kind, Node};
use super::rows::Row;
use crate::problem::{Place, Problem};

#[derive(Clone, Debug)]
pub(super) struct Setting {
    origin: Place,
    pub(super) plugin: String,
    key: String,
    change: Change,
}

#[derive(Clone, Debug)]
pub(super) enum Change {
    Set(Value),
    Append(Vec<Value>),
}

impl Setting {
    pub(super) fn new(origin: &str, plugin: &str, key: &str, change: Change) -> Self {
        let (plugin, key) = (plugin.to_owned(), key.to_owned());
        Self { origin: Place::whole(origin), plugin, key, change }
    }

    pub(super) fn apply(&self, rows: &mut [Row]) -> Result<(), Problem> {
        for row in rows {
            if let Some(children) = row.children_mut() {
                self.apply(children)?;
            } else if row.name == self.plugin {
                let config = row.node.get("config").cloned();
                let mut config = config.unwrap_or_else(|| Node::empty_map(row.place()));
                if let Kind::Js(_) = config.kind {
                    let message = format!("{} cannot change a !!js config", self.origin);
                    return Err(config.place.problem(message));
                }
                let value = match &self.change {
                    Change::Set(value) => Node::from_json(&self.origin, value.clone()),
                    Change::Append(values) => self.extended(config.get(&self.key), values)?,
                };
                config.set(&self.key, value);
                row.node.set("config", config);
            }
        }
        Ok(())
    }

    fn extended(&self, list: Option<&Node>, values: &[Value]) -> Result<Node, Problem> {
        let Some(list) = list else { return Ok(Node::from_json(&self.origin, values.into())) };
        let kind = match &list.kind {
            // It stays an expression, so that a dump holds nothing from the environment.
            Kind::Js(source) => Kind::Js(js::concat_source(source, values)),
            _ => {
                let written =
                    list.list(&format!("{}, which {} adds to,", self.key, self.origin))?;
                let added = values.iter().map(|it| Node::from_json(&self.origin, it.clone()));
                Kind::List(written.iter().cloned().chain(added).collect())
            }
        };
        Ok(Node { place: list.place.clone(), kind })
    }

    pub(super) fn unused(&self) -> Problem {
        self.origin.problem(format!("the config has no enabled {} row to set", self.plugin))
    }
}
