//! Replaces the numbers that are not finite, where only the look depends on them.
//!
//! Exporters leave such numbers on triangles without area, where nobody sees them. That is no
//! reason to refuse a model, as a position or a key that is not finite is.

use bytemuck::Pod;

use super::validate::all_finite;
use super::{Array, Scene};
use crate::diagnostic::{Diagnostics, codes};

codes! {
    /// A mesh has normals, tangents, texture coordinates or vertex colours that are not finite
    /// numbers, which usually comes from faces without area. They were replaced with plain ones.
    /// Delete such faces (in Blender: Mesh, Clean Up, Degenerate Dissolve).
    NOT_FINITE = Warning "not-finite";
}

impl Scene {
    /// Mends what can be mended of a scene that has just been read, and says what it changed.
    pub(crate) fn mend(&mut self, log: &mut Diagnostics) {
        for (index, mesh) in self.meshes.iter_mut().enumerate() {
            for primitive in &mut mesh.primitives {
                let mended = [
                    ("normal", mend(&mut primitive.normals, [0.0, 1.0, 0.0])),
                    ("tangent", mend(&mut primitive.tangents, [1.0, 0.0, 0.0, 1.0])),
                    ("texture coordinate", mend(&mut primitive.uvs, [0.0; 2])),
                    ("vertex colour", mend(&mut primitive.colors, [1.0; 4])),
                ];
                for (what, first) in mended {
                    let Some(vertex) = first else { continue };
                    let message = format!(
                        "mesh {index} {:?} has a {what} that is not finite, first at vertex \
                         {vertex}",
                        mesh.name
                    );
                    let help = "a plain one stands in; look for faces without area";
                    log.push(NOT_FINITE.with(message).help(help));
                }
            }
        }
    }
}

/// Returns the first vertex whose value was replaced.
fn mend<const N: usize>(values: &mut Array<[f32; N]>, plain: [f32; N]) -> Option<usize>
where
    [f32; N]: Pod,
{
    let first = values.iter().position(|value| !all_finite(value))?;
    *values = values.iter().map(|value| if all_finite(value) { *value } else { plain }).collect();
    Some(first)
}
