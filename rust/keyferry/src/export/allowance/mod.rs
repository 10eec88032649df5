//! What the error of an export may be: the one meaning of `--tolerance` in every format.
//!
//! A length bounds every vertex. A percentage is that share of each moving tree's own size. Without
//! either there is an aim, chosen part by part, which widens where a format cannot hold it.
//!
//! A writer fits within [`Allowance::room`], replays its bytes through [`Allowance::measure`],
//! tries harder until [`Allowance::is_met`], and ends with [`Allowance::report`].

mod parts;
mod sizes;

use std::ops::RangeInclusive;

use self::parts::{MovingParts, SMALLEST_TRAVEL};
pub(crate) use self::sizes::{forget_unchanged_sizes, remember_sizes};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity, codes};
use crate::format::{ClipReport, Context};
use crate::length::Length;
use crate::measure::{Comparison, Deviation, Pair, PartError, TOLERANCE_EXCEEDED, around_jumps};
use crate::scene::{Clip, NodeId, Playback, Scene};
use crate::schedule::Schedule;
use crate::wording::decimal;

codes! {
    /// No tolerance was given, and the output format cannot follow a part as closely as Keyferry
    /// aims to by default. The files are written, and the report gives the error that was reached.
    /// It is a warning where that is over 1 mm and over 0.1 % of the part's tree. Give a
    /// `--tolerance` to have such an export refused.
    TOLERANCE_WIDENED = Note "tolerance-widened";

    /// A part moves less than half as far as it does in the source, or stands still, because its
    /// whole motion fits within the tolerance. Give a `--tolerance` well below the size of that
    /// motion, or none.
    MOTION_LOST = Warning "motion-lost";
}

/// The aim starts at this share of a tree's diagonal.
const SHARE_OF_TREE: f64 = 0.001;
/// A part that moves aims at no more than this share of its travel.
const SHARE_OF_TRAVEL: f64 = 0.01;
/// Metres of error that nobody sees. A short travel takes the aim no lower.
const UNSEEN: f64 = 0.001;
/// Room to leave above an error that was reached, so that another fit gets there too.
const HEADROOM: f64 = 1.25;

/// The tolerance in metres for turning a game's motion into keys, in a model of this diagonal.
///
/// A wider one that the user gives is left to the writer. Spending it here as well could miss a
/// tolerance that the default meets.
pub(crate) fn for_reading(cx: &Context<'_>, diagonal: f64) -> f64 {
    let default = SHARE_OF_TREE * diagonal;
    cx.tolerance.map_or(default, |given| given.metres(diagonal).min(default))
}

/// How far each part may stray in one clip.
#[derive(Clone, Debug)]
pub(crate) struct Allowance {
    /// `None` makes it an aim.
    given: Option<Length>,
    /// The clip without its tracks.
    clip: Clip,
    keys_in: usize,
    nodes: Vec<NodeLimit>,
    /// Pairs of a node and one that moves it, ordered so that one pass hands limits up the trees.
    carriers: Vec<(NodeId, NodeId)>,
    moving: MovingParts,
    /// Metres that the aim lies between.
    aims: RangeInclusive<f64>,
    /// Metres beyond which the aim does not widen.
    widest_aim: f64,
}

/// What decides the limit of one node, and the outcome. All lengths are in metres.
#[derive(Clone, Copy, Debug)]
struct NodeLimit {
    tree: NodeId,
    is_animated: bool,
    diagonal: f64,
    /// Infinite for all but the meshes that move.
    travel: f64,
    /// The limit before any widening.
    wanted: f64,
    /// What [`Allowance::widened`] has granted.
    granted: f64,
    /// The least limit of all that the node carries, its own included.
    carried: f64,
}

impl Allowance {
    /// For `clip`, which moves the nodes of `scene`.
    pub(crate) fn new(scene: &Scene, clip: &Clip, cx: &Context<'_>) -> Self {
        Self::for_each(scene, [clip], cx).remove(0)
    }

