//! The scene handle: loading, changing and writing it.

pub mod query;
pub mod sample;

use std::any::Any;
use std::collections::HashMap;
use std::ffi::c_char;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use keyferry::builder::Space;
use keyferry::scene::Extras;
use keyferry::{Input, Scene};

use crate::context::kf_context;
use crate::pointers::{c_string, hand_over, item, json, optional_text, present, text};
use crate::result::{Fallible, call, free, invalid, kf_result, kf_status};
use crate::types::{self, KF_OWNER_CLIP, KF_OWNER_MATERIAL, KF_OWNER_NODE, kf_owner, kf_up};

/// Nodes, what they show, and how they move. Pointers that its queries give last until it is
/// changed or freed.
pub struct kf_scene {
    /// What its exports are called.
    name: String,
    scene: Scene,
    space: Space,
    /// `scene` in `space`, made when it is first queried.
    shown: OnceLock<Scene>,
    /// What C was given pointers to that `shown` does not hold in that form, by field and indices.
    loans: Mutex<HashMap<Loan, Box<dyn Any + Send>>>,
}

type Loan = (&'static str, [i32; 2]);

/// The field under which each `kf_owner` lends its extras.
const EXTRAS: [&str; 3] = ["node extras", "material extras", "clip extras"];

impl kf_scene {
    pub(crate) fn new(name: &str, scene: Scene, space: Space) -> Self {
        Self {
            name: name.to_owned(),
            scene,
            space,
            shown: OnceLock::new(),
            loans: Mutex::default(),
        }
    }

    pub(crate) fn shown(&self) -> &Scene {
        self.shown.get_or_init(|| self.space.show(&self.scene))
    }

    /// An array that lasts until the scene changes, and its length.
    fn lend<T: Send + 'static>(
        &self,
        loan: Loan,
        make: impl FnOnce() -> Vec<T>,
    ) -> (*const T, usize) {
        let mut loans = self.loans.lock().unwrap_or_else(PoisonError::into_inner);
        let items = loans.entry(loan).or_insert_with(|| Box::new(make()));
        let items: &Vec<T> = items.downcast_ref().expect("each field has one type");
        (items.as_ptr(), items.len())
    }

    fn lend_text(&self, field: &'static str, index: i32, text: &str) -> *const c_char {
        self.lend((field, [index, 0]), || c_string(text).into_bytes_with_nul()).0.cast()
    }

    fn lend_extras(&self, owner: kf_owner, index: i32, extras: &Extras) -> *const c_char {
        self.lend_text(
            EXTRAS[owner as usize],
            index,
            &serde_json::Value::Object(extras.clone()).to_string(),
        )
    }

    fn input(&self) -> Input<'_> {
        Input::Scene { name: &self.name, scene: &self.scene }
    }
}

fn extras_of(scene: &mut Scene, owner: kf_owner, index: i32) -> Fallible<&mut Extras> {
    fn item_mut<'a, T>(items: &'a mut [T], index: i32, kind: &str) -> Fallible<&'a mut T> {
        item(items, index, kind)?;
        Ok(&mut items[index as usize])
    }
    Ok(match owner {
        KF_OWNER_NODE => &mut item_mut(&mut scene.nodes, index, "node")?.extras,
        KF_OWNER_MATERIAL => &mut item_mut(&mut scene.materials, index, "material")?.extras,
        KF_OWNER_CLIP => &mut item_mut(&mut scene.clips, index, "clip")?.extras,
        _ => return Err(invalid(format!("{owner} is no kf_owner"))),
    })
}

