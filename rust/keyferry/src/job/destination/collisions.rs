//! Inputs of one job that would undo each other's work, found before any is done.

use std::collections::HashMap;
use std::path::Path;

use super::{MaybeDestination, RealFolders, key_of};
use crate::diagnostic::Diagnostic;
use crate::job::inputs::SingleInput;
use crate::job::registry::Entry;
use crate::job::{OUTPUT_COLLISION, UsageError};
use crate::options::Options;

pub(in crate::job) fn collision(output: &str, first: &str, second: &str) -> Diagnostic {
    let problem = OUTPUT_COLLISION.with(format!("{first} and {second} would both write {output}"));
    problem.help("rename one of them, or convert them into separate folders")
}

/// Refuses the exports whose main files are the same, or are another input.
pub(in crate::job) fn refuse_shared_files(
    inputs: &[SingleInput<'_>],
    destinations: &mut [MaybeDestination<'_>],
) {
    let mut real = RealFolders::default();
    let mut input_key =
        |file: &Path| Some(key_of(&real.of(file.parent()?)?.join(file.file_name()?)));
    let readers: HashMap<String, usize> = (inputs.iter().enumerate())
        .filter_map(|(index, input)| Some((input_key(input.file()?)?, index)))
        .collect();
    let mut writers: HashMap<String, usize> = HashMap::new();
    let mut refused = Vec::new();
    for (index, input) in inputs.iter().enumerate().filter(|(_, input)| input.exists()) {
        let Ok(destination) = &destinations[index] else { continue };
        let key = destination.key(destination.main());
        let shown = destination.shown(destination.main());
        let overwrites_input = readers.get(&key).is_some_and(|&reader| reader != index);
        let first = *writers.entry(key).or_insert(index);
        if first != index {
            let problem = collision(&shown, &inputs[first].label, &input.label);
            refused.extend([(first, problem.clone()), (index, problem)]);
        } else if overwrites_input {
            let message = format!("{} would overwrite the input {shown}", input.label);
            refused
                .push((index, OUTPUT_COLLISION.with(message).help("convert into another folder")));
        }
    }
    for (index, problem) in refused {
        destinations[index] = Err(problem.into());
    }
}

/// Refuses the exports that would replace each other in the one output that they all merge into.
pub(in crate::job) fn refuse_namesakes(
    inputs: &[SingleInput<'_>],
    writer: &Entry,
    options: &Options,
    destinations: &mut [MaybeDestination<'_>],
) -> Result<(), UsageError> {
    let options = options.typed_by(&writer.description.write_options);
    let is_given = |option: &&&str| options.get(**option).is_some_and(|value| !value.is_null());
    if let Some(option) = writer.description.place_options.iter().find(is_given)
        && inputs.len() > 1
    {
        let count = inputs.len();
        return Err(UsageError::new(
            format!(
                "the option {option} would give all {count} inputs one {option}, each replacing \
                 the last"
            ),
            "leave it out, so that each gets its own, or convert them one at a time",
        ));
    }
    let given = options.get("name").and_then(|name| name.as_str());
    let mut firsts = HashMap::new();
    for (index, input) in inputs.iter().enumerate().filter(|(_, input)| input.exists()) {
        let name = given.unwrap_or(&input.name);
        let first = *firsts.entry(name.to_lowercase()).or_insert(index);
        if first == index {
            continue;
        }
        let problem = OUTPUT_COLLISION.with(format!(
            "{} and {} would both be exported as {name:?}, so one would replace the other",
            inputs[first].label, input.label
        ));
        let problem = match given {
            Some(_) => problem.advise("convert them one at a time, each", "name", "NAME"),
            None => problem.help("rename one of them").advise("convert it alone", "name", "NAME"),
        };
        destinations[first] = Err(problem.clone().into());
        destinations[index] = Err(problem.into());
    }
    Ok(())
}