    /// One for each clip. Quicker than [`Allowance::new`] on each.
    pub(crate) fn for_each<'a>(
        scene: &Scene,
        clips: impl IntoIterator<Item = &'a Clip>,
        cx: &Context<'_>,
    ) -> Vec<Self> {
        let trees = sizes::trees(scene);
        let diagonals = match cx.tolerance {
            Some(Length::Metres(_)) => vec![0.0; trees.len()],
            _ => sizes::diagonals(scene, &trees),
        };
        let carriers = carriers(scene);
        let of_clip = |clip: &Clip| {
            let mut is_animated = vec![clip.tracks.is_empty(); trees.len()];
            clip.tracks.iter().for_each(|track| is_animated[trees[track.node.0].0] = true);
            let limit = |(&tree, &diagonal): (&NodeId, &f64)| NodeLimit {
                tree,
                is_animated: is_animated[tree.0],
                diagonal,
                travel: f64::INFINITY,
                wanted: 0.0,
                granted: 0.0,
                carried: 0.0,
            };
            let mut nodes: Vec<NodeLimit> = trees.iter().zip(&diagonals).map(limit).collect();
            let moving = MovingParts::of(scene, clip);
            if cx.tolerance.is_none() {
                for (node, travel) in moving.travels(scene, clip) {
                    nodes[node.0].travel = travel;
                }
            }
            let Clip { duration, bake_error, .. } = *clip;
            let allowance = Self {
                given: cx.tolerance,
                clip: Clip { duration, bake_error, ..Clip::new(&clip.name, Vec::new()) },
                keys_in: clip.key_count(),
                nodes,
                carriers: carriers.clone(),
                moving,
                aims: 0.0..=f64::INFINITY,
                widest_aim: f64::INFINITY,
            };
            allowance.settled()
        };
        clips.into_iter().map(of_clip).collect()
    }

    /// Keeps the aim within these metres, for a game that has a scale of its own.
    pub(crate) fn aiming_between(self, aims: RangeInclusive<f64>) -> Self {
        Self { aims, ..self }.settled()
    }

    /// Lets the aim widen to these metres at most. It is for a larger error that only something
    /// other than the format's clock, weights or digits can explain.
    pub(crate) fn widening_up_to(self, widest_aim: f64) -> Self {
        Self { widest_aim, ..self }
    }

    /// Counts the trees of these nodes as at least so many metres across, because they move
    /// geometry that only the destination has.
    pub(crate) fn with_sizes(mut self, sizes: impl IntoIterator<Item = (NodeId, f64)>) -> Self {
        let mut of_tree = vec![0.0_f64; self.nodes.len()];
        for (node, diagonal) in sizes {
            let tree = self.nodes[node.0].tree;
            of_tree[tree.0] = of_tree[tree.0].max(diagonal);
        }
        for node in &mut self.nodes {
            node.diagonal = node.diagonal.max(of_tree[node.tree.0]);
        }
        self.settled()
    }

    /// An aim that each part of `closest` meets with room to spare, so that a writer that could not
    /// do better need not keep every key for it. `None` if the user gave the tolerance.
    pub(crate) fn widened(&self, closest: &Deviation) -> Option<Self> {
        let mut wider = self.given.is_none().then(|| self.clone())?;
        let grant =
            |distance: f64| (HEADROOM * (distance + self.clip.bake_error)).min(self.widest_aim);
        for (index, limit) in wider.nodes.iter_mut().enumerate() {
            let reached = match closest.parts.get(&NodeId(index)) {
                Some(part) => part.distance,
                None if closest.parts.is_empty() => closest.distance,
                None => continue,
            };
            if reached + self.clip.bake_error > self.of(NodeId(index)) {
                limit.granted = grant(reached);
            }
        }
        Some(wider.settled())
    }

    /// Works out every node's limit.
    fn settled(mut self) -> Self {
        let bake_error = self.clip.bake_error;
        for node in &mut self.nodes {
            node.wanted = match self.given {
                Some(given) => given.metres(node.diagonal),
                None => {
                    let of_travel = (SHARE_OF_TRAVEL * node.travel).max(UNSEEN);
                    let aim = (SHARE_OF_TREE * node.diagonal).min(of_travel);
                    let aim = aim.clamp(*self.aims.start(), *self.aims.end());
                    // No writer can win back what sampling lost, so it keeps half of its aim.
                    aim.max(bake_error + aim / 2.0)
                }
            };
        }
        // A tree that only stands by has no motion to lose, however small it is.
        let animated = self.nodes.iter().filter(|node| node.is_animated);
        let widest = animated.map(|node| node.wanted).fold(0.0, f64::max);
        for node in &mut self.nodes {
            node.wanted = if node.is_animated { node.wanted } else { node.wanted.max(widest) };
            node.carried = node.wanted.max(node.granted);
        }
        for &(node, carrier) in &self.carriers {
            let carried = self.nodes[node.0].carried;
            self.nodes[carrier.0].carried = self.nodes[carrier.0].carried.min(carried);
        }
        self
    }

    /// Whether the user chose the tolerance, so that it never widens.
    pub(crate) fn is_given(&self) -> bool {
        self.given.is_some()
    }

    /// The metres that the vertices of a node may stray, the clip's `bake_error` included.
    pub(crate) fn of(&self, node: NodeId) -> f64 {
        let own = |node: &NodeLimit| node.wanted.max(node.granted);
        self.nodes.get(node.0).map_or_else(|| self.tightest(), own)
    }

    /// The least of [`Allowance::of`] any node.
    pub(crate) fn tightest(&self) -> f64 {
        self.nodes.iter().map(|node| node.carried).reduce(f64::min).unwrap_or(UNSEEN)
    }

    /// The metres that a fit of a node's motion may cost: the least that anything it carries
    /// allows, less what sampling has used up.
    pub(crate) fn room(&self, node: NodeId) -> f64 {
        self.left_of(self.nodes.get(node.0).map_or_else(|| self.tightest(), |node| node.carried))
    }

    /// The least [`Allowance::room`] of any node, for a step that treats all alike.
    pub(crate) fn least_room(&self) -> f64 {
        self.left_of(self.tightest())
    }

    /// Where sampling leaves nothing the clip will be refused, but a fit must still come to an end.
    fn left_of(&self, limit: f64) -> f64 {
        if limit > self.clip.bake_error { limit - self.clip.bake_error } else { limit / 10.0 }
    }

    /// [`crate::measure::measure`], holding each part against its own limit. `source` poses the
    /// nodes of this allowance's scene.
    pub(crate) fn measure(
        &self,
        source: &dyn Playback,
        result: &dyn Playback,
        pairs: &[Pair],
        schedule: &Schedule,
    ) -> Deviation {
        self.measure_except(source, result, pairs, schedule, &around_jumps(schedule))
    }

    /// The same for [`crate::measure::measure_except`].
    pub(crate) fn measure_except(
        &self,
        source: &dyn Playback,
        result: &dyn Playback,
        pairs: &[Pair],
        schedule: &Schedule,
        spared: &[(f64, f64)],
    ) -> Deviation {
        let limits: Vec<f64> =
            pairs.iter().map(|pair| self.left_of(self.of(pair.node()))).collect();
        let mut deviation =
            Comparison { source, result, pairs, limits: &limits }.measure(schedule, spared);
        self.moving.compare_pairs([source, result], pairs, schedule, &mut deviation);
        deviation
    }

    /// Completes a deviation that was found without [`Allowance::measure`], between two clips on
    /// the same nodes, so that [`Allowance::report`] can tell what motion was lost.
    pub(crate) fn with_travels(
        &self,
        mut deviation: Deviation,
        scene: &Scene,
        source: &Clip,
        result: &Clip,
    ) -> Deviation {
        self.moving.compare_clips(scene, [source, result], &mut deviation);
        deviation
    }

    /// Whether every part keeps its limit.
    pub(crate) fn is_met(&self, deviation: &Deviation) -> bool {
        self.used(deviation) <= 1.0
    }

    /// The largest share of its limit that a part takes. Of two attempts, the lower is the better.
    pub(crate) fn used(&self, deviation: &Deviation) -> f64 {
        let errors = self.errors(deviation);
        errors.iter().map(|error| error.reached / self.of(error.node)).fold(0.0, f64::max)
    }

    /// Without errors part by part, the whole is held against the tightest node.
    fn errors(&self, deviation: &Deviation) -> Vec<Reached> {
        let reached = |node: NodeId, PartError { name, distance, time }: &PartError| Reached {
            node,
            name: name.clone(),
            time: *time,
            reached: distance + self.clip.bake_error,
        };
        if !deviation.parts.is_empty() {
            return deviation.parts.iter().map(|(&node, part)| reached(node, part)).collect();
        }
        let Deviation { distance, time, .. } = *deviation;
        let whole = PartError { name: deviation.part.clone(), distance, time };
        let nodes = (0..self.nodes.len()).map(NodeId);
        let tightest = nodes.min_by(|&a, &b| self.of(a).total_cmp(&self.of(b)));
        tightest.map(|node| reached(node, &whole)).into_iter().collect()
    }

    /// The report of the best that could be done, in which `keys_out` keys were written.
    ///
    /// It refuses a miss of the user's tolerance, says where the aim had to widen, and warns of
    /// lost motion. `remedy` adds the format's own help to the diagnostic of a miss.
    pub(crate) fn report(
        &self,
        deviation: &Deviation,
        keys_out: usize,
        remedy: impl FnOnce(Diagnostic) -> Diagnostic,
        log: &mut Diagnostics,
    ) -> Result<ClipReport, Refused> {
        let errors = self.errors(deviation);
        let wanted = |node: NodeId| self.nodes.get(node.0).map_or(self.of(node), |it| it.wanted);
        let most = |node: NodeId| match self.given {
            Some(_) => wanted(node),
            None => wanted(node).max(self.widest_aim),
        };
        if let Some(miss) = worst_miss(&errors, most) {
            return Err(log.refuse(self.refusal(miss, most(miss.node), deviation, remedy)));
        }
        if let Some(miss) = worst_miss(&errors, wanted) {
            let size = |node: NodeId| self.nodes.get(node.0).map_or(0.0, |it| it.diagonal);
            let seen = |node: NodeId| wanted(node).max(UNSEEN).max(SHARE_OF_TREE * size(node));
            let (miss, severity) = match worst_miss(&errors, seen) {
                Some(miss) => (miss, Severity::Warning),
                None => (miss, Severity::Note),
            };
            let aim = Length::Metres(wanted(miss.node));
            let message = format!("{}, more than the {aim} aimed at", miss.words(&self.clip));
            let problem = miss.locate(TOLERANCE_WIDENED.with(message), &self.clip);
            log.push(remedy(problem.severity(severity)));
        }
        self.report_lost_motion(deviation, log);

        let report = self.figures(deviation, keys_out);
        Ok(ClipReport { tolerance: report.tolerance.max(report.max_error), ..report })
    }

    /// The figures of a deviation, whether or not it is within the allowance.
    pub(crate) fn figures(&self, deviation: &Deviation, keys_out: usize) -> ClipReport {
        // The whole's bound adds the widest margin to the largest error, whichever parts have them.
        let of_parts = deviation.parts.values().map(|part| part.distance).reduce(f64::max);
        let distance = of_parts.map_or(deviation.distance, |it| it.min(deviation.distance));
        let deviation = Deviation { distance, ..deviation.clone() };
        let report = deviation.report(&self.clip, self.widest(), keys_out);
        ClipReport { keys_in: self.keys_in, ..report }
    }

    /// The one number that stands for it in reports: the most that a mesh that moves may stray.
    pub(crate) fn widest(&self) -> f64 {
        let of_moving = self.moving.nodes().map(|node| self.nodes[node.0].wanted).reduce(f64::max);
        let of_any = || self.nodes.iter().map(|node| node.wanted).reduce(f64::max);
        of_moving.or_else(of_any).unwrap_or(UNSEEN)
    }

    /// The part that is the most times over its limit, if any is over, and that limit.
    pub(crate) fn miss(&self, deviation: &Deviation) -> Option<(PartError, f64)> {
        let errors = self.errors(deviation);
        let Reached { node, name, time, reached } = worst_miss(&errors, |node| self.of(node))?;
        Some((PartError { name: name.clone(), distance: *reached, time: *time }, self.of(*node)))
    }

    fn refusal(
        &self,
        miss: &Reached,
        limit: f64,
        deviation: &Deviation,
        remedy: impl FnOnce(Diagnostic) -> Diagnostic,
    ) -> Diagnostic {
        let allowed = Length::Metres(limit);
        let problem = if self.clip.bake_error > limit {
            let (name, known) = (&self.clip.name, Length::Metres(self.clip.bake_error));
            let message = format!(
                "{name:?} was sampled only to within {known}, and the tolerance is {allowed}"
            );
            let problem = TOLERANCE_EXCEEDED.with(message).clip(name).distance(miss.reached);
            problem.help("sample it again for this tolerance")
        } else {
            let message = format!("{}, and the tolerance is {allowed}", miss.words(&self.clip));
            remedy(miss.locate(TOLERANCE_EXCEEDED.with(message), &self.clip))
        };
        problem.advise("accept it", "tolerance", typed(HEADROOM * deviation.total(&self.clip)))
    }

    fn report_lost_motion(&self, deviation: &Deviation, log: &mut Diagnostics) {
        for travel in deviation.travels.values() {
            if travel.source <= SMALLEST_TRAVEL || travel.result >= travel.source / 2.0 {
                continue;
            }
            let outcome = match travel.result < travel.source / 100.0 {
                true => "stands still".to_owned(),
                false => format!("moves only {}", Length::Metres(travel.result)),
            };
            let (name, clip) = (&travel.name, &self.clip.name);
            let wanted = Length::Metres(travel.source);
            let message =
                format!("{name:?} moves {wanted} in {clip:?}, but {outcome} in the output");
            let problem = MOTION_LOST.with(message).object(name).clip(clip);
            let problem = problem.distance(travel.source - travel.result);
            log.push(problem.advise("keep its motion", "tolerance", typed(travel.source / 10.0)));
        }
    }
}

