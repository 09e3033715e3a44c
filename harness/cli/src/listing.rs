//! `harness plugins`: the catalog, as its config types describe it.

use cordis::{Catalog, KeyInfo, Need, PluginInfo};

use crate::report::Fatal;

/// Describes the named plugins, or all.
pub(crate) fn render(catalog: &Catalog, names: &[String]) -> Result<String, Fatal> {
    let plugins: Vec<_> = match names {
        [] => catalog.iter().collect(),
        names => {
            let found = names.iter().map(|name| catalog.get(name).map_err(Fatal::usage));
            found.collect::<Result<_, _>>()?
        }
    };
    Ok(plugins.into_iter().map(describe).collect::<Vec<_>>().join("\n"))
}

fn describe(plugin: &PluginInfo) -> String {
    let mut lines = vec![plugin.name.to_owned(), plugin.about.to_owned()];
    let needs = plugin.needs();
    if !needs.is_empty() {
        let names: Vec<_> = needs.iter().map(Need::name).collect();
        lines.push(format!("Needs: {}", names.join(", ")));
    }
    if !plugin.ignored_keys.is_empty() {
        lines.push(format!("Ignores: {}", plugin.ignored_keys.join(", ")));
    }
    for key in plugin.keys() {
        lines.push(format!("  {}", signature(&key)));
        lines.extend((!key.about.is_empty()).then(|| format!("      {}", key.about)));
    }
    lines.join("\n  ") + "\n"
}

fn signature(KeyInfo { path, kind, default, required, .. }: &KeyInfo) -> String {
    match default {
        Some(default) => format!("{path}: {kind} = {default}"),
        None if *required => format!("{path}: {kind} (required)"),
        None => format!("{path}: {kind}"),
    }
}
