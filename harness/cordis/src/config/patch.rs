//! Patches: changes to rows that another file wrote.

use super::node::Node;
use super::rows::{Composer, ROW_KEYS, Row};
use super::source::Origin;
use crate::catalog::short_name;
use crate::problem::{Problem, suggestion};

impl Composer<'_> {
    /// Applies a list of patches in order. One that finds no row warns and is skipped.
    pub(super) fn patch(
        &mut self,
        rows: &mut Vec<Row>,
        patches: &Node,
        origin: &Origin,
    ) -> Result<(), Problem> {
        let keys = [&ROW_KEYS[..], &["insert"]].concat();
        for patch in patches.list("patches")? {
            self.count(patch)?;
            patch.map_of("a patch", &keys)?;
            match (patch.get("id"), patch.get("insert")) {
                (Some(id), _) => self.patch_by_id(rows, id, patch, origin)?,
                (None, Some(inserted)) => {
                    patch.map_of("a patch without an id", &["insert"])?;
                    self.append(rows, inserted, origin)?;
                }
                (None, None) => {
                    let message = "a patch needs the `id` of a row, or `insert` with new rows";
                    return Err(patch.place.problem(message));
                }
            }
        }
        Ok(())
    }

    fn patch_by_id(
        &mut self,
        rows: &mut [Row],
        id: &Node,
        patch: &Node,
        origin: &Origin,
    ) -> Result<(), Problem> {
        let skipped = |why| id.place.problem(format!("patch skipped: {why}"));
        let id = id.text("a patch's id")?;
        let Some(row) = find(rows, id) else {
            let hint = suggestion(id, ids(rows));
            self.warnings.push(skipped(format!("no row has the id {id}{hint}")));
            return Ok(());
        };
        if let Some(name) = patch.get("name").map(|name| name.text("a patch's name")).transpose()?
            && short_name(name) != row.name
            && row.node.get("name").and_then(|written| written.text("").ok()) != Some(name)
        {
            self.warnings.push(skipped(format!(
                "the row {id} is {}, not {name}; to swap a plugin, disable one row and insert another",
                row.name,
            )));
            return Ok(());
        }
        for field in patch.map("a patch")? {
            match field.key.as_str() {
                "id" | "name" | "insert" => {}
                key => row.node.set(key, field.value.clone()),
            }
        }
        if patch.field("config").is_some() {
            self.open(row, origin);
        }
        match (patch.get("insert"), &mut row.children) {
            (Some(inserted), Some(Ok(children))) => self.append(children, inserted, origin)?,
            (Some(_), None) => self.warnings.push(skipped(format!("the row {id} is not a group"))),
            _ => {}
        }
        Ok(())
    }
}

/// A list's own rows come before those inside them.
fn find<'a>(rows: &'a mut [Row], id: &str) -> Option<&'a mut Row> {
    match rows.iter().position(|row| row.id == id) {
        Some(index) => Some(&mut rows[index]),
        None => rows.iter_mut().find_map(|row| find(row.children_mut()?, id)),
    }
}

fn ids(rows: &[Row]) -> Vec<&str> {
    let inner = rows.iter().filter_map(|row| row.children.as_ref()?.as_deref().ok()).flat_map(ids);
    rows.iter().map(|row| row.id.as_str()).chain(inner).collect()
}
