//! Repeating, mirrored and clamped textures for a game that shows a picture only once.
//!
//! A triangle that stays within one tile is moved onto the picture. Others are cut at the tiles'
//! borders. A picture that is laid out several times over has fewer borders.

use glam::{DVec2, DVec3};

use crate::scene::Wrap;

/// How far UVs may pass a border and be pressed back instead of cut, in tiles.
const SLACK: f64 = 2e-3;

/// How one of U and V gets onto a picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    /// `None` leaves the coordinate as it is, for the game to wrap.
    pub(super) wrap: Option<Wrap>,
    /// How many tiles the picture holds side by side.
    pub(super) tiles: u32,
}

/// A corner of a part of a triangle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Corner {
    /// The weights of the triangle's corners that give this point.
    pub(super) weights: DVec3,
    pub(super) uv: DVec2,
}

impl Axis {
    pub(super) const UNCHANGED: Self = Self { wrap: None, tiles: 1 };

    /// How many tiles a triangle's coordinates cover, counted from where it is moved to. If it
    /// `scrolls`, the most that they can.
    pub(super) fn reach(self, coordinates: [f64; 3], scrolls: bool) -> f64 {
        let (low, high) = ends(coordinates);
        let reach = match self.wrap {
            None | Some(Wrap::Clamp) => 1.0,
            Some(_) if scrolls => high - low + self.period(),
            Some(_) => high - SLACK - self.shift(low),
        };
        reach.ceil().max(1.0)
    }

    /// The most strips that it is cut into.
    pub(super) fn strips(self, coordinates: [f64; 3], scrolls: bool) -> f64 {
        let (low, high) = ends(coordinates);
        let crosses = |edge: f64| scrolls || low < edge - SLACK && high > edge + SLACK;
        match self.wrap {
            Some(Wrap::Clamp) => 1.0 + f64::from(u8::from(crosses(0.0)) + u8::from(crosses(1.0))),
            _ if scrolls => (self.reach(coordinates, true) / f64::from(self.tiles)).ceil(),
            _ => {
                let (first, last) = self.blocks(low, high);
                last - first + 1.0
            }
        }
    }

    /// In tiles.
    fn period(self) -> f64 {
        if self.wrap == Some(Wrap::Mirror) { 2.0 } else { 1.0 }
    }

    /// The whole number of periods before a triangle that starts at `low`, in tiles.
    fn shift(self, low: f64) -> f64 {
        match self.wrap {
            None | Some(Wrap::Clamp) => 0.0,
            Some(_) => ((low + SLACK) / self.period()).floor() * self.period(),
        }
    }

    /// The first and last copy of the picture that a triangle lies on, once it is moved.
    fn blocks(self, low: f64, high: f64) -> (f64, f64) {
        let block = |at: f64| match self.wrap {
            None => 0.0,
            Some(Wrap::Clamp) => at.floor().clamp(-1.0, 1.0),
            Some(_) => ((at - self.shift(low)) / f64::from(self.tiles)).floor(),
        };
        (block(low + SLACK), block(high - SLACK).max(block(low + SLACK)))
    }

    /// Cuts a convex polygon across the coordinate `index`, and puts each strip onto the picture.
    /// `triangle` are the coordinates of the triangle that it is part of.
    fn cut(self, mut rest: Vec<Corner>, index: usize, triangle: [f64; 3]) -> Vec<Vec<Corner>> {
        let Some(wrap) = self.wrap else { return vec![rest] };
        let (low, high) = ends(triangle);
        let (first, last) = self.blocks(low, high);
        let tiles = f64::from(self.tiles);
        let mut strips = Vec::new();
        for block in first as i64..=last as i64 {
            let start = self.shift(low) + block as f64 * tiles;
            let mut strip;
            (strip, rest) = match block < last as i64 {
                true => split(&rest, index, start + tiles),
                false => (rest, Vec::new()),
            };
            // With an odd number of tiles, every other copy starts with a mirrored one.
            let is_mirrored = wrap == Wrap::Mirror && block % 2 == 1 && self.tiles % 2 == 1;
            for Corner { uv, .. } in &mut strip {
                let along =
                    if wrap == Wrap::Clamp { uv[index] } else { (uv[index] - start) / tiles };
                uv[index] = if is_mirrored { 1.0 - along } else { along }.clamp(0.0, 1.0);
            }
            if strip.len() >= 3 {
                strips.push(strip);
            }
        }
        strips
    }
}

/// The triangles that show on one picture what this one shows on its tiles. They face as it does.
pub(super) fn triangles(axes: [Axis; 2], uvs: [DVec2; 3]) -> Vec<[Corner; 3]> {
    let whole = (0..3).map(|i| Corner { weights: DVec3::AXES[i], uv: uvs[i] }).collect();
    let columns = axes[0].cut(whole, 0, uvs.map(|uv| uv.x));
    let cells = columns.into_iter().flat_map(|it| axes[1].cut(it, 1, uvs.map(|uv| uv.y)));
    let fan = |cell: Vec<Corner>| (2..cell.len()).map(move |i| [cell[0], cell[i - 1], cell[i]]);
    let has_area = |[a, b, c]: &[Corner; 3]| a.weights.dot(b.weights.cross(c.weights)) > 1e-12;
    cells.flat_map(fan).filter(has_area).collect()
}

/// The parts of a convex polygon below and above a value of one coordinate.
fn split(polygon: &[Corner], index: usize, border: f64) -> (Vec<Corner>, Vec<Corner>) {
    let (mut below, mut above) = (Vec::new(), Vec::new());
    for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let [start, end] = [from, to].map(|corner| corner.uv[index] - border);
        below.extend(Some(from).filter(|_| start <= 0.0));
        above.extend(Some(from).filter(|_| start >= 0.0));
        if start * end < 0.0 {
            let share = start / (start - end);
            let crossing = Corner {
                weights: from.weights.lerp(to.weights, share),
                uv: from.uv.lerp(to.uv, share),
            };
            below.push(crossing);
            above.push(crossing);
        }
    }
    (below, above)
}

fn ends([a, b, c]: [f64; 3]) -> (f64, f64) {
    (a.min(b).min(c), a.max(b).max(c))
}
