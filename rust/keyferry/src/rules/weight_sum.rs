//! A vertex's weights sum to 1.

use super::weights::{counted_vertices, is_broken, rewrite, skinned_meshes, stored, vertices};
use super::{Finding, Profile, Rule, Setting, Subject};
use crate::diagnostic::{Diagnostics, Severity, codes};
use crate::scene::{Mesh, Primitive, Scene};
use crate::wording::decimal;

codes! {
    /// The bone weights of a vertex do not sum to 1, which drags it towards the origin in a game.
    /// The limit is 0.001; weights stored as integers must be exact. The fix divides them by their
    /// sum, as glTF viewers do, so nothing moves. A negative weight, or a vertex with no weight at
    /// all, is an error without a fix: paint it.
    CODE = Warning "weight-sum";
}

pub(super) const RULE: Rule =
    Rule { profiles: &[Profile::Sc2, Profile::Tpf], check, fix: Some(fix) };

const LARGEST_FLOAT_ERROR: f64 = 1e-3;
/// Steps of a 16-bit weight. Those of an 8-bit one are among them.
const INTEGER_STEPS: f64 = 65_535.0;

/// The sums that are off, of the vertices that are not broken.
fn wrong_sums(primitive: &Primitive) -> impl Iterator<Item = f64> {
    let on_a_step = |&weight: &f32| (f64::from(weight) * INTEGER_STEPS + 0.01).fract() < 0.02;
    let integers =
        primitive.influences.iter().all(|set| set.weights.as_flattened().iter().all(on_a_step));
    let limit = if integers { 0.5 / INTEGER_STEPS } else { LARGEST_FLOAT_ERROR };
    let sound = vertices(primitive).filter(|&vertex| !is_broken(primitive, vertex));
    sound
        .map(|vertex| stored(primitive, vertex).map(f64::from).sum())
        .filter(move |sum: &f64| (sum - 1.0).abs() > limit)
}

/// How many sums are off, and the worst.
fn summary(mesh: &Mesh) -> Option<(String, String)> {
    let sums: Vec<f64> = mesh.primitives.iter().flat_map(wrong_sums).collect();
    let worst = sums.iter().max_by(|a, b| (*a - 1.0).abs().total_cmp(&(*b - 1.0).abs()))?;
    Some((counted_vertices(sums.len()), decimal(*worst, 5)))
}

fn broken(mesh: &Mesh) -> usize {
    mesh.primitives.iter().map(|p| vertices(p).filter(|&vertex| is_broken(p, vertex)).count()).sum()
}

fn check(scene: &Scene, setting: &Setting<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (node, mesh) in skinned_meshes(scene, setting, &CODE) {
        let name = scene.label(node);
        let unweighted = Some(broken(&scene[mesh]))
            .filter(|&count| count > 0)
            .map(counted_vertices)
            .map(|count| {
                let problem = CODE.with(format!(
                    "{name:?} has {count} with no weight, or a negative or invalid one"
                ));
                problem
                    .severity(Severity::Error)
                    .help("give every vertex a weight above 0 on some bone")
            });
        let off = summary(&scene[mesh]).map(|(count, worst)| {
            let problem = CODE.with(format!(
                "{name:?} has {count} whose weights do not sum to 1; the worst sum is {worst}"
            ));
            problem.help(
                "normalise the weights before exporting (in Blender: Weights > Normalize All)",
            )
        });
        let problems = unweighted.into_iter().chain(off);
        findings.extend(
            problems.map(|d| Finding {
                diagnostic: d.object(&name),
                subject: Some(Subject::Node(node)),
            }),
        );
    }
    findings
}

fn fix(scene: &mut Scene, setting: &Setting<'_>, log: &mut Diagnostics) {
    for (node, mesh) in skinned_meshes(scene, setting, &CODE) {
        let Some((count, worst)) = summary(&scene[mesh]).filter(|_| broken(&scene[mesh]) == 0)
        else {
            continue;
        };
        let primitives = scene[mesh]
            .primitives
            .iter_mut()
            .filter(|primitive| wrong_sums(primitive).next().is_some());
        primitives.for_each(|primitive| rewrite(primitive, usize::MAX));
        let name = scene.label(node);
        let message = format!(
            "scaled the weights on {count} of {name:?} to sum to 1; the worst sum was {worst}"
        );
        log.push(CODE.with(message).object(name).distance(0.0));
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::*;
    use super::*;

    #[test]
    fn sums_beyond_the_limit_are_normalised() {
        assert_eq!(found(&CODE, &skinned(&[&[(0, 0.5), (1, 0.5009)]])), NOTHING);
        let mut scene = skinned(&[&[(0, 0.5), (1, 0.5011)], &[(2, 0.25), (3, 0.25)]]);
        let expected =
            "scaled the weights on 2 vertices of \"Body\" to sum to 1; the worst sum was 0.5";
        assert_eq!(fixed(&CODE, &mut scene), [expected]);
        assert_eq!(scene.meshes[0].primitives[0].influences[0].weights[1], [0.5, 0.5, 0.0, 0.0]);
    }

    #[test]
    fn integers_must_be_exact() {
        let faults = |second: f32| {
            found(&CODE, &skinned(&[&[(0, 3e4 / 65_535.0), (1, second / 65_535.0)]])).len()
        };
        assert_eq!([faults(35_535.0), faults(35_534.0)], [0, 1]);
    }

    #[test]
    fn broken_weights_have_no_fix() {
        let mut scene = skinned(&[&[(0, 1.5), (1, -0.5)], &[], &[(0, 0.0)]]);
        assert_eq!(
            fixed(&CODE, &mut scene),
            ["\"Body\" has 3 vertices with no weight, or a negative or invalid one"]
        );
    }
}
