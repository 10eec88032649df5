//! The mesh: regions of one pool of vertices and indices, and the batches that draw them.

use super::container::{Draft, Fault, Kind, Record, Ref, in_range};
use super::vertices::{self, BARE_FLAGS, FIRST_UV_SET, Layout, Region, UV_RANGE};
use super::writer::Writer;
use super::{animated, modl, read_bounds, stored_bounds, widened_bounds};
use crate::formats::m3::model::{BOUNDS_ID, Batch, Channel, Model};
use crate::scene::body::Bounds;

/// Where the model's record refers to the mesh.
pub(super) const REFERENCES: [usize; 3] = [modl::VERTICES, modl::MESH, modl::BONE_LOOKUP];

mod division {
    pub(super) const KIND: super::Kind = super::Kind { tag: "DIV_", versions: &[(2, 52)] };
    pub(super) const INDICES: usize = 0;
    pub(super) const REGIONS: usize = 12;
    pub(super) const BATCHES: usize = 24;
    pub(super) const BOUNDS: usize = 36;
    pub(super) const IS_MODEL: usize = 48;
}

mod region {
    pub(super) const KIND: super::Kind =
        super::Kind { tag: "REGN", versions: &[(3, 36), (4, 40), (5, 48)] };
    /// These three are a first item and a count.
    pub(super) const VERTICES: usize = 8;
    pub(super) const INDICES: usize = 16;
    pub(super) const LOOKUP: usize = 26;
    pub(super) const BONE_COUNT: usize = 24;
    pub(super) const INFLUENCES: usize = 32;
    pub(super) const FIRST_BONE: usize = 34;
    /// From version 4.
    pub(super) const FLAGS: usize = 36;
    /// From version 5: range and offset.
    pub(super) const UV_MAPPING: usize = 40;

    pub(super) const IS_HIDDEN: u32 = 1;
}

mod batch {
    pub(super) const KIND: super::Kind = super::Kind { tag: "BAT_", versions: &[(1, 14)] };
    pub(super) const REGION: usize = 4;
    pub(super) const MATERIAL: usize = 10;
    pub(super) const SWITCH: usize = 12;
}

const ANIMATED_BOUNDS: Kind = Kind { tag: "MSEC", versions: &[(1, 72)] };
/// The value in that record, and its default.
const BOUNDS_VALUE: usize = 4;
const BOUNDS_DEFAULT: usize = 12;

/// What the regions take their shares of.
#[derive(Default)]
struct Pools {
    vertices: Vec<u8>,
    indices: Vec<u16>,
    bones: Vec<u16>,
}

/// `materials` holds, for each entry of the material list, its place in [`Model::materials`].
pub(super) fn read(
    root: Record<'_>,
    materials: &[Option<usize>],
    model: &mut Model,
) -> Result<(), Fault> {
    let vertices = root.array(modl::VERTICES, "U8__")?;
    if vertices.is_empty() {
        return Ok(());
    }
    let layout = Layout::new(root.get(modl::VERTEX_FLAGS))?;
    let division = root.list(modl::MESH, division::KIND)?.get(0)?;
    let indices = division.array(division::INDICES, "U16_")?;
    let pools = Pools { vertices, indices, bones: root.array(modl::BONE_LOOKUP, "U16_")? };
    let bone = |index: usize| in_range("bone", index, model.bones.len());
    pools.bones.iter().try_for_each(|&index| bone(index.into()).map(drop))?;

    let regions = division.list(division::REGIONS, region::KIND)?;
    let mut drawn = vec![false; regions.len()];
    for record in division.list(division::BATCHES, batch::KIND)?.iter() {
        let index = usize::from(record.get::<u16>(batch::REGION));
        let region = regions.get(index)?;
        if region.version >= 4 && region.get::<u32>(region::FLAGS) & region::IS_HIDDEN != 0 {
            continue;
        }
        drawn[index] = true;
        model.batches.push(Batch {
            material: materials
                [in_range("material", record.get::<u16>(batch::MATERIAL).into(), materials.len())?],
            switch: usize::try_from(record.get::<i16>(batch::SWITCH)).ok().map(bone).transpose()?,
            ..read_region(region, layout, &pools)
                .map_err(|fault| fault.within(format!("region {index}")))?
        });
    }
    model.skip("hidden mesh region", drawn.iter().filter(|drawn| !**drawn).count());
    model.skip("further UV or colour set", layout.unread_fields());
    Ok(())
}

fn read_region(record: Record<'_>, layout: Layout, pools: &Pools) -> Result<Batch, Fault> {
    fn share<'a, T>(
        pool: &'a [T],
        [first, count]: [u32; 2],
        each: usize,
        what: &str,
    ) -> Result<&'a [T], Fault> {
        let [first, count] = [first, count].map(|items| (items as usize).saturating_mul(each));
        let share = pool.get(first..).and_then(|rest| rest.get(..count));
        share.ok_or_else(|| Fault::Damaged(format!("it needs more {what} than the model has")))
    }
    let bytes = share(&pools.vertices, record.get(region::VERTICES), layout.size(), "vertices")?;
    let indices = share(&pools.indices, record.get(region::INDICES), 1, "indices")?;
    let bones =
        share(&pools.bones, record.get::<[u16; 2]>(region::LOOKUP).map(u32::from), 1, "bones")?;
    record.spend(bytes.len() + size_of_val(indices))?;

    let [uv_range, uv_offset] =
        if record.version >= 5 { record.get(region::UV_MAPPING) } else { [UV_RANGE, 0.0] };
    if !(uv_range * f32::from(i16::MIN)).is_finite() || !(2.0 * uv_offset).is_finite() {
        return Err(Fault::Damaged("its texture coordinates are not finite".into()));
    }
    let region = Region { bones, uv_range, uv_offset };
    let vertices: Vec<_> = bytes
        .chunks_exact(layout.size())
        .map(|vertex| layout.read(vertex, &region))
        .collect::<Result<_, _>>()?;
    indices
        .iter()
        .try_for_each(|&index| in_range("vertex", index.into(), vertices.len()).map(drop))?;
    Ok(Batch { vertices, triangles: indices.as_chunks().0.to_vec(), ..Batch::default() })
}

