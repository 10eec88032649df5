//! Transport Fever 2's metadata refers to nodes by number and to axles by mesh, and an export
//! changes both.

use super::metadata::VEHICLES;
use crate::diagnostic::{Diagnostics, Severity};
use crate::formats::tpf::codes::UNKNOWN_NODE;
use crate::formats::tpf::lua::Value;

/// `node` and `mesh` say what has become of a number, and of a reference, in a level of detail.
pub(super) fn renumber(
    metadata: &mut Value,
    node: &dyn Fn(usize, usize) -> Option<usize>,
    mesh: &dyn Fn(usize, &str) -> Option<String>,
    log: &mut Diagnostics,
) {
    let mut update = |block: &mut Value, lod: usize| {
        let mut update_one = |key: &str, value: &mut Value| {
            if let Some(old) = value.count() {
                let new = node(lod, old);
                if new.is_none() {
                    let problem = UNKNOWN_NODE
                        .with(format!("{key} in the metadata refers to node {old}, which is gone"));
                    log.push(
                        problem
                            .severity(Severity::Warning)
                            .help("correct that number in the written model"),
                    );
                }
                *value = new.unwrap_or(old).into();
            } else if let Some(reference) = value.text().and_then(|reference| mesh(lod, reference))
            {
                *value = reference.into();
            }
        };
        block.visit_fields(&mut |key, value| match value {
            Value::Number(_) if matches!(key, "group" | "child") => update_one(key, value),
            Value::Table(list)
                if key.ends_with("Parts")
                    || key.contains("Lights")
                    || matches!(key, "ids" | "axles" | "wheels") =>
            {
                list.list.iter_mut().for_each(|item| update_one(key, item));
            }
            _ => {}
        });
    };
    let Value::Table(metadata) = metadata else { return };
    for (key, block) in &mut metadata.fields {
        if VEHICLES.contains(&key.as_str()) && !block["configs"].is_nil() {
            let configs = &mut block.slot("configs").table_mut().list;
            configs.iter_mut().enumerate().for_each(|(lod, config)| update(config, lod));
        } else {
            update(block, 0);
        }
    }
}
