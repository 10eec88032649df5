//! The track's binary files. All are little-endian, unpadded, and have no signature.

pub(super) mod collision;
pub(super) mod mesh;
pub(super) mod records;
pub(super) mod world;

use bytes::{Buf, BufMut};

use super::codes::DAMAGED_FILE;
use crate::diagnostic::{Diagnostics, Refused};
use crate::files::File;

/// Reads a file with `parse`, whose error completes a sentence about the file.
pub(super) fn read<T>(
    file: &File,
    parse: impl FnOnce(&[u8]) -> Result<T, String>,
    log: &mut Diagnostics,
) -> Result<T, Refused> {
    parse(&file.bytes).map_err(|cause| {
        let problem = DAMAGED_FILE.with(format!("{} {cause}", file.path));
        log.refuse(
            problem.help("restore the file, or export it again from the program that made it"),
        )
    })
}

/// Splits `count` items of `size` bytes off the front.
fn take<'a>(
    bytes: &mut &'a [u8],
    count: usize,
    size: usize,
    what: &str,
) -> Result<&'a [u8], String> {
    let left = bytes.len();
    let taken = count.checked_mul(size).and_then(|length| bytes.split_off(..length));
    taken.ok_or_else(|| {
        format!(
            "is cut short: {count} × {size} bytes of {what} should follow, but only {left} bytes \
             do"
        )
    })
}

fn get_floats<const N: usize>(bytes: &mut &[u8]) -> [f32; N] {
    std::array::from_fn(|_| bytes.get_f32_le())
}

fn put_floats(bytes: &mut Vec<u8>, floats: &[f32]) {
    floats.iter().for_each(|&float| bytes.put_f32_le(float));
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::collision::{self, Surface};
    use super::mesh::Mesh;
    use super::records::{OBJECT_SIZE, Records, TRIGGER_SIZE};

    /// A released track's file, if the corpus is beside this checkout.
    fn real(name: &str) -> Option<Vec<u8>> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../../../shared/data/rvgl/binary")
            .join(name);
        std::fs::read(path)
            .inspect_err(|_| eprintln!("skipped {name}: the corpus is not beside this checkout"))
            .ok()
    }

    #[test]
    fn real_files_write_back_equal() {
        for (name, whole) in [
            ("slider.m", true),
            ("penguin_axle.prm", true),
            ("penguin_spinner.prm", true),
            ("linea_wheel_lods.prm", false),
        ] {
            let Some(bytes) = real(name) else { return };
            let written = Mesh::parse(&bytes).unwrap().to_bytes();
            assert!(
                bytes.starts_with(&written) && (written.len() == bytes.len()) == whole,
                "{name}"
            );
        }
        for (name, size, count) in
            [("supermarkit2.fob", OBJECT_SIZE, 48), ("supermarkit2.tri", TRIGGER_SIZE, 10)]
        {
            let Some(bytes) = real(name) else { return };
            let records = Records::parse(&bytes, size).unwrap();
            assert_eq!((records.records.len(), records.to_bytes()), (count, bytes));
        }
    }

    #[test]
    fn collision_rebuilt_from_a_real_mesh_has_the_real_planes_and_bounds() {
        let (Some(mesh), Some(expected)) = (real("slider.m"), real("slider.ncp")) else { return };
        let built = collision::of_mesh(&Mesh::parse(&mesh).unwrap(), &[Some(Surface::Default); 92])
            .unwrap();
        assert_eq!((built.len(), &built[..2]), (2 + 92 * 112, &expected[..2]));
        for (built, expected) in built[2..].chunks(112).zip(expected[2..].chunks(112)) {
            let [built, expected] =
                [built, expected].map(|face| super::get_floats::<26>(&mut &face[8..]));
            assert!(
                built.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-3 * b.abs().max(1.0)),
                "{built:?} {expected:?}"
            );
        }
    }
}
