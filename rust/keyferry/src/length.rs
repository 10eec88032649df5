//! Tolerances as people type them, and distances as people read them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A distance above 0: `0.002`, `0.5mm`, `2cm`, `1m` or `0.1%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Length {
    /// So many metres.
    Metres(f64),
    /// So many hundredths of the diagonal at rest of each tree that moves.
    Percent(f64),
}

impl Length {
    /// The default where one number must serve for all parts, as in comparing and sampling.
    pub(crate) const DEFAULT_TOLERANCE: Self = Self::Percent(0.1);

    /// In metres, for a model whose diagonal is `diagonal` metres.
    pub(crate) fn metres(self, diagonal: f64) -> f64 {
        match self {
            Self::Metres(metres) => metres,
            Self::Percent(percent) => diagonal * percent / 100.0,
        }
    }
}

/// Text that is no [`Length`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a length above 0; write metres or add a unit, with a decimal point: 0.002, \
     0.5mm, 2cm, 0.1%"
)]
pub struct ParseLengthError(String);

impl FromStr for Length {
    type Err = ParseLengthError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lower = text.trim().to_ascii_lowercase();
        let (number, unit) = lower.split_at(lower.trim_end_matches(['m', 'c', '%']).len());
        let number =
            number.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number > 0.0);
        match (number, unit) {
            (Some(number), "" | "m") => Ok(Self::Metres(number)),
            (Some(number), "cm") => Ok(Self::Metres(number / 100.0)),
            (Some(number), "mm") => Ok(Self::Metres(number / 1000.0)),
            (Some(number), "%") => Ok(Self::Percent(number)),
            _ => Err(ParseLengthError(text.to_owned())),
        }
    }
}

/// Three significant digits in a fitting unit, for messages. Serialising keeps every digit.
impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, unit) = match *self {
            Self::Percent(percent) => (percent, "%"),
            Self::Metres(metres) if metres >= 1.0 => (metres, "m"),
            Self::Metres(metres) if metres >= 0.01 => (metres * 100.0, "cm"),
            Self::Metres(metres) => (metres * 1000.0, "mm"),
        };
        let places = (2.0 - number.log10().floor()).clamp(0.0, 4.0) as usize;
        f.pad(&format!("{} {unit}", crate::wording::decimal(number, places)))
    }
}

impl Serialize for Length {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Metres(metres) => serializer.serialize_f64(metres),
            Self::Percent(percent) => serializer.collect_str(&format_args!("{percent}%")),
        }
    }
}

/// From a number of metres or from text with a unit.
impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_parse_and_nonsense_does_not() {
        for (text, metres) in
            [("0.002", 0.002), ("0.5mm", 0.0005), ("2 CM", 0.02), ("1e-3m", 0.001), ("10%", 0.4)]
        {
            assert_eq!(text.parse::<Length>().unwrap().metres(4.0), metres, "{text}");
        }
        for text in ["", "0", "-1mm", "0,5mm", "nan", "inf", "3km", "1mmm"] {
            assert!(text.parse::<Length>().is_err(), "{text}");
        }
    }

    #[test]
    fn distances_print_in_a_fitting_unit() {
        let printed = [0.0, 0.000_012_34, 0.002_5, 0.123_45, 1234.5]
            .map(|metres| Length::Metres(metres).to_string());
        assert_eq!(printed, ["0 mm", "0.0123 mm", "2.5 mm", "12.3 cm", "1234 m"]);
    }
}
