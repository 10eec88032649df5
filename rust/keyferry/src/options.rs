//! Options as one bag of JSON values, from which each format and rule takes its own typed struct.
//!
//! A struct that derives `Deserialize`, `JsonSchema` and `Default`, with `#[serde(default)]`, is
//! the only definition of its options: `--set`, the C API, the add-on and the manual all read its
//! schema.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::diagnostic::{Diagnostics, Refused, codes};

codes! {
    /// An option is unknown, or has a value it cannot take. `keyferry formats` lists the options of
    /// every format with their types and defaults.
    BAD_OPTION = Error "bad-option";

    /// An option was given that changed nothing: it belongs to another format, or works only
    /// together with another option. The message says what it is for.
    UNUSED_OPTION = Warning "unused-option";
}

/// Warns that an option was given in vain. `purpose` follows the word "it".
pub(crate) fn report_unused(option: &str, purpose: &str, log: &mut Diagnostics) {
    let problem = UNUSED_OPTION.with(format!("the option {option} was not used: it {purpose}"));
    log.push(problem.help("leave it out"));
}

/// Options by name. A value may be text where another type is due, as it is on a command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Options(pub Map<String, Value>);

/// The JSON Schema of an options struct, with nothing behind a `$ref`.
pub(crate) fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

impl Options {
    /// The JSON Schema of an options struct, for a format's [`Description`](crate::Description).
    pub fn schema_of<T: JsonSchema>() -> Value {
        schema::<T>()
    }

    /// The options that `schema` names, with text turned into the type it asks for.
    pub fn typed_by(&self, schema: &Value) -> Map<String, Value> {
        let typed = |(key, value): (&String, &Value)| {
            Some((key.clone(), coerce(value, schema["properties"].get(key)?)))
        };
        self.0.iter().filter_map(typed).collect()
    }

    /// Whether `value` is of a type that the `schema` of one option allows, if it names any.
    pub fn is_of_type(value: &Value, schema: &Value) -> bool {
        let kinds: &[&str] = match value {
            Value::Null => &["null"],
            Value::Bool(_) => &["boolean"],
            Value::Number(number) if number.is_f64() => &["number"],
            Value::Number(_) => &["number", "integer"],
            Value::String(_) => &["string"],
            Value::Array(_) => &["array"],
            Value::Object(_) => &["object"],
        };
        schema.get("type").is_none() || kinds.iter().any(|kind| allows(schema, kind))
    }

    /// The options that `T` has fields for. The others belong to someone else and are ignored.
    pub fn parse<T: DeserializeOwned + JsonSchema>(
        &self,
        log: &mut Diagnostics,
    ) -> Result<T, Refused> {
        serde_path_to_error::deserialize(Value::Object(self.typed_by(&schema::<T>()))).map_err(
            |error| {
                log.refuse(BAD_OPTION.with(format!(
                    "the option {}: {}",
                    error.path(),
                    error.inner()
                )))
            },
        )
    }
}

/// Whether `schema`, or one of its alternatives, allows a JSON type.
fn allows(schema: &Value, kind: &str) -> bool {
    let mut alternatives =
        ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    schema["type"] == kind
        || schema["type"].as_array().is_some_and(|kinds| kinds.iter().any(|known| known == kind))
        || alternatives.any(|alternative| allows(alternative, kind))
}

/// Text that does not fit stays text, so that deserialising it gives the error.
fn coerce(value: &Value, schema: &Value) -> Value {
    let Value::String(text) = value else { return value.clone() };
    if allows(schema, "string") {
        return value.clone();
    }
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" if allows(schema, "boolean") => true.into(),
        "false" | "no" | "off" | "0" if allows(schema, "boolean") => false.into(),
        list if allows(schema, "array") && !list.starts_with(['[', '{']) => {
            text.split(',').map(|item| coerce(&item.trim().into(), &schema["items"])).collect()
        }
        list if allows(schema, "array") && list.starts_with('{') => {
            serde_json::from_str(&format!("[{text}]")).unwrap_or_else(|_| value.clone())
        }
        _ => serde_json::from_str(text).unwrap_or_else(|_| value.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
    #[serde(default)]
    struct Sample {
        easing: bool,
        slot: Option<u8>,
        name: String,
        at: Option<[f64; 3]>,
    }

    fn parse(options: Value) -> Result<Sample, String> {
        let mut log = Diagnostics::default();
        Options::deserialize(options)
            .unwrap()
            .parse(&mut log)
            .map_err(|_| log.as_slice()[0].message.clone())
    }

    #[test]
    fn text_takes_the_type_of_its_field() {
        let parsed = parse(
            json!({"easing": "True", "slot": "7", "name": "12", "at": "1, 2.5,-3", "other": 1}),
        );
        assert_eq!(
            parsed,
            Ok(Sample {
                easing: true,
                slot: Some(7),
                name: "12".into(),
                at: Some([1.0, 2.5, -3.0])
            })
        );
    }

    #[test]
    fn a_wrong_value_names_its_option() {
        assert_eq!(
            parse(json!({"slot": "300"})).unwrap_err(),
            "the option slot: invalid value: integer `300`, expected u8"
        );
    }
}
