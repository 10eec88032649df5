//! The comments by which an export knows its own work again.
//!
//! ```text
//! // keyferry mill: clip turning from 0.25 s
//! // keyferry mill: actors &TOWER.ACT &SAILS.ACT
//! // keyferry mill: models TOWER.DAT SAILS.DAT
//! // keyferry mill: moves GATE.ACT
//! // keyferry mill: pictures TIFFRGB/MILL_CLOTH.TIF=5b0e11c2
//! // keyferry mill: sums 0d4c9a11 77e0b3f5 c1209e6d 00000000
//! ```

use super::GrooveFile;
use crate::formats::groove::timing::CLOCKS;
use crate::wording::decimal;

const PREFIX: &str = "// keyferry ";
const LINE_WIDTH: usize = 110;

/// What one export added to a car or track. No name in it holds a space.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Marker {
    pub(crate) name: String,
    /// Each clip's name, and the time on the game's clock at which it begins, in seconds.
    pub(crate) clips: Vec<(String, f64)>,
    pub(crate) actors: Vec<String>,
    pub(crate) models: Vec<String>,
    pub(crate) materials: Vec<String>,
    /// Other people's actors that had no groove until this export gave them one.
    pub(crate) moves: Vec<String>,
    /// The files of its pictures, from the text's folder, each with its checksum as written.
    pub(crate) pictures: Vec<(String, u32)>,
    /// `None` in the marker of a release that kept none.
    pub(crate) sums: Option<Sums>,
}

/// The checksums of an export's grooves, actors, models and materials, as it wrote them.
pub(crate) type Sums = [u32; 4];

impl Marker {
    /// Whether the export added nothing.
    pub(crate) fn is_empty(&self) -> bool {
        self.actors.is_empty()
            && self.models.is_empty()
            && self.materials.is_empty()
            && self.moves.is_empty()
            && self.pictures.is_empty()
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (clip, clock) in &self.clips {
            let from = if *clock > 0.0 {
                format!(" from {} s", decimal(*clock, 6))
            } else {
                String::new()
            };
            lines.push(format!("{PREFIX}{}: clip {clip}{from}", self.name));
        }
        let pictures = self.pictures.iter().map(|(path, sum)| format!("{path}={sum:08x}"));
        let sums = self.sums.iter().flatten().map(|sum| format!("{sum:08x}"));
        let lists = [
            ("actors", &self.actors),
            ("models", &self.models),
            ("materials", &self.materials),
            ("moves", &self.moves),
            ("pictures", &pictures.collect()),
            ("sums", &sums.collect()),
        ];
        for (kind, names) in lists {
            let first = lines.len();
            for name in names {
                match lines[first..].last_mut().filter(|line| line.len() + name.len() < LINE_WIDTH)
                {
                    Some(line) => line.extend([" ", name]),
                    None => lines.push(format!("{PREFIX}{}: {kind} {name}", self.name)),
                }
            }
        }
        lines
    }
}

impl GrooveFile {
    /// What the export of this name added; nothing if there was none.
    pub(crate) fn marker(&self, name: &str) -> Marker {
        let mut marker = Marker { name: name.to_owned(), ..Marker::default() };
        for (_, _, words) in self.marker_lines().filter(|(_, owner, _)| *owner == name) {
            let (list, names) = match words.split_first() {
                Some((&"actors", names)) => (&mut marker.actors, names),
                Some((&"models", names)) => (&mut marker.models, names),
                Some((&"materials", names)) => (&mut marker.materials, names),
                Some((&"moves", names)) => (&mut marker.moves, names),
                Some((&"pictures", files)) => {
                    let files = files.iter().filter_map(|file| file.split_once('='));
                    let picture = |(path, sum): (&str, _)| Some((path.to_owned(), read_sum(sum)?));
                    marker.pictures.extend(files.filter_map(picture));
                    continue;
                }
                Some((&"sums", sums)) => {
                    let sums: Vec<u32> = sums.iter().copied().filter_map(read_sum).collect();
                    marker.sums = sums.try_into().ok();
                    continue;
                }
                _ => continue,
            };
            list.extend(names.iter().copied().map(str::to_owned));
        }
        marker
    }

    /// The name of each export, in the order of the file, with those of its clips.
    pub(crate) fn exports(&self) -> Vec<(&str, Vec<&str>)> {
        let mut exports: Vec<(&str, Vec<&str>)> = Vec::new();
        for (_, owner, words) in self.marker_lines() {
            let index = exports.iter().position(|(name, _)| *name == owner).unwrap_or_else(|| {
                exports.push((owner, Vec::new()));
                exports.len() - 1
            });
            if let ["clip", name, ..] = words[..] {
                exports[index].1.push(name);
            }
        }
        exports
    }

    /// The name of each exported clip, and the time on the game's clock at which it begins.
    pub(crate) fn clips(&self) -> Vec<(&str, f64)> {
        let clips = self.marker_lines().filter_map(|(_, _, words)| match words[..] {
            ["clip", name, "from", seconds, "s"] => Some((name, seconds.parse().ok()?)),
            ["clip", name] => Some((name, 0.0)),
            _ => None,
        });
        clips.filter(|(_, clock)| CLOCKS.contains(clock)).collect()
    }

    /// The time at which the exported clips begin, if they agree on it; otherwise 0.
    pub(crate) fn clock(&self) -> f64 {
        let mut clocks = self.clips().into_iter().map(|(_, clock)| clock);
        clocks.next().filter(|first| clocks.all(|other| other == *first)).unwrap_or(0.0)
    }

    /// The number of each marker line, the name of its export, and its words.
    pub(super) fn marker_lines(&self) -> impl Iterator<Item = (usize, &str, Vec<&str>)> {
        (self.start..self.end).filter_map(|index| {
            let (owner, words) =
                self.document.lines[index].content().strip_prefix(PREFIX)?.split_once(": ")?;
            Some((index, owner, words.split_ascii_whitespace().collect()))
        })
    }
}

fn read_sum(word: &str) -> Option<u32> {
    u32::from_str_radix(word, 16).ok()
}
