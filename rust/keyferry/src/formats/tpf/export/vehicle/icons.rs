//! The pictures of a vehicle in the game's menus.

use glam::DVec3;
use image::RgbaImage;

use crate::diagnostic::{Diagnostics, Refused};
use crate::export::outputs::{Outputs, Ownership, SEAL_BYTES, seal};
use crate::files::{name_of, stem_of};
use crate::formats::tpf::export::paths::Paths;
use crate::formats::tpf::export::{Export, only_errors};
use crate::formats::tpf::model::split_lod;
use crate::formats::tpf::references::{Game, Kind};
use crate::render::{Framing, Renderer};

/// Points along each side of a pixel.
const SAMPLES: u32 = 3;

#[derive(Clone, Copy)]
enum View {
    /// From the right, so that the vehicle faces right; this many pixels high.
    Side(u32),
    /// From the front, the right and above, for the store.
    Store,
}

/// The files that the game looks for, and what each shows.
fn icons(paths: Paths<'_>) -> Vec<(String, View)> {
    let stem = stem_of(paths.model);
    if paths.game == Game::Tf3 {
        let beside = paths.model.strip_suffix(name_of(paths.model)).unwrap_or_default();
        let path = |ending: &str| format!("{beside}icons/{stem}_{ending}.tga");
        return vec![
            (path("icon_small@2x"), View::Side(112)),
            (path("icon20@2x"), View::Side(40)),
            (path("store"), View::Store),
        ];
    }
    let path = |folder: &str| {
        paths.file(Kind::Texture, &format!("ui/{folder}/{}{stem}@2x.tga", paths.below_models()))
    };
    vec![(path("models_small"), View::Side(112)), (path("models_20"), View::Side(40))]
}

/// Draws the icons of each of `models`. One that the user has painted or put there stays.
pub(super) fn write(
    export: &Export<'_>,
    models: &[Paths<'_>],
    outputs: &mut Outputs<'_>,
    log: &mut Diagnostics,
) -> Result<(), Refused> {
    let mut scene = export.scene.clone();
    let level = |name: &str| split_lod(name).1.unwrap_or(0);
    let roots = scene.nodes.iter().filter(|node| node.parent.is_none());
    let nearest = roots.map(|root| level(&root.name)).min();
    for root in scene.nodes.iter_mut().filter(|node| node.parent.is_none()) {
        root.visible &= Some(level(&root.name)) == nearest;
    }
    // The materials have already told of any texture that cannot be read.
    let renderer = only_errors(log, |log| Renderer::new(&scene, Vec::new(), log))?;
    for (path, view) in models.iter().flat_map(|&paths| icons(paths)) {
        export.cx.checkpoint(log)?;
        match outputs.existing(&path) {
            Some(theirs) if ownership(&theirs) != Ownership::Untouched => {
                outputs.leave(&path, theirs, false)
            }
            _ => {
                let camera = renderer.frame(&framing(view, export), &[0.0]);
                let picture = renderer.draw(&camera, 0.0, SAMPLES, None);
                outputs.replace(&path, tga(&picture), Ownership::Untouched);
            }
        }
    }
    Ok(())
}

/// Removes the icons that we drew.
pub(crate) fn remove(outputs: &mut Outputs<'_>, paths: Paths<'_>) {
    for (path, _) in icons(paths) {
        let old = outputs.existing(&path).map(|old| ownership(&old));
        if let Some(ownership) = old.filter(|&it| it != Ownership::Foreign) {
            outputs.remove(&path, ownership);
        }
    }
}

fn framing(view: View, export: &Export<'_>) -> Framing {
    let toward = |direction: DVec3| export.axes.direction(direction);
    match view {
        View::Side(height) => Framing {
            toward_camera: toward(DVec3::NEG_Y),
            width: None,
            height,
            field_of_view: 0.0,
            fill: 1.0,
        },
        View::Store => Framing {
            toward_camera: toward(DVec3::new(1.0, -1.0, 0.3)),
            width: Some(453),
            height: 224,
            field_of_view: 18.0,
            fill: 0.94,
        },
    }
}

fn ownership(file: &[u8]) -> Ownership {
    Ownership::of_seal(file, file.len().saturating_sub(SEAL_BYTES)).unwrap_or(Ownership::Foreign)
}

/// The plainest kind of TGA, which the `image` crate does not write: 32 bits, not compressed, and
/// the bottom row first. Its seal comes after the pixels, where readers do not look.
fn tga(picture: &RgbaImage) -> Vec<u8> {
    const TRUE_COLOR: u8 = 2;
    const ALPHA_BITS: u8 = 8;
    let mut file = vec![0, 0, TRUE_COLOR, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    file.extend(
        [picture.width(), picture.height()]
            .into_iter()
            .flat_map(|side| (side as u16).to_le_bytes()),
    );
    file.extend([32, ALPHA_BITS]);
    for pixel in picture.rows().rev().flatten() {
        let [red, green, blue, alpha] = pixel.0;
        file.extend([blue, green, red, alpha]);
    }
    let end = file.len();
    file.resize(end + SEAL_BYTES, 0);
    seal(&mut file, end);
    file
}