/// Reads a file of any format, whole: the scene does not refer to it afterwards. Always gives a
/// result. Of the settings, `from`, `clips`, `exclude_clips`, `root`, `strict`, the clip edits and
/// the options for reading apply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_load(
    context: Option<&kf_context>,
    input: *const c_char,
    settings: *const c_char,
    scene_out: *mut *mut kf_scene,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (give, input) = (hand_over(scene_out, "scene_out")?, text(input, "input")?);
            // A mapped file would have to stay untouched for as long as the scene lives.
            let unmapped = |_: &_| Err(std::io::ErrorKind::Unsupported.into());
            let (scene, report) = kf_context::run(context, settings, |job, places| {
                job.map_files_with(unmapped).load(places.input(input))
            })?;
            if let Some(scene) = scene {
                give(kf_scene::new(
                    &Path::new(input).file_stem().unwrap_or_default().to_string_lossy(),
                    scene,
                    Space::GLTF,
                ));
            }
            Ok(Some(report))
        })
    }
}

/// Sets the axes and unit in which queries and poses are given; extras, reports and exports are not
/// affected. A loaded scene starts with +Y up, in metres, and a built one with the builder's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_set_space(
    scene: Option<&mut kf_scene>,
    up: kf_up,
    metres_per_unit: f64,
    result_out: *mut *mut kf_result,
) -> kf_status {
    let body = || {
        let (handle, space) = (present(scene, "scene")?, types::space(up, metres_per_unit)?);
        *handle = kf_scene::new(&handle.name, std::mem::take(&mut handle.scene), space);
        Ok(())
    };
    // SAFETY: the header's contract.
    unsafe { call(result_out, body) }
}

/// Replaces the content of `extras.keyferry` of a node, material or clip with a JSON object. NULL
/// empties it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_set_extras(
    scene: Option<&mut kf_scene>,
    owner: kf_owner,
    index: i32,
    extras: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (handle, extras) = (present(scene, "scene")?, json::<Extras>(extras, "extras")?);
            for scene in [&mut handle.scene].into_iter().chain(handle.shown.get_mut()) {
                extras_of(scene, owner, index)?.clone_from(&extras);
            }
            handle
                .loans
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner)
                .remove(&(EXTRAS[owner as usize], [index, 0]));
            Ok(())
        })
    }
}

/// Like `kf_check`, for a scene. Always gives a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_check(
    context: Option<&kf_context>,
    scene: Option<&kf_scene>,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let input = present(scene, "scene")?.input();
            kf_context::run(context, settings, |job, _| job.check(&[input]).map(Some))
        })
    }
}

/// Makes the clip edits that the settings ask for, such as `add_clips`, `trim` or `height`, then
/// repairs what the profile `rules` objects to, and reports each change. Indices may change.
/// As in an export, `clips` keeps only those clips. On failure, or with `dry_run`, the scene is as
/// it was. Always gives a result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_fix(
    context: Option<&kf_context>,
    scene: Option<&mut kf_scene>,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let handle = present(scene, "scene")?;
            let input = handle.input();
            let (fixed, report) = kf_context::run(context, settings, |job, _| job.fix(input))?;
            if let Some(fixed) = fixed {
                *handle = kf_scene::new(&handle.name, fixed, handle.space);
            }
            Ok(Some(report))
        })
    }
}

/// Like `kf_convert`, for a scene, which stays as it is. Always gives a result.
///
/// `name` marks the export in files that hold several, so that the next of that name replaces it.
/// NULL is the stem of the file that the scene was loaded from, or "scene".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_write(
    context: Option<&kf_context>,
    scene: Option<&kf_scene>,
    name: *const c_char,
    output: *const c_char,
    settings: *const c_char,
    result_out: *mut *mut kf_result,
) -> kf_status {
    // SAFETY: the header's contract.
    unsafe {
        call(result_out, || {
            let (handle, output) = (present(scene, "scene")?, text(output, "output")?);
            let input = Input::Scene {
                name: optional_text(name, "name")?.unwrap_or(&handle.name),
                scene: &handle.scene,
            };
            kf_context::run(context, settings, |job, places| {
                job.convert(&[input], places.target(output)).map(Some)
            })
        })
    }
}

/// Frees a scene.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kf_scene_free(scene: *mut kf_scene) {
    // SAFETY: the header's contract.
    unsafe { free(scene) }
}
