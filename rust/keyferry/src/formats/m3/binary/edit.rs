//! Changes the clips of an existing file, and leaves all else in it as it is.

use std::collections::BTreeMap;

use super::clips::{self, ClipTables, Fate};
use super::container::{Fault, Reader, Record};
use super::mark::{self, Mark};
use super::writer::Writer;
use super::{
    bones, materials, mesh, modl, read_bounds, root, stored_bounds, unlink, widened_bounds,
};
use crate::formats::m3::model::Model;

/// `file` with the clips of `model`, which is otherwise what was read from it. Each clip takes the
/// place that `places` gives it, or else follows the others.
pub(super) fn with_clips(
    file: &[u8],
    model: &Model,
    places: &[Option<usize>],
) -> Result<Vec<u8>, Fault> {
    let reader = Reader::open(file)?;
    let root = root(&reader)?;
    let fates = places.iter().flatten().map(|&place| (place, Fate::Replaced)).collect();
    let (mut writer, mut tables) = open(file, root, &fates)?;
    bones::animate(root, model, &mut writer)?;
    materials::animate(root, model, &mut writer)?;
    mesh::widen_bounds(root, model, &mut writer)?;
    for (clip, &place) in model.sequences.iter().zip(places) {
        tables.add(clip, place, &mut writer);
    }
    let mut record = tables.finish(&mut writer, root.draft());
    if let Some(wider) = widened_bounds(read_bounds(root.get(modl::BOUNDS)), model) {
        record = record.put(modl::BOUNDS, stored_bounds(Some(wider)));
    }
    writer.put_root(&record)?;
    Ok(writer.finish())
}

/// `file` without the clips at these places.
pub(super) fn without_clips(file: &[u8], places: &[usize]) -> Result<Vec<u8>, Fault> {
    let reader = Reader::open(file)?;
    let root = root(&reader)?;
    let fates = places.iter().map(|&place| (place, Fate::Removed)).collect();
    let (mut writer, tables) = open(file, root, &fates)?;
    let record = tables.finish(&mut writer, root.draft());
    writer.put_root(&record)?;
    Ok(writer.finish())
}

fn open<'a>(
    file: &'a [u8],
    root: Record<'_>,
    fates: &BTreeMap<usize, Fate>,
) -> Result<(Writer<'a>, ClipTables), Fault> {
    let mut writer = Writer::open(file, mark::end_of_sections(file), Mark::fixed_bytes(file))?;
    let (tables, sections) = ClipTables::read(root, fates)?;
    writer.release(sections);
    Ok((writer, tables))
}

/// An .m3a with the clips of `model` and all that the model in `base` holds but its mesh and its
/// own clips. Real ones also keep the materials, emitters and lights that their tracks drive.
pub(super) fn clips_with_owners(base: &[u8], model: &Model) -> Result<Vec<u8>, Fault> {
    let reader = Reader::open(base)?;
    let root = root(&reader)?;
    let mut writer = Writer::open(base, mark::end_of_sections(base), 0)?;
    bones::animate(root, model, &mut writer)?;
    materials::animate(root, model, &mut writer)?;

    let all = (0..root.get::<u32>(modl::SEQUENCES) as usize).map(|place| (place, Fate::Removed));
    let (_, mut sections) = ClipTables::read(root, &all.collect())?;
    sections.extend(mesh::sections_within(root));
    let places = [&[modl::NAME][..], &clips::LISTS, &mesh::REFERENCES].concat();
    sections.extend(root.entries(places.iter().copied()));
    writer.put_root(&unlink(root.draft(), &places))?;
    writer.release(sections);
    writer.close_gaps();

    let flags = root.get::<u32>(modl::FLAGS) & !modl::HAS_MESH;
    let mut record = (writer.root(root.size()))
        .put(modl::NAME, writer.text(&mark::name(model)))
        .put(modl::FLAGS, flags)
        .put(modl::SKIN_BONE_COUNT, 0_u32)
        .put(root.size() - modl::HASH_FROM_END, 0_u32);
    record = mesh::write(model, &mut writer, record);
    record = clips::write(model, &mut writer, record);
    writer.put_root(&record)?;
    Ok(writer.finish())
}
