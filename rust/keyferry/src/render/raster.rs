//! Fills triangles. The picture is cut into bands of a fixed height, each drawn on its own.

use std::ops::Range;

use glam::{DVec2, Vec3, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use super::surface::Blending;
use super::triangles::Triangle;

/// In pixels.
const BAND_HEIGHT: usize = 8;

/// Triangles in the order of their drawing, sorted into bands.
pub(super) struct Canvas<'a> {
    /// In pixels.
    width: usize,
    height: usize,
    /// Along each side of a pixel.
    samples: usize,
    triangles: Vec<Triangle<'a>>,
    /// The indices of the triangles that reach into each.
    bands: Vec<Vec<usize>>,
}

/// How many samples of a picture show what.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Coverage {
    /// Anything but scenery.
    pub(crate) subject: usize,
    pub(crate) scenery: usize,
}

#[derive(Clone, Copy)]
struct Sample {
    /// sRGB times alpha, and alpha.
    color: Vec4,
    /// Of the nearest surface that hides what is behind it.
    distance: f32,
    /// Something other than scenery is seen here.
    shows_subject: bool,
}

impl<'a> Canvas<'a> {
    pub(super) fn new(size: [u32; 2], samples: u32, mut triangles: Vec<Triangle<'a>>) -> Self {
        let ([width, height], samples) = (size.map(|side| side as usize), samples as usize);
        // What hides comes first, in any order. The rest is laid over it from far to near.
        let turn = |triangle: &Triangle<'_>| match triangle.surface.blending {
            Blending::Hides(_) => f32::NEG_INFINITY,
            _ => -triangle.corners.iter().map(|corner| corner.distance).sum::<f32>(),
        };
        triangles.retain(|triangle| triangle.corners.iter().all(|it| it.place.is_finite()));
        triangles.sort_by(|a, b| turn(a).total_cmp(&turn(b)));
        let mut bands = vec![Vec::new(); height.div_ceil(BAND_HEIGHT)];
        for (index, triangle) in triangles.iter().enumerate() {
            let [a, b, c] = triangle.corners.map(|corner| corner.place);
            let (least, most) = (a.min(b).min(c), a.max(b).max(c));
            let rows = centres_between(least.y, most.y, 0..height * samples);
            if !rows.is_empty() && !centres_between(least.x, most.x, 0..width * samples).is_empty()
            {
                let band_of = |row: usize| row / (BAND_HEIGHT * samples);
                let reached = &mut bands[band_of(rows.start)..=band_of(rows.end - 1)];
                reached.iter_mut().for_each(|band| band.push(index));
            }
        }
        Self { width, height, samples, triangles, bands }
    }

    pub(super) fn picture(&self, background: Option<[u8; 3]>) -> RgbaImage {
        let background = background.map(|color| Vec3::from(color.map(f32::from)) / 255.0);
        let mut picture = RgbaImage::new(self.width as u32, self.height as u32);
        let bands = picture.par_chunks_mut(4 * self.width * BAND_HEIGHT).enumerate();
        bands.for_each(|(band, bytes)| {
            let samples = self.draw_band(band);
            for (index, pixel) in bytes.chunks_exact_mut(4).enumerate() {
                let mean = self.mean(&samples, index % self.width, index / self.width);
                pixel.copy_from_slice(&finished(mean, background));
            }
        });
        picture
    }

    pub(super) fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for sample in (0..self.bands.len()).flat_map(|band| self.draw_band(band)) {
            if sample.shows_subject {
                coverage.subject += 1;
            } else if sample.distance.is_finite() {
                coverage.scenery += 1;
            }
        }
        coverage
    }

    fn draw_band(&self, band: usize) -> Vec<Sample> {
        let first_row = band * BAND_HEIGHT * self.samples;
        let rows = first_row..((band + 1) * BAND_HEIGHT).min(self.height) * self.samples;
        let empty = Sample { color: Vec4::ZERO, distance: f32::INFINITY, shows_subject: false };
        let stride = self.width * self.samples;
        let mut samples = vec![empty; stride * rows.len()];
        for &index in &self.bands[band] {
            fill(&self.triangles[index], rows.clone(), stride, &mut samples);
        }
        samples
    }

    /// Of the samples of the pixel at `x` and `y` within a band.
    fn mean(&self, band: &[Sample], x: usize, y: usize) -> Vec4 {
        let mut sum = Vec4::ZERO;
        for row in y * self.samples..(y + 1) * self.samples {
            let first = (row * self.width + x) * self.samples;
            band[first..first + self.samples].iter().for_each(|sample| sum += sample.color);
        }
        sum / (self.samples * self.samples) as f32
    }
}

