//! What materials give the game's polygons: a page, flags and a colour.

use std::collections::HashMap;

use glam::Vec4;

use super::request::Request;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::Context;
use crate::formats::rvgl::binary::mesh::{DOUBLE_SIDED, NO_ENVIRONMENT_MAP, QUAD, TRANSLUCENT};
use crate::formats::rvgl::codes::TRACK_CONFLICT;
use crate::formats::rvgl::extras;
use crate::formats::rvgl::look::MaterialExtras;
use crate::formats::rvgl::track::{Pages, SlotChoice};
use crate::scene::{Alpha, Material, MaterialId};

/// What a material gives its polygons.
#[derive(Clone, Copy, Debug)]
pub(super) struct Look {
    pub(super) page: Option<u8>,
    pub(super) flags: u16,
    pub(super) color: Vec4,
}

pub(super) type Looks = HashMap<Option<MaterialId>, Look>;

/// The look of each material that the export shows. Textures that the track lacks are added to its
/// pages.
pub(super) fn looks(
    requests: &[Request<'_>],
    pages: &mut Pages,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Looks, Refused> {
    let mut looks = Looks::new();
    for request in requests {
        let scene = request.scene;
        let meshes = request.nodes.iter().filter_map(|&node| scene[node].mesh);
        for primitive in meshes.flat_map(|mesh| &scene[mesh].primitives) {
            let id = primitive.material;
            if !looks.contains_key(&id) {
                looks.insert(id, look(request, id, pages, cx, log)?);
            }
        }
    }
    Ok(looks)
}

fn look(
    request: &Request<'_>,
    id: Option<MaterialId>,
    pages: &mut Pages,
    cx: &Context<'_>,
    log: &mut Diagnostics,
) -> Result<Look, Refused> {
    let scene = request.scene;
    let plain = Material::default();
    let material = id.map_or(&plain, |id| &scene[id]);
    let remembered: MaterialExtras = extras::load(&material.extras, || material.name.clone(), log);
    let flags = remembered.flags.unwrap_or(NO_ENVIRONMENT_MAP)
        & !(QUAD | DOUBLE_SIDED | TRANSLUCENT)
        | if material.double_sided { DOUBLE_SIDED } else { 0 }
        | if material.alpha == Alpha::Blend { TRANSLUCENT } else { 0 };
    // A page that was missing on import has no picture in the scene, only its number.
    let page = match material.texture {
        Some(image) => pages.page_of(scene, image, material.alpha, remembered.page, cx, log)?,
        None => remembered.page,
    };
    if let (None, Some(page)) = (material.texture, page)
        && !matches!(request.slot_choice, SlotChoice::Home(_))
    {
        let message = format!(
            "{:?} was imported without its texture, and shows this track's page {page}",
            material.name
        );
        let help = "give the material a picture, or copy the page into this track";
        log.push(TRACK_CONFLICT.with(message).help(help));
    }
    Ok(Look { page, flags, color: material.color.into() })
}
