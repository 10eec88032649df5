//! What a file evaluates to, as plain data.

use std::collections::BTreeMap;
use std::ops::Index;

use glam::{DAffine3, DMat4, DVec3};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Nil,
    Bool(bool),
    Number(f64),
    Text(String),
    Table(Table),
    /// A function, or the result of a module that was not found. Holds a description for messages.
    Unknown(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    /// The values at 1, 2, 3 and so on.
    pub(crate) list: Vec<Value>,
    /// Whole-number keys outside `list`.
    pub(crate) numbered: BTreeMap<i64, Value>,
    pub(crate) fields: BTreeMap<String, Value>,
    /// The byte of the `{` that made it; `None` if another file did.
    pub(crate) at: Option<usize>,
}

/// Equal in content, wherever it was written.
impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        (&self.list, &self.numbered, &self.fields) == (&other.list, &other.numbered, &other.fields)
    }
}

/// A table of named fields: `table! { "type" => "FILE_REF" }`.
macro_rules! table {
    ($($key:expr => $value:expr),* $(,)?) => {{
        let fields = [$((String::from($key), $crate::formats::tpf::lua::Value::from($value))),*].into();
        $crate::formats::tpf::lua::Value::Table($crate::formats::tpf::lua::Table { fields, ..Default::default() })
    }};
}
pub(crate) use table;

impl Value {
    pub(crate) fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub(crate) fn table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A finite number.
    pub(crate) fn number(&self) -> Option<f64> {
        if let Self::Number(number) = *self { number.is_finite().then_some(number) } else { None }
    }

    /// A whole number from 0 on.
    pub(crate) fn count(&self) -> Option<usize> {
        self.number()
            .filter(|number| number.fract() == 0.0 && (0.0..4e9).contains(number))
            .map(|n| n as usize)
    }

    pub(crate) fn is(&self, truth: bool) -> bool {
        *self == Self::Bool(truth)
    }

    /// A list of exactly `N` numbers, each small enough for the game's single precision.
    pub(crate) fn numbers<const N: usize>(&self) -> Option<[f64; N]> {
        let items: &[Self; N] = self.list().try_into().ok()?;
        let numbers = items.each_ref().map(|item| item.number().unwrap_or(f64::NAN));
        numbers.iter().all(|&number| (number as f32).is_finite()).then_some(numbers)
    }

    pub(crate) fn vector(&self) -> Option<DVec3> {
        self.numbers().map(DVec3::from_array)
    }

    pub(crate) fn matrix(&self) -> Option<DAffine3> {
        self.numbers().map(|numbers| DAffine3::from_mat4(DMat4::from_cols_array(&numbers)))
    }

    /// Empty for anything but a table.
    pub(crate) fn list(&self) -> &[Self] {
        self.table().map_or(&[], |table| &table.list)
    }

    /// In the order of their names; none for anything but a table.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.table()
            .into_iter()
            .flat_map(|table| &table.fields)
            .map(|(key, value)| (key.as_str(), value))
    }

    /// The value at a whole-number key, counted from 1 as Lua does.
    pub(crate) fn nth(&self, key: usize) -> &Self {
        let listed = key.checked_sub(1).and_then(|index| self.list().get(index));
        listed.or_else(|| self.table()?.numbered.get(&(key as i64))).unwrap_or(&Self::Nil)
    }

    /// The values at whole-number keys from 1 on, past any gaps, each with its key.
    pub(crate) fn items(&self) -> impl Iterator<Item = (usize, &Self)> {
        let beyond = self.table().into_iter().flat_map(|table| table.numbered.range(1..));
        (1..).zip(self.list()).chain(beyond.map(|(&key, value)| (key as usize, value)))
    }

    /// The value at a key from 1 on, to assign to.
    pub(crate) fn nth_mut(&mut self, key: usize) -> &mut Self {
        let table = self.table_mut();
        if key == table.list.len() + 1 {
            table.list.push(Self::Nil);
        }
        match table.list.get_mut(key - 1) {
            Some(value) => value,
            None => table.numbered.entry(key as i64).or_default(),
        }
    }

    /// See [`Table::at`].
    pub(crate) fn at(&self) -> Option<usize> {
        self.table()?.at
    }

    /// This table; anything else is replaced by an empty one first.
    pub(crate) fn table_mut(&mut self) -> &mut Table {
        match self {
            Self::Table(table) => table,
            other => {
                *other = Self::Table(Table::default());
                other.table_mut()
            }
        }
    }

    /// The field `key`, to assign to. A field left at [`Value::Nil`] is not printed.
    pub(crate) fn slot(&mut self, key: &str) -> &mut Self {
        self.table_mut().fields.entry(key.to_owned()).or_default()
    }

    /// Calls `visit` with the name and value of every field at any depth, outermost first.
    pub(crate) fn visit_fields(&mut self, visit: &mut dyn FnMut(&str, &mut Self)) {
        let Self::Table(table) = self else { return };
        table.fields.iter_mut().for_each(|(key, value)| visit(key, value));
        let inner = table
            .list
            .iter_mut()
            .chain(table.numbered.values_mut())
            .chain(table.fields.values_mut());
        inner.for_each(|value| value.visit_fields(visit));
    }

    /// The description of the first [`Value::Unknown`] at any depth.
    pub(crate) fn unknown(&self) -> Option<&str> {
        match self {
            Self::Unknown(what) => Some(what),
            Self::Table(table) => table
                .list
                .iter()
                .chain(table.numbered.values())
                .chain(table.fields.values())
                .find_map(Self::unknown),
            _ => None,
        }
    }
}

/// As in Lua, a missing field is nil; unlike Lua, so is a field of nil.
impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.table().and_then(|table| table.fields.get(key)).unwrap_or(&Self::Nil)
    }
}

macro_rules! conversions {
    ($($value:ident: $kind:ty => $result:expr;)*) => {$(
        impl From<$kind> for Value {
            fn from($value: $kind) -> Self {
                $result
            }
        }
    )*};
}

conversions! {
    truth: bool => Self::Bool(truth);
    number: f64 => Self::Number(number);
    count: usize => Self::Number(count as f64);
    text: &str => Self::Text(text.to_owned());
    text: String => Self::Text(text);
    vector: DVec3 => vector.to_array().into_iter().collect();
    matrix: DAffine3 => DMat4::from(matrix).to_cols_array().into_iter().collect();
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Table(Table { list: items.into_iter().map(Into::into).collect(), ..Table::default() })
    }
}
