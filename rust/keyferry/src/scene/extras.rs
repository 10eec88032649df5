//! One reader and one writer for each format's entry in `extras.keyferry`.
//!
//! People edit these by hand, as custom properties in Blender. A mistake never stops an export and
//! never costs the other settings: the one value is ignored, and a warning names it.

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::Extras;
use crate::diagnostic::{Code, Diagnostics, Severity};
use crate::names::did_you_mean;

/// A format's entry, such as `extras.keyferry.rvgl`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) key: &'static str,
    /// What its mistakes are reported as.
    pub(crate) code: Code,
}

impl Entry {
    /// The entry in the `extras` of `owner`, or the default if there is none. `T` is a struct with
    /// `#[serde(default)]` and no flattened field.
    pub(crate) fn load<T: DeserializeOwned + Default>(
        &self,
        extras: &Extras,
        owner: &str,
        log: &mut Diagnostics,
    ) -> T {
        let fields = self.known_fields(extras, field_names::<T>(), owner, log);
        self.parse(fields, owner, log)
    }

    /// The same for an entry whose fields belong to two structs.
    pub(crate) fn load_two<A: DeserializeOwned + Default, B: DeserializeOwned + Default>(
        &self,
        extras: &Extras,
        owner: &str,
        log: &mut Diagnostics,
    ) -> (A, B) {
        let known = [field_names::<A>(), field_names::<B>()].concat();
        let fields = self.known_fields(extras, &known, owner, log);
        (self.parse(fields.clone(), owner, log), self.parse(fields, owner, log))
    }

    /// Extras that hold `value` as this entry, less its null fields, which Blender cannot store.
    pub(crate) fn store(&self, value: &impl Serialize) -> Extras {
        let mut entry = serde_json::json!(value);
        if let Value::Object(fields) = &mut entry {
            fields.retain(|_, field| !field.is_null());
        }
        Extras::from_iter([(self.key.to_owned(), entry)])
    }

    fn known_fields(
        &self,
        extras: &Extras,
        known: &[&str],
        owner: &str,
        log: &mut Diagnostics,
    ) -> Map<String, Value> {
        let mut fields = match extras.get(self.key) {
            None => return Map::new(),
            Some(Value::Object(fields)) => fields.clone(),
            Some(_) => {
                self.warn("", "it is no group of settings", None, owner, log);
                return Map::new();
            }
        };
        fields.retain(|name, _| {
            let is_known = known.contains(&name.as_str());
            if !is_known {
                let help = did_you_mean(name, known.iter().copied());
                self.warn(name, "it is unknown", help, owner, log);
            }
            is_known
        });
        fields
    }

    fn parse<T: DeserializeOwned + Default>(
        &self,
        mut fields: Map<String, Value>,
        owner: &str,
        log: &mut Diagnostics,
    ) -> T {
        while !fields.is_empty() {
            let error = match serde_path_to_error::deserialize(&fields) {
                Ok(value) => return value,
                Err(error) => error,
            };
            self.warn(&error.path().to_string(), &error.inner().to_string(), None, owner, log);
            match error.path().iter().next() {
                Some(Segment::Map { key }) if fields.shift_remove(key).is_some() => {}
                _ => break,
            }
        }
        T::default()
    }

    fn warn(
        &self,
        field: &str,
        cause: &str,
        help: Option<String>,
        owner: &str,
        log: &mut Diagnostics,
    ) {
        let path = format!("keyferry.{}.{field}", self.key);
        let path = path.trim_end_matches('.');
        let message = format!("the setting {path} of {owner:?} is ignored: {cause}");
        let help = help.unwrap_or_else(|| "correct or remove that custom property".to_owned());
        let problem = self.code.with(message).severity(Severity::Warning).object(owner).help(help);
        // Extras may be read once for each clip.
        if !log.as_slice().contains(&problem) {
            log.push(problem);
        }
    }
}

/// The fields of a struct, which serde tells to whatever is asked to deserialise it.
fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Listener<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("only the names are wanted"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut names: &[&str] = &[];
    drop(T::deserialize(Listener(&mut names)));
    names
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::scene::validate::INVALID_SCENE;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default)]
    struct Sample {
        slot: Option<u8>,
        collision: bool,
    }

    #[test]
    fn a_mistake_is_a_warning_and_costs_no_other_setting() {
        let entry = Entry { key: "game", code: INVALID_SCENE };
        let settings = json!({"slot": "two", "colision": 1, "collision": true});
        let mut log = Diagnostics::default();
        let loaded: Sample = entry.load(&entry.store(&settings), "Fan", &mut log);
        assert_eq!(loaded, Sample { slot: None, collision: true });
        assert_eq!(log.stop_on_error(), Ok(()));
        let [unknown, wrong] = log.as_slice() else { panic!("{log:?}") };
        assert_eq!(unknown.help, r#"did you mean "collision"?"#);
        assert!(wrong.message.starts_with(r#"the setting keyferry.game.slot of "Fan" is ignored"#));
    }
}
