//! Records as lines of text, for marks and extras to remember them by.
//!
//! ```text
//! record 3 0 0 0 4000 -200 4500
//! box 0 -1 0 0 100 -200 -300 200 100 300
//! turned 0 1 0 1 0 0
//! ```
//!
//! Four flags and a position, and for a box its half sizes. `turned` gives the +Y and +Z axes of
//! the line before it.

use glam::Vec3;

use crate::formats::rvgl::binary::records::{Record, RecordKind};

pub(super) const UPRIGHT: [Vec3; 2] = [Vec3::Y, Vec3::Z];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RecordList(pub(crate) Vec<Record>);

impl RecordList {
    /// Lines that say something else are passed over.
    pub(crate) fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut list = Self::default();
        for line in lines {
            list.read_line(line);
        }
        list
    }

    pub(super) fn read_line(&mut self, line: &str) -> Option<()> {
        let mut words = line.split_whitespace();
        let keyword = words.next()?;
        let numbers = words.map(|word| word.parse().ok().filter(|number: &f32| number.is_finite()));
        let numbers: Vec<f32> = numbers.collect::<Option<_>>()?;
        let vector = |at: usize| numbers.get(at..at + 3).map(Vec3::from_slice);
        let (kind, half_size) = match keyword {
            "record" => (RecordKind::Object, Vec3::ZERO),
            "box" => (RecordKind::Trigger, vector(7)?),
            "turned" => {
                self.0.last_mut()?.axes = [vector(0)?, vector(3)?];
                return Some(());
            }
            _ => return None,
        };
        let position = vector(4)?;
        let flags = std::array::from_fn(|index| numbers[index] as i32);
        self.0.push(Record { kind, flags, position, axes: UPRIGHT, half_size });
        Some(())
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let words = |Vec3 { x, y, z }: Vec3| format!("{x} {y} {z}");
        let mut lines = Vec::new();
        for &Record { kind, flags: [a, b, c, d], position, axes, half_size } in &self.0 {
            let common = format!("{a} {b} {c} {d} {}", words(position));
            lines.push(match kind {
                RecordKind::Object => format!("record {common}"),
                RecordKind::Trigger => format!("box {common} {}", words(half_size)),
            });
            if axes != UPRIGHT {
                lines.push(format!("turned {} {}", words(axes[0]), words(axes[1])));
            }
        }
        lines
    }

    pub(super) fn of_kind(&self, kind: RecordKind) -> impl Iterator<Item = Record> {
        self.0.iter().copied().filter(move |record| record.kind == kind)
    }

    /// Adds those of `more` that it lacks.
    pub(crate) fn extend_distinct(&mut self, more: Self) {
        for record in more.0 {
            if !self.0.contains(&record) {
                self.0.push(record);
            }
        }
    }
}
