//! Packs steps into actors.
//!
//! A groove moves along the axes of its actor's parent, and any animation throws the actor's own
//! rotation and scale away. What a groove cannot say goes into still dummy actors above and below
//! it.

use glam::{DAffine3, DMat3, DVec3};

use super::{rounded_vector, sizer};
use crate::formats::groove::definition::{Action, Animation, Course, Groove, Path};
use crate::formats::groove::playback::Moment;

/// The games replace a circle's z of exactly 0.
const NEARLY_ZERO: f64 = 0.000_001;

/// One factor of a motion.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    Still(DAffine3),
    /// A path about the origin, an animation or a lollipop.
    Moving(Groove),
    /// A throb on a dummy, which takes the model [`sizer`].
    Sized(Groove),
}

impl Step {
    pub(crate) fn path(path: Path) -> Self {
        Self::Moving(Groove { path: Some(path), ..Groove::default() })
    }

    pub(crate) fn animation(action: Action) -> Self {
        Self::Moving(animated(action))
    }

    pub(super) fn sized(action: Action) -> Self {
        Self::Sized(animated(action))
    }

    /// The product of `steps`, for a part whose model measures `size`.
    pub(super) fn play(steps: &[Self], size: DVec3, moment: Moment<'_>) -> DAffine3 {
        let matrix = |step: &Self| match step {
            Self::Still(matrix) => *matrix,
            Self::Moving(groove) => groove.play(&DAffine3::IDENTITY, size, moment),
            Self::Sized(groove) => groove.play(&DAffine3::IDENTITY, sizer().size(), moment),
        };
        steps.iter().map(matrix).fold(DAffine3::IDENTITY, |outer, inner| outer * inner)
    }
}

fn animated(action: Action) -> Groove {
    Groove { animation: Some(Animation { centre: DVec3::ZERO, action }), ..Groove::default() }
}

/// What is too small to be worth an actor or a decimal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slack {
    /// In game units.
    pub(crate) length: f64,
    /// Of an entry of a rotation or scale matrix.
    pub(crate) ratio: f64,
}

/// One actor of a chain.
#[derive(Clone, Debug, Default)]
pub(crate) struct Link {
    pub(crate) matrix: DAffine3,
    /// Without an actor's name or a trigger.
    pub(crate) groove: Option<Groove>,
    /// Takes the model [`sizer`].
    pub(crate) sized: bool,
}

impl Link {
    /// A groove with only a path keeps the rotation and scale of its actor.
    fn only_travels(&self) -> bool {
        self.groove.as_ref().is_some_and(|groove| !groove.discards_rest())
    }
}

/// Nested actors, outermost first.
pub(crate) struct Chain {
    links: Vec<Link>,
    /// What still has to come after them.
    pending: DAffine3,
    slack: Slack,
}

impl Chain {
    pub(crate) fn new<'a>(steps: impl IntoIterator<Item = &'a Step>, slack: Slack) -> Self {
        let mut chain = Self { links: Vec::new(), pending: DAffine3::IDENTITY, slack };
        for step in steps {
            match step {
                Step::Still(matrix) => chain.pending *= *matrix,
                Step::Moving(groove) => chain.push(groove, false),
                Step::Sized(groove) => chain.push(groove, true),
            }
        }
        chain
    }

    /// The actors, the last of which has the part's own space and holds its model.
    pub(crate) fn finish(mut self, for_dethrace: bool) -> Vec<Link> {
        let pending = self.take_pending();
        match self.links.last_mut().filter(|last| !last.sized) {
            Some(_) if pending == DAffine3::IDENTITY => {}
            // A translation after an animation is the same animation about another centre.
            Some(Link {
                matrix,
                groove: Some(Groove { animation: Some(animation), lollipop: None, .. }),
                ..
            }) if pending.matrix3 == DMat3::IDENTITY => {
                animation.centre = rounded_vector(animation.centre - pending.translation, 1e-7);
                matrix.translation += pending.translation;
            }
            _ => self.links.push(Link { matrix: pending, ..Link::default() }),
        }
        self.centred(for_dethrace)
    }

    /// The actors, and a last one with exactly this `matrix`. If that one is `still`, it may take
    /// in what precedes it.
    pub(crate) fn finish_with(
        mut self,
        mut matrix: DAffine3,
        still: bool,
        for_dethrace: bool,
    ) -> Vec<Link> {
        match self.take_pending() {
            pending if pending == DAffine3::IDENTITY => {}
            pending if still => matrix = pending * matrix,
            pending => self.links.push(Link { matrix: pending, ..Link::default() }),
        }
        self.links.push(Link { matrix, ..Link::default() });
        self.centred(for_dethrace)
    }

    fn push(&mut self, groove: &Groove, sized: bool) {
        let mut matrix = self.take_pending();
        if matrix.matrix3 != DMat3::IDENTITY {
            self.links.push(Link { matrix: std::mem::take(&mut matrix), ..Link::default() });
        }
        // One groove holds a path, then an animation, then a lollipop.
        let last = self
            .links
            .last_mut()
            .filter(|last| last.matrix.matrix3 == DMat3::IDENTITY && !last.sized);
        match last.and_then(|last| Some((last.groove.as_mut()?, &mut last.sized))) {
            Some((last, last_sized)) if groove.animation.is_some() && !last.discards_rest() => {
                (last.animation, *last_sized) = (groove.animation.clone(), sized);
            }
            Some((last, _)) if groove.lollipop.is_some() && matrix == DAffine3::IDENTITY => {
                last.lollipop = groove.lollipop
            }
            _ => self.links.push(Link { matrix, groove: Some(groove.clone()), sized }),
        }
    }

    /// What is pending, less what is negligible and what the last actor can take into its own
    /// matrix.
    fn take_pending(&mut self) -> DAffine3 {
        let mut pending = std::mem::take(&mut self.pending);
        if pending.matrix3.abs_diff_eq(DMat3::IDENTITY, self.slack.ratio) {
            pending.matrix3 = DMat3::IDENTITY;
        }
        if pending.translation.length() <= self.slack.length {
            pending.translation = DVec3::ZERO;
        }
        if let Some(last) = self.links.last_mut().filter(|last| last.only_travels()) {
            last.matrix *= std::mem::take(&mut pending);
        }
        pending
    }

    /// Gives each circle its whole centre. dethrace confuses a centre's y and z, so for it a dummy
    /// takes the centre.
    fn centred(self, for_dethrace: bool) -> Vec<Link> {
        let mut links = Vec::new();
        for mut link in self.links {
            if let Some(path) = link.groove.as_mut().and_then(|groove| groove.path.as_mut()) {
                let home = &mut link.matrix.translation;
                let moves_z =
                    !matches!(path.course, Course::Straight { distance } if distance.z == 0.0);
                if for_dethrace && moves_z && home.y != home.z {
                    links.push(Link {
                        matrix: DAffine3::from_translation(std::mem::take(home)),
                        ..Link::default()
                    });
                }
                if let Course::Circular { .. } = path.course {
                    let centre = rounded_vector(*home, 1e-7);
                    path.centre = if centre.z == 0.0 { centre.with_z(NEARLY_ZERO) } else { centre };
                }
            }
            links.push(link);
        }
        links
    }
}