/// The bytes of a pixel whose colour has been multiplied by its alpha.
fn finished(color: Vec4, background: Option<Vec3>) -> [u8; 4] {
    let color = match background {
        Some(behind) => color + behind.extend(1.0) * (1.0 - color.w),
        None => {
            // Added light has no alpha of its own, and needs some to be seen.
            let alpha = color.max_element();
            (color.truncate() / alpha.max(1e-6)).extend(alpha)
        }
    };
    (color * 255.0 + 0.5).to_array().map(|channel| channel as u8)
}

/// The samples among `all` whose centres lie from `from` to just before `to`. Neighbouring
/// triangles so share no sample, and leave none out.
fn centres_between(from: f64, to: f64, all: Range<usize>) -> Range<usize> {
    let first_after = |edge: f64| ((edge - 0.5).ceil() as usize).clamp(all.start, all.end);
    first_after(from)..first_after(to).max(first_after(from))
}

/// Draws a triangle into the `rows` of the picture that `samples` hold.
fn fill(triangle: &Triangle<'_>, rows: Range<usize>, stride: usize, samples: &mut [Sample]) {
    let mut corners = triangle.corners;
    corners.sort_by(|a, b| a.place.y.total_cmp(&b.place.y));
    let [top, middle, bottom] = corners.map(|corner| corner.place);
    let area = (middle - top).perp_dot(bottom - top);
    let shrinks = Vec3::from(corners.map(|corner| corner.shrink));
    let distances = Vec3::from(corners.map(|corner| corner.distance));
    let [a, b, c] = corners;
    // In perspective, a sample's area on the texture grows with the cube of its distance.
    let uv_area = (b.uv - a.uv).perp_dot(c.uv - a.uv);
    let footprint = (uv_area / area as f32).abs() * shrinks.element_product();

    for row in centres_between(top.y, bottom.y, rows.clone()) {
        let y = row as f64 + 0.5;
        let crossing =
            |from: DVec2, to: DVec2| from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y);
        let long = crossing(top, bottom);
        let short = if y < middle.y { crossing(top, middle) } else { crossing(middle, bottom) };
        for column in centres_between(long.min(short), long.max(short), 0..stride) {
            let offset = DVec2::new(column as f64 + 0.5, y) - top;
            let second = (offset.perp_dot(bottom - top) / area) as f32;
            let third = ((middle - top).perp_dot(offset) / area) as f32;
            let shrunk = Vec3::new(1.0 - second - third, second, third) * shrinks;
            let shrink = shrunk.element_sum();
            let weights = shrunk / shrink;
            let distance = weights.dot(distances);
            let sample = &mut samples[(row - rows.start) * stride + column];
            if distance <= sample.distance {
                let tint = a.tint * weights.x + b.tint * weights.y + c.tint * weights.z;
                let uv = a.uv * weights.x + b.uv * weights.y + c.uv * weights.z;
                let color =
                    triangle.surface.shade(tint, uv, footprint / (shrink * shrink * shrink));
                sample.cover(color, distance, triangle);
            }
        }
    }
}

impl Sample {
    fn cover(&mut self, color: Vec4, distance: f32, triangle: &Triangle<'_>) {
        match triangle.surface.blending {
            Blending::Hides(cutoff) if color.w < cutoff => return,
            Blending::Hides(_) => {
                *self = Self { color: color.with_w(1.0), distance, shows_subject: false }
            }
            Blending::Mixes => self.color = self.color.lerp(color.with_w(1.0), color.w),
            Blending::Adds => self.color = (self.color + color.with_w(0.0)).min(Vec4::ONE),
        }
        self.shows_subject |= !triangle.is_scenery;
    }
}
