//! A plug-in as a [`Format`].

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::Arc;

use keyferry::{
    Bytes, ClipReport, Code, Context, Description, Diagnostics, Format, Options, Output, Refused,
    Registry, Resolver, Scene, Severity, Written,
};
use libloading::Library;

use crate::abi::kf_plugin;
use crate::call::{Function, c_string, call};

pub(crate) const PLUGIN_FAILED: Code = Code::new(
    "plugin-failed",
    Severity::Error,
    " A plug-in cannot do what was asked of it, or broke the rules of the plug-in interface. \
     Report it to the plug-in's author.\n",
);
const UNMEASURED: Code = Code::new(
    "unmeasured",
    Severity::Warning,
    " The plug-in cannot read its own format, so the export could not be played back, and its \
     error is unknown.\n",
);

/// The warning on an export whose error is unknown.
pub fn unmeasured() -> Code {
    UNMEASURED
}
pub(crate) const CODES: [Code; 2] = [PLUGIN_FAILED, UNMEASURED];

pub(crate) struct Plugin {
    description: Description,
    /// The built-in format through which scenes come and go.
    glb: Arc<dyn Format>,
    sniff: Option<unsafe extern "C" fn(*const c_char, *const u8, usize) -> bool>,
    read: Option<Function>,
    write: Option<Function>,
    /// Holds the code of the functions.
    _library: Library,
}

impl Plugin {
    pub(crate) fn new(library: Library, table: kf_plugin, mut description: Description) -> Self {
        (description.read_only, description.write_only) =
            (table.write.is_none(), table.read.is_none());
        let glb = Registry::new().format("glb").expect("it is built in");
        Self {
            description,
            glb,
            sniff: table.sniff,
            read: table.read,
            write: table.write,
            _library: library,
        }
    }

    fn function(
        &self,
        function: Option<Function>,
        verb: &str,
        log: &mut Diagnostics,
    ) -> Result<Function, Refused> {
        let message = format!("the plug-in {} cannot {verb} files", self.description.name);
        function.ok_or_else(|| log.refuse(PLUGIN_FAILED.with(message)))
    }

    /// Reads the export back and plays it against the scene. A format that holds no meshes is
    /// judged by its nodes.
    fn measure(
        &self,
        scene: &Scene,
        files: &[Output],
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Vec<ClipReport>, Refused> {
        let exported = Exported {
            new: files.iter().map(|file| (file.path.clone(), file.bytes())).collect(),
            old: cx.files,
        };
        let mut its_log = Diagnostics::default();
        let again = self.read(
            &files[0].bytes(),
            &Context::new(&files[0].path, &exported, cx.options),
            &mut its_log,
        );
        let again =
            again.inspect_err(|_| {
                log.push(PLUGIN_FAILED.with(format!(
                    "the plug-in {} cannot read what it wrote",
                    self.description.name
                )));
                log.extend(its_log);
            })?;
        cx.measure(scene, &again, log)
    }
}

impl Format for Plugin {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn sniff(&self, name: &str, bytes: &[u8]) -> bool {
        match self.sniff {
            // SAFETY: whoever loaded the plug-in vouched for it, and the arguments outlive the
            // call.
            Some(sniff) => unsafe { sniff(c_string(name).as_ptr(), bytes.as_ptr(), bytes.len()) },
            None => name
                .rsplit_once('.')
                .is_some_and(|(_, end)| self.description.extensions.contains(&end.to_lowercase())),
        }
    }

    fn read(
        &self,
        bytes: &Bytes,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Scene, Refused> {
        let (read, Description { name, read_options, .. }) =
            (self.function(self.read, "read", log)?, &self.description);
        let (_, glb) = call(name, read, bytes, read_options, cx, log)?.swap_remove(0);
        let (nothing, options) = (BTreeMap::new(), Options::default());
        let scene = self.glb.read(&glb, &Context::new("scene.glb", &nothing, &options), log);
        scene.inspect_err(|_| {
            log.push(
                PLUGIN_FAILED
                    .with(format!("the plug-in {name} made a GLB file that cannot be read")),
            )
        })
    }

    fn write(
        &self,
        scene: &Scene,
        cx: &Context<'_>,
        log: &mut Diagnostics,
    ) -> Result<Written, Refused> {
        let (write, Description { name, write_options, .. }) =
            (self.function(self.write, "write", log)?, &self.description);
        let (nothing, options) = (BTreeMap::new(), Options::default());
        let glb = self.glb.write(scene, &Context::new("scene.glb", &nothing, &options), log)?.files
            [0]
        .bytes();
        let folder =
            cx.path.rsplit_once('/').map_or_else(String::new, |(folder, _)| format!("{folder}/"));
        let mut written = Written::default();
        for (path, bytes) in call(name, write, &glb, write_options, cx, log)? {
            written.files.push(Output::new(format!("{folder}{path}"), bytes));
        }
        written.clips = if self.read.is_some() {
            self.measure(scene, &written.files, cx, log)?
        } else {
            log.push(UNMEASURED.with(format!(
                "the plug-in {name} only writes, so the error of its export is unknown"
            )));
            scene.clips.iter().map(ClipReport::new).collect()
        };
        Ok(written)
    }
}

/// The folder as it will be once the export is in place.
struct Exported<'a> {
    new: BTreeMap<String, Bytes>,
    old: &'a dyn Resolver,
}

impl Resolver for Exported<'_> {
    fn read(&self, path: &str) -> std::io::Result<Option<Bytes>> {
        self.new.get(path).map_or_else(|| self.old.read(path), |bytes| Ok(Some(bytes.clone())))
    }
}
