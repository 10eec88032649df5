//! Where the camera stands so that its subject fills the picture.

use glam::{DMat3, DVec2, DVec3};

use crate::scene::body::Bounds;

/// The longest side of a picture, in pixels.
pub(crate) const LONGEST_SIDE: u32 = 4096;

/// What picture is wanted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Framing {
    /// From the subject towards the camera. +Y is up in the picture.
    pub(crate) toward_camera: DVec3,
    /// In pixels. `None` is as wide as the subject needs, and suits only a parallel view.
    pub(crate) width: Option<u32>,
    /// In pixels.
    pub(crate) height: u32,
    /// From top to bottom, in degrees; 0 for a parallel view.
    pub(crate) field_of_view: f64,
    /// The share of the picture's width or height that the subject takes, up to 1.
    pub(crate) fill: f64,
}

impl Framing {
    pub(super) fn empty_extent(&self) -> Extent {
        let back = self.toward_camera.normalize_or(DVec3::Z);
        let right = DVec3::Y.cross(back).normalize_or(DVec3::X);
        let aspect = f64::from(self.width.unwrap_or(self.height)) / f64::from(self.height);
        Extent {
            framing: *self,
            view_from_world: DMat3::from_cols(right, back.cross(right), back).transpose(),
            slope: DVec2::new(aspect, 1.0) * (self.field_of_view / 2.0).to_radians().tan(),
            high: DVec3::NEG_INFINITY,
            low: DVec3::NEG_INFINITY,
        }
    }
}

/// How far out each side of the view's pyramid must be to hold the points so far.
pub(super) struct Extent {
    framing: Framing,
    view_from_world: DMat3,
    /// Half the picture's width and height at a distance of 1.
    slope: DVec2,
    /// The right, the top and the front.
    high: DVec3,
    /// The left, the bottom and the back, each negated.
    low: DVec3,
}

impl Extent {
    pub(super) fn add(&mut self, point: DVec3) {
        let seen = self.view_from_world * point;
        let widening = (self.slope * self.framing.fill * seen.z).extend(0.0);
        self.high = self.high.max(widening + seen);
        self.low = self.low.max(widening - seen);
    }

    pub(super) fn camera(self) -> Camera {
        let Framing { width, height, fill, .. } = self.framing;
        let is_empty = !self.high.is_finite();
        let (high, low) = if is_empty { (DVec3::ONE, DVec3::ONE) } else { (self.high, self.low) };
        let centre = ((high - low) / 2.0).truncate();
        let half = ((high + low) / 2.0).truncate();
        let depth = high.z + low.z;
        if self.slope.y > 0.0 {
            let fitting = (half / (self.slope * fill)).max_element();
            let z = fitting.max(high.z + 0.05 * depth + 1e-9);
            return Camera {
                size: [width.unwrap_or(height), height],
                view_from_world: self.view_from_world,
                eye: centre.extend(z),
                pixels_per_unit: f64::from(height) / (2.0 * self.slope.y),
                shift: DVec2::ZERO,
                near: Some(0.02 * (z - high.z)),
            };
        }
        let half = half.max(DVec2::splat(1e-9));
        let needed = (f64::from(height) * half.x / half.y).round() as u32;
        let size = [width.unwrap_or(needed.clamp(1, LONGEST_SIDE)), height];
        Camera {
            size,
            view_from_world: self.view_from_world,
            eye: centre.extend(high.z + depth),
            pixels_per_unit: fill * (DVec2::from(size.map(f64::from)) / (2.0 * half)).min_element(),
            shift: DVec2::ZERO,
            near: None,
        }
    }
}

/// A view of a scene, in perspective or parallel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Camera {
    /// Width and height, in pixels.
    pub(crate) size: [u32; 2],
    /// In the view X is right, Y is up, and the camera looks along -Z.
    pub(super) view_from_world: DMat3,
    /// Where the camera is, in the view's axes.
    eye: DVec3,
    /// In perspective, at a distance of 1.
    pixels_per_unit: f64,
    /// Of the whole picture, in pixels.
    shift: DVec2,
    /// In perspective, the distance within which nothing is drawn.
    pub(super) near: Option<f64>,
}

impl Camera {
    /// A point of the world as seen from the camera.
    pub(super) fn see(&self, point: DVec3) -> DVec3 {
        self.view_from_world * point - self.eye
    }

    /// A seen point's place in pixels from the top left, and how much distance shrinks it.
    pub(super) fn project(&self, seen: DVec3) -> (DVec2, f64) {
        let shrink = if self.near.is_some() { -1.0 / seen.z } else { 1.0 };
        let offset = DVec2::new(seen.x, -seen.y) * (self.pixels_per_unit * shrink);
        (self.middle() + self.shift + offset, shrink)
    }

    /// With a box of pixels moved to the middle of the picture.
    pub(super) fn centred_on(self, outline: Bounds) -> Self {
        Self { shift: self.shift + self.middle() - outline.centre().truncate(), ..self }
    }

    fn middle(&self) -> DVec2 {
        DVec2::from(self.size.map(f64::from)) / 2.0
    }
}
