//! `formats` and `explain`: the manual that the program carries with it.

use keyferry::{Description, Registry, UsageError};
use serde_json::Value;

use crate::console::{self, BOLD, table};

/// More choices than this would push their column wide.
const LISTED_CHOICES: usize = 6;

pub(crate) fn formats(
    registry: &Registry,
    only: Option<&str>,
    json: bool,
) -> Result<(), UsageError> {
    let all = registry.to_json();
    console::print(&match (
        only.map(|name| registry.format(name).map(|format| format.describe())).transpose()?,
        json,
    ) {
        (Some(format), true) => format!("{:#}", serde_json::json!(format)),
        (Some(format), false) => section(&format, unwrapped),
        (None, true) => format!("{all:#}"),
        (None, false) => {
            let formats: String =
                registry.formats().map(|format| section(format, first_sentence) + "\n").collect();
            let profiles = keyferry::rules::profile_names().join(", ");
            let options = table(option_rows(&all["rules"]["options"], "", first_sentence));
            format!(
                "{formats}{BOLD}Rules{BOLD:#} (--rules {profiles}), and options for every \
                 format\n{options}"
            )
        }
    });
    Ok(())
}

pub(crate) fn explain(
    registry: &Registry,
    name: Option<&str>,
    json: bool,
) -> Result<(), UsageError> {
    let found = name.map(|name| registry.explain(name)).transpose()?;
    let codes =
        found.map_or_else(|| registry.to_json()["codes"].take(), |code| serde_json::json!(code));
    let field = |code: &Value, name: &str| code[name].as_str().unwrap_or_default().to_owned();
    console::print(&match (&codes, json) {
        (_, true) => format!("{codes:#}"),
        (Value::Array(codes), _) => table(
            codes
                .iter()
                .map(|code| vec![field(code, "name"), first_sentence(&field(code, "explanation"))]),
        ),
        (code, _) => {
            let page = field(code, "explanation");
            let lines: Vec<&str> =
                page.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
            format!(
                "{BOLD}{}{BOLD:#} ({})\n\n{}",
                field(code, "name"),
                field(code, "severity"),
                lines.join("\n")
            )
        }
    });
    Ok(())
}

fn section(format: &Description, tell: fn(&str) -> String) -> String {
    let files = match &format.main_file {
        Some(main) => format!("a folder with {main}"),
        None => format
            .extensions
            .iter()
            .map(|extension| format!(".{extension}"))
            .collect::<Vec<_>>()
            .join(", "),
    };
    let only_reads = |row: &Vec<String>| {
        row[0]
            .split('=')
            .next()
            .is_some_and(|name| format.write_options["properties"][name].is_null())
    };
    let reading = option_rows(&format.read_options, "When reading: ", tell).filter(only_reads);
    let options = table(option_rows(&format.write_options, "", tell).chain(reading));
    format!("{BOLD}{}{BOLD:#}: {} ({files})\n{options}", format.name, format.title)
}

fn option_rows(
    schema: &Value,
    lead: &str,
    tell: fn(&str) -> String,
) -> impl Iterator<Item = Vec<String>> {
    schema["properties"].as_object().into_iter().flatten().map(move |(name, option)| {
        let about = option["description"].as_str().unwrap_or_default();
        let mut text = format!("{lead}{}", tell(about));
        if matches!(option["default"], Value::Bool(true) | Value::Number(_))
            && !text.contains("Default")
        {
            text += &format!(" Default: {}.", option["default"]);
        }
        let values = values_of(option);
        if values.len() > LISTED_CHOICES {
            return vec![format!("{name}=CHOICE"), format!("{text} One of {}.", values.join(", "))];
        }
        vec![format!("{name}={}", values.join("|")), text]
    })
}

/// What an option takes: its choices, or a word for its type.
fn values_of(schema: &Value) -> Vec<String> {
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    let choices =
        list("enum").chain(schema.get("const")).filter_map(Value::as_str).map(str::to_owned);
    let alternatives: Vec<String> =
        choices.chain(list("oneOf").chain(list("anyOf")).flat_map(values_of)).collect();
    if !alternatives.is_empty() {
        return alternatives;
    }
    let word = |kind: &Value| match kind.as_str()? {
        "boolean" => Some("true|false"),
        "integer" => Some("N"),
        "number" => Some("NUMBER"),
        "string" => Some("TEXT"),
        "array" if schema["items"]["type"] != "object" => Some("A,B,..."),
        "array" | "object" => Some("JSON"),
        _ => None,
    };
    list("type").chain([&schema["type"]]).filter_map(word).map(str::to_owned).collect()
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn first_sentence(text: &str) -> String {
    let text = unwrapped(text);
    text.find(". ").map_or(text.clone(), |end| text[..=end].to_owned())
}