pub(super) fn write(model: &Model, file: &mut Writer<'_>, root: Draft) -> Draft {
    let mut pools = Pools::default();
    let (mut regions, mut batches, mut first_vertex) = (Vec::new(), Vec::new(), 0);
    for (index, batch) in model.batches.iter().enumerate() {
        let vertices = [first_vertex, batch.vertices.len() as u32];
        first_vertex += vertices[1];
        regions.push(write_region(batch, &mut pools).put(region::VERTICES, vertices));
        let record = batch::KIND
            .draft()
            .put(batch::REGION, index as u16)
            .put(batch::MATERIAL, batch.material.unwrap_or(0) as u16)
            .put(batch::SWITCH, batch.switch.map_or(-1, |bone| bone as i16));
        batches.push(record);
    }
    let has_mesh = !model.batches.is_empty();
    let division = division::KIND
        .draft()
        .put(division::INDICES, file.array("U16_", &pools.indices))
        .put(division::REGIONS, file.list(region::KIND, regions))
        .put(division::BATCHES, file.list(batch::KIND, batches))
        .put(division::BOUNDS, file.list(ANIMATED_BOUNDS, [write_bounds(model)]))
        .put(division::IS_MODEL, u32::from(!crate::formats::m3::is_m3a(&model.file)));
    root.put(modl::VERTEX_FLAGS, BARE_FLAGS | if has_mesh { FIRST_UV_SET } else { 0 })
        .put(modl::VERTICES, file.array("U8__", &pools.vertices))
        .put(modl::MESH, file.list(division::KIND, [division]))
        .put(modl::BONE_LOOKUP, file.array("U16_", &pools.bones))
}

fn write_region(batch: &Batch, pools: &mut Pools) -> Draft {
    let mut bones: Vec<u16> =
        batch.vertices.iter().flat_map(|v| v.influences()).map(|(bone, _)| bone).collect();
    bones.sort_unstable();
    bones.dedup();
    let most_influences =
        batch.vertices.iter().map(|vertex| vertex.influences().count()).max().unwrap_or(0);
    let record = region::KIND
        .draft()
        .put(region::INDICES, [pools.indices.len() as u32, 3 * batch.triangles.len() as u32])
        .put(region::BONE_COUNT, bones.len() as u16)
        .put(region::LOOKUP, [pools.bones.len() as u16, bones.len() as u16])
        .put(region::INFLUENCES, [most_influences as u8, 1])
        .put(region::FIRST_BONE, bones.first().copied().unwrap_or(0));
    batch.vertices.iter().for_each(|vertex| vertices::write(vertex, &bones, &mut pools.vertices));
    pools.indices.extend(batch.triangles.as_flattened());
    pools.bones.extend(bones);
    record
}

/// The sections that the mesh's own record leads to.
pub(super) fn sections_within(root: Record<'_>) -> Vec<u32> {
    let places = [division::INDICES, division::REGIONS, division::BATCHES, division::BOUNDS];
    let divisions = root.list(modl::MESH, division::KIND);
    divisions.iter().flat_map(|list| list.iter()).flat_map(|it| it.entries(places)).collect()
}

/// Makes the mesh's bounds in an existing file hold the clips of `model`, unless clips bring their
/// own.
pub(super) fn widen_bounds(
    root: Record<'_>,
    model: &Model,
    file: &mut Writer<'_>,
) -> Result<(), Fault> {
    if model.batches.is_empty() || model.animated_ids.contains(&BOUNDS_ID) {
        return Ok(());
    }
    let division = root.list(modl::MESH, division::KIND)?.get(0)?;
    let Some(record) = division.list(division::BOUNDS, ANIMATED_BOUNDS)?.iter().next() else {
        return Ok(());
    };
    widened_bounds(read_bounds(record.get(BOUNDS_DEFAULT)), model).map_or(Ok(()), |wider| {
        let record = record.draft().put(BOUNDS_DEFAULT, stored_bounds(Some(wider)));
        file.patch(division.get::<Ref>(division::BOUNDS)[1], &record)
    })
}

/// These bounds hold wherever no clip animates them, so they enclose every pose.
fn write_bounds(model: &Model) -> Draft {
    let all = model.sequences.iter().filter_map(|sequence| sequence.bounds).chain(model.bounds);
    let bounds = all.reduce(|all: Bounds, one| all.with([one.min, one.max]));
    let channel = Channel { id: BOUNDS_ID, stepped: false };
    animated::put(
        ANIMATED_BOUNDS.draft(),
        BOUNDS_VALUE,
        channel,
        true,
        [stored_bounds(bounds), [0.0; 7]],
    )
}
