//! The user's rename map.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::Deserialize;

use super::naming::all;
use super::{Rule, Setting, some_of};
use crate::diagnostic::{Diagnostics, Refused, Severity, codes};
use crate::format::Context;
use crate::names::did_you_mean;
use crate::options::BAD_OPTION;
use crate::scene::Scene;
use crate::text::Text;
use crate::timeline::BAD_LIST;
use crate::timeline::table;

codes! {
    /// The option `rename` gave a clip a new name, or names a clip that is not there. Write
    /// `--set rename=Survey=Stand,Run=Walk`, or name a CSV file with an old and a new name on each
    /// line. It works for every format, before any other rule. One map can serve a whole folder.
    CODE = Note "clip-renamed";
}

pub(super) const RULE: Rule = Rule { profiles: &[], check: |_, _| Vec::new(), fix: Some(fix) };

const OLD_TITLES: [&str; 7] = ["old", "oldname", "from", "name", "clip", "source", "original"];
const NEW_TITLES: [&str; 6] = ["new", "newname", "to", "tokens", "target", "rename"];

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "Old=New, a file name, or an object of old and new names")]
pub(super) enum RenameMap {
    Text(String),
    Pairs(BTreeMap<String, String>),
}

impl RenameMap {
    /// The old and new names.
    pub(super) fn read(
        self,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<(String, String)>, Refused> {
        match self {
            Self::Pairs(pairs) => Ok(pairs.into_iter().collect()),
            Self::Text(text) if is_json(&text) => from_json(&text, "the option rename", log),
            Self::Text(text)
                if text.contains('=') && !matches!(cx.named_files.read(&text), Ok(Some(_))) =>
            {
                inline(&text, log)
            }
            Self::Text(path) => {
                match table::open(&path, &cx.named_file("rename", &path, log)?, log)? {
                    text if is_json(&text.string) => {
                        from_json(&text.string, &format!("{path:?}"), log)
                    }
                    text => from_table(&text, &path, log),
                }
            }
        }
    }
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

fn from_json(
    text: &str,
    source: &str,
    log: &mut Diagnostics,
) -> Result<Vec<(String, String)>, Refused> {
    let pairs = serde_json::from_str::<BTreeMap<_, _>>(text).map(Vec::from_iter);
    pairs.map_err(|error| {
        log.refuse(
            BAD_LIST.with(format!("{source} is not an object of old and new names: {error}")),
        )
    })
}

fn inline(text: &str, log: &mut Diagnostics) -> Result<Vec<(String, String)>, Refused> {
    let pair = |entry: &str| match entry.rsplit_once('=').map(|(old, new)| (old.trim(), new.trim()))
    {
        Some((old, new)) if !new.is_empty() => Ok((old.to_owned(), new.to_owned())),
        _ => {
            let problem =
                BAD_OPTION.with(format!("the option rename: {entry:?} is not of the form Old=New"));
            Err(log.refuse(problem.help("put names that hold a comma into a CSV file, in quotes")))
        }
    };
    text.split(',').filter(|entry| !entry.trim().is_empty()).map(pair).collect()
}

fn from_table(
    text: &Text,
    path: &str,
    log: &mut Diagnostics,
) -> Result<Vec<(String, String)>, Refused> {
    let rows = table::rows(text, b"\t;,=", 2, log)?;
    let header = rows.iter().position(|row| row.filled().count() > 1).and_then(|index| {
        Some((
            index + 1,
            rows[index].column_titled(&OLD_TITLES)?,
            rows[index].column_titled(&NEW_TITLES)?,
        ))
    });
    let (first, old_column, new_column) = header.unwrap_or((0, 0, 1));
    let body = &rows[first..];
    let (mut known, mut faults) = (HashMap::new(), Vec::new());
    for row in body {
        let (old, new) = (row.cell(old_column), row.cell(new_column));
        if new.is_empty() || [old, new].concat().contains(['\r', '\n']) {
            let fault = row.fault(text, new_column, "this row needs an old and a new name");
            faults.push(fault.help("write both on one line, with any quotes closed: Survey,Stand"));
        } else if let Some(earlier) = known.insert(old, new).filter(|earlier| *earlier != new) {
            faults.push(row.fault(
                text,
                old_column,
                format!("{old:?} is already renamed to {earlier:?}"),
            ));
        }
    }
    faults.extend(body.is_empty().then(|| BAD_LIST.with(format!("{path:?} lists no names"))));
    log.refuse_all(faults)?;
    Ok(body
        .iter()
        .map(|row| (row.cell(old_column).to_owned(), row.cell(new_column).to_owned()))
        .collect())
}

/// All at once, so that two clips can swap names. An old name that fits exactly wins over one in
/// another case.
pub(super) fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    if !setting.runs(&CODE) {
        return;
    }
    let clips = all(scene, setting, &CODE);
    let is_exact = |old: &str| clips.iter().any(|clip| clip.text == old);
    let mut unused = Vec::new();
    for (old, new) in &setting.renames {
        let (exact, lower) = (is_exact(old), old.to_lowercase());
        let fits = |text: &str| match exact {
            true => text == old,
            false => {
                text.trim().to_lowercase() == lower
                    && setting.renames.iter().all(|(other, _)| other != text)
            }
        };
        let fitting: Vec<_> = clips.iter().filter(|clip| fits(&clip.text)).collect();
        fitting
            .iter()
            .filter(|clip| clip.text != *new)
            .for_each(|clip| clip.rename(scene, new, &CODE, "as asked", log));
        unused.extend(fitting.is_empty().then(|| old.clone()));
    }
    if let Some(first) = unused.first() {
        let note = CODE.with(format!("there is no clip to rename for {}", some_of(&unused)));
        let note = if unused.len() == setting.renames.len() {
            note.severity(Severity::Warning)
        } else {
            note
        };
        let names = clips.iter().map(|clip| clip.text.as_str());
        log.push(note.help(did_you_mean(first, names).unwrap_or_default()));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::Selection;
    use super::super::testing::*;
    use super::*;

    #[test]
    fn names_can_be_swapped_without_a_profile() {
        for map in [json!("Run=Walk, walk = Run,"), json!({"Run": "Walk", "Walk": "Run"})] {
            let (mut scene, log) = (named(&["Run", "Walk", "idle"]), &mut Diagnostics::default());
            with_context(json!({"rename": map}), |cx| {
                super::super::fix(&mut scene, &Selection::default(), cx, log)
            })
            .unwrap();
            assert_eq!(names(&scene), ["Walk", "Run", "idle"]);
        }
    }

    #[test]
    fn a_file_reads_however_it_was_saved() {
        let read = |list: &str| {
            from_table(
                &Text::decode("m.csv", list.as_bytes()),
                "m.csv",
                &mut Diagnostics::default(),
            )
        };
        for list in [
            "\"a, b\",Stand",
            "My map;\r\n;\r\nNew name;Old name\r\nStand;a, b\r\n",
            "# map\n\"a, b\"= Stand",
        ] {
            assert_eq!(read(list), Ok(vec![("a, b".into(), "Stand".into())]), "{list:?}");
        }
        for list in ["", "a,Stand\nb", "a,Stand\na,Walk", "a,\"Stand\nb,Walk"] {
            assert!(read(list).is_err(), "{list:?}");
        }
    }
}