/// The error of one part, the clip's `bake_error` included.
struct Reached {
    node: NodeId,
    name: String,
    time: f64,
    /// In metres.
    reached: f64,
}

impl Reached {
    fn words(&self, clip: &Clip) -> String {
        let (error, time) = (Length::Metres(self.reached), decimal(self.time, 3));
        format!("{:?} strays {error} at {time} s of {:?}", self.name, clip.name)
    }

    fn locate(&self, problem: Diagnostic, clip: &Clip) -> Diagnostic {
        problem.object(&self.name).clip(&clip.name).time(self.time).distance(self.reached)
    }
}

/// The part that is the most times over its limit, if any is over.
fn worst_miss(errors: &[Reached], limit: impl Fn(NodeId) -> f64) -> Option<&Reached> {
    let times_over = |error: &Reached| error.reached / limit(error.node);
    let misses = errors.iter().filter(|error| error.reached > limit(error.node));
    misses.max_by(|a, b| times_over(a).total_cmp(&times_over(b)))
}

/// Each skinned mesh with its joints, then each node with its parent, children first.
fn carriers(scene: &Scene) -> Vec<(NodeId, NodeId)> {
    let mut carriers = Vec::new();
    for id in scene.node_ids() {
        let joints = scene[id].skin.iter().flat_map(|&skin| &scene[skin].joints);
        carriers.extend(joints.map(|&joint| (id, joint)));
    }
    let children_first = scene.parents_first().into_iter().rev();
    carriers.extend(children_first.filter_map(|id| Some((id, scene[id].parent?))));
    carriers
}

/// A length as `--tolerance` takes it.
fn typed(metres: f64) -> String {
    Length::Metres(metres).to_string().replace(' ', "")
}
