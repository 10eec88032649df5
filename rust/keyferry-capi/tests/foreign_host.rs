//! Drives the built library as a host in another language would: by path and by name, sharing no
//! Rust type with it.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, ptr, thread};

use libloading::Library;

type Handle = *mut c_void;
type Text = *const c_char;

const OK: i32 = 0;
const INVALID: i32 = 2;
const CANCELLED: i32 = 3;

/// Calls an export, given the types that the header declares.
macro_rules! call {
    ($name:ident($($argument:expr => $kind:ty),*) $(-> $returned:ty)?) => {{
        let name = stringify!($name);
        // SAFETY: each use spells the header's signature, and passes pointers that keep to it.
        unsafe { library().get::<unsafe extern "C" fn($($kind),*) $(-> $returned)?>(name).unwrap()($($argument),*) }
    }};
}

/// `cargo test` does not build a library that Rust cannot link to, so this does.
fn library() -> &'static Library {
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    LIBRARY.get_or_init(|| {
        // With the tests among the targets, dependencies get the features that they were just built
        // with.
        let arguments =
            ["build", "--workspace", "--all-targets", "--message-format=json-render-diagnostics"];
        let built = Command::new(env!("CARGO")).args(arguments).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let messages =
            serde_json::Deserializer::from_slice(&built.stdout).into_iter::<serde_json::Value>();
        let files = messages.flat_map(|message| {
            message.unwrap()["filenames"].as_array().cloned().unwrap_or_default()
        });
        let mut files = files.map(|file| PathBuf::from(file.as_str().unwrap()));
        let path =
            files.find(|path| path.ends_with(libloading::library_filename("keyferry"))).unwrap();
        // SAFETY: it is our own library.
        unsafe { Library::new(&path) }.unwrap()
    })
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

fn text(path: &Path) -> CString {
    CString::new(path.to_str().unwrap()).unwrap()
}

/// The status and the message.
fn convert(context: Handle, input: &CStr, output: &Path, settings: &CStr) -> (i32, String) {
    let (inputs, output, mut result) = ([input.as_ptr()], text(output), ptr::null_mut());
    let status = call!(kf_convert(
        context => Handle, inputs.as_ptr() => *const Text, 1 => usize, output.as_ptr() => Text,
        settings.as_ptr() => Text, &raw mut result => *mut Handle
    ) -> i32);
    let message = call!(kf_result_message(result => Handle) -> Text);
    // SAFETY: the text lasts until the result is freed.
    let message = unsafe { CStr::from_ptr(message) }.to_str().unwrap().to_owned();
    call!(kf_result_free(result => Handle));
    (status, message)
}

fn context() -> Handle {
    let mut context = ptr::null_mut();
    assert_eq!(
        call!(kf_context_new(&raw mut context => *mut Handle, ptr::null_mut() => *mut Handle) -> i32),
        OK
    );
    context
}

#[test]
fn eight_threads_on_one_context_write_the_same_bytes() {
    assert_eq!(call!(kf_abi_version() -> u32), 1);
    let (folder, input, shared) =
        (tempfile::tempdir().unwrap(), text(&example("gnome.glb")), context() as usize);
    let work = |index: usize| {
        let output = folder.path().join(format!("{index}/gnome.glb"));
        assert_eq!(
            convert(shared as Handle, &input, &output, cr#"{"tolerance": "1mm"}"#),
            (OK, String::new())
        );
        fs::read(output).unwrap()
    };
    let alone = work(8);
    assert!(alone.starts_with(b"glTF") && alone != fs::read(example("gnome.glb")).unwrap());
    thread::scope(|scope| {
        let (work, alone) = (&work, &alone);
        (0..8).for_each(|index| _ = scope.spawn(move || assert!(work(index) == *alone)));
    });
    call!(kf_context_free(shared as Handle => Handle));
}

#[test]
fn a_job_cancelled_from_its_callback_leaves_nothing() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    type Progress = extern "C" fn(Handle, usize, usize, Text);
    extern "C" fn cancel(context: Handle, _done: usize, _total: usize, _input: Text) {
        CALLS.fetch_add(1, Ordering::Relaxed);
        call!(kf_context_cancel(context => Handle));
    }
    let (folder, context) = (tempfile::tempdir().unwrap(), context());
    let status = call!(kf_context_set_progress(
        context => Handle, cancel => Progress, context => Handle, ptr::null_mut() => *mut Handle
    ) -> i32);
    assert_eq!(status, OK);
    let (status, message) =
        convert(context, &text(&example("gnome.glb")), &folder.path().join("new/a.gltf"), c"");
    assert!(
        status == CANCELLED && message.contains("cancelled") && CALLS.load(Ordering::Relaxed) > 0,
        "{message}"
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    call!(kf_context_free(context => Handle));
}

#[test]
fn wrong_calls_give_a_status_and_a_message() {
    let folder = tempfile::tempdir().unwrap();
    for (input, settings, expected) in [
        (c"caf\xe9.glb", c"", "an input is not UTF-8, from byte 3"),
        (c"a.glb", c"{", "the settings are no JSON object"),
        (c"a.glb", cr#"{"tolerence": 1}"#, "did you mean \"tolerance\"?"),
    ] {
        let (status, message) =
            convert(ptr::null_mut(), input, &folder.path().join("a.glb"), settings);
        assert!(status == INVALID && message.contains(expected), "{message}");
    }
}
