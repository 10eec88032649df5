//! Crush data, which names the vertices of a car's models by their numbers.

use super::GrooveFile;
use super::document::Document;
use super::lists::first_word;

/// Lines of factors before a block's count of points, in Carmageddon 1.
const FACTOR_LINES: usize = 6;
/// The kinds of entry in a WAM. Only the first names no vertices.
const CRUSH_TYPES: [&str; 4] = ["boring", "flap", "detach", "joint_index"];

/// What the WAM of a Carmageddon 2 car says of one actor.
#[derive(Clone, Debug)]
pub(crate) struct CrushEntry {
    pub(crate) actor: String,
    pub(crate) names_vertices: bool,
}

impl CrushEntry {
    /// An entry opens with its actor, its softness and its type. The rest varies, and is not read.
    pub(crate) fn read_all(wam: &[u8]) -> Vec<Self> {
        let document = Document::decode("", wam);
        let words: Vec<&str> =
            document.lines.iter().filter(|line| line.counts()).map(first_word).collect();
        let entry = |three: &[&str]| {
            let kind = CRUSH_TYPES.iter().position(|it| it.eq_ignore_ascii_case(three[2]))?;
            Some(Self { actor: three[0].to_owned(), names_vertices: kind > 0 })
        };
        words.windows(3).filter_map(entry).collect()
    }
}

impl GrooveFile {
    /// The WAM that a car of Carmageddon 2 names.
    pub(crate) fn wam_name(&self) -> Option<&str> {
        let before = self.document.lines[..self.start].iter().filter(|line| line.counts());
        before.map(first_word).find(|word| word.to_ascii_lowercase().ends_with(".wam"))
    }

    /// The line of the first count of crush points that is not 0, in a car of Carmageddon 1.
    pub(crate) fn crush_points_line(&self) -> Option<usize> {
        let lines = &self.document.lines;
        let after = (self.end + 1..lines.len()).filter(|&line| lines[line].counts());
        // A block without points ends at its count, so the next count follows as many lines later.
        for line in after.skip(FACTOR_LINES).step_by(FACTOR_LINES + 1) {
            if first_word(&lines[line]).parse::<u32>().ok()? > 0 {
                return Some(line);
            }
        }
        None
    }
}
