//! The commands and flags, and how they become the library's settings.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, Parser, Subcommand, ValueHint};
use keyferry::tokens::{Mode, Request};
use keyferry::{Length, Settings, UsageError};

const EXAMPLES: &str = "\
Examples:
  keyferry convert windmill.glb --to rvgl -o levels/mytrack
  keyferry convert levels/mytrack -o track.glb
  keyferry convert models --to glb -o small --tolerance 1mm
  keyferry preview levels/mytrack -o track.gif --world
  keyferry check hero.glb --rules sc2

Exit status: 0 done, perhaps with warnings; 1 an input was refused; 2 wrong usage.";

/// Converts animation between glTF and game formats, and says how far the result is from the
/// source.
#[derive(Parser)]
#[command(name = "keyferry", version, after_help = EXAMPLES, max_term_width = 110)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print the result as JSON on standard output
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,
    /// Load the formats of a plug-in, which is a program: use only those you trust
    #[arg(long = "plugin", value_name = "LIBRARY", global = true, display_order = 101)]
    pub(crate) plugins: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Convert files, or folders of them, and report the error of each clip
    Convert {
        /// Files, folders or wildcards
        #[arg(value_name = "INPUT", required = true)]
        inputs: Vec<PathBuf>,
        /// The file to write; a folder for several inputs, and for an RVGL track
        #[arg(short, long, value_name = "PATH")]
        output: PathBuf,
        #[command(flatten)]
        export: ExportFlags,
        #[command(flatten)]
        read: ReadFlags,
        /// Do everything but change the output
        #[arg(long)]
        dry_run: bool,
        /// Skip inputs whose outputs are up to date
        #[arg(long)]
        incremental: bool,
        /// List the files that each output was made from, for Ninja or Make
        #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
        depfile: Option<PathBuf>,
    },
    /// Report what an export would object to; writes nothing
    Check {
        /// Files, folders or wildcards
        #[arg(value_name = "INPUT", required = true)]
        inputs: Vec<PathBuf>,
        #[command(flatten)]
        export: ExportFlags,
        #[command(flatten)]
        read: ReadFlags,
    },
    /// Show a file's tree, clips and budgets, and the exports in a track
    Info {
        /// A file, or an RVGL track's folder
        input: PathBuf,
        /// Show the budgets of this format instead of the input's own
        #[arg(long, value_name = "FORMAT")]
        to: Option<String>,
        #[command(flatten)]
        read: ReadFlags,
    },
    /// Draw any input, as a picture or as an animated GIF
    Preview {
        /// A file, or an RVGL track's folder
        input: PathBuf,
        /// The picture to write
        #[arg(short, long, value_name = "FILE.png|FILE.gif")]
        output: PathBuf,
        #[command(flatten)]
        picture: PreviewFlags,
        #[command(flatten)]
        read: ReadFlags,
    },
    /// Take an export out of the track, race or model that it was merged into
    Remove {
        /// What was the export's output: a track's folder, or a file
        destination: PathBuf,
        /// The export, as `keyferry info` lists it
        name: String,
        #[command(flatten)]
        flags: RemoveFlags,
    },
    /// Measure how far apart two files play, in any two formats
    Diff {
        /// The file to measure from
        #[arg(value_name = "A")]
        first: PathBuf,
        /// The file to compare with it
        #[arg(value_name = "B")]
        second: PathBuf,
        /// How far apart they may be: 0.002 (metres), 0.5mm, 2cm or 0.1% [default: 0.1%]
        #[arg(long, value_name = "LENGTH", allow_hyphen_values = true)]
        tolerance: Option<Length>,
        /// Draw the distance over time
        #[arg(long, value_name = "FILE.svg", value_parser = ending_in(&[".svg"]))]
        plot: Option<PathBuf>,
        #[command(flatten)]
        read: ReadFlags,
    },
    /// Say which clip StarCraft II would play for a request, and why
    Match {
        /// A file with token-named clips
        input: PathBuf,
        #[command(flatten)]
        request: RequestFlags,
        #[command(flatten)]
        read: ReadFlags,
    },
    /// List the formats and the rules, with their options
    Formats {
        /// Only this one, with the whole text of its options
        format: Option<String>,
    },
    /// Explain a diagnostic's code, or list all codes
    Explain {
        /// As it stands in square brackets: open-loop
        code: Option<String>,
    },
    /// Print the script that completes commands in a shell
    Completions {
        /// The shell that it is for
        shell: clap_complete::Shell,
    },
}

/// How inputs are read.
#[derive(Args)]
pub(crate) struct ReadFlags {
    /// The format to read, where the content does not tell it
    #[arg(long, value_name = "FORMAT")]
    from: Option<String>,
    /// Only this clip, by name, by number from 0 or by a pattern such as "Walk*"; may be repeated
    #[arg(long = "clip", value_name = "NAME_OR_INDEX")]
    clips: Vec<String>,
    /// Not this clip, given in the same ways; may be repeated
    #[arg(long = "exclude-clip", value_name = "NAME_OR_INDEX")]
    exclude_clips: Vec<String>,
    /// An option of a format or of the rules; `keyferry formats` lists them
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    options: Vec<(String, String)>,
    /// A wider folder that files may refer into
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    root: Option<PathBuf>,
    /// Threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
}

/// What is made of them.
#[derive(Args)]
pub(crate) struct ExportFlags {
    /// The format to export to, where the output's extension does not tell it
    #[arg(long, value_name = "FORMAT")]
    pub(crate) to: Option<String>,
    /// How far any vertex may stray: 0.002 (metres), 0.5mm, 2cm or 0.1% [default: 0.1%; glTF keeps
    /// every key]
    #[arg(long, value_name = "LENGTH", allow_hyphen_values = true)]
    tolerance: Option<Length>,
    /// The export rules to apply [default: those of the output's format]
    #[arg(long, value_name = "PROFILE")]
    rules: Option<String>,
    /// Leave one rule out; may be repeated
    #[arg(long = "skip-rule", value_name = "CODE")]
    skip_rules: Vec<String>,
    /// Let a warning fail its input, before anything is written
    #[arg(long)]
    strict: bool,
    /// Also write the report to a .json or .html file
    #[arg(long, value_name = "FILE", value_parser = ending_in(&[".json", ".html"]))]
    pub(crate) report: Option<PathBuf>,
}

/// What a preview shows.
#[derive(Args)]
pub(crate) struct PreviewFlags {
    /// Draw an RVGL track's world behind its objects, as --set world=true does
    #[arg(long)]
    world: bool,
    /// The time to show, or at which a GIF starts [default: 0]
    #[arg(long, value_name = "SECONDS")]
    time: Option<f64>,
    /// How long a GIF lasts [default: the longest clip, up to 12]
    #[arg(long, value_name = "SECONDS")]
    seconds: Option<f64>,
    /// In pixels [default: 800x600, or 480x360 for a GIF]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = size)]
    size: Option<[u32; 2]>,
    /// From where: front, back, left, right, top, or degrees around and above, as in 35,20
    #[arg(long, value_parser = view, allow_hyphen_values = true)]
    view: Option<[f64; 2]>,
}

impl PreviewFlags {
    pub(crate) fn settings(self, read: ReadFlags) -> Result<Settings, UsageError> {
        let mut settings = read.settings()?;
        settings.preview.time = self.time;
        settings.preview.seconds = self.seconds;
        settings.preview.size = self.size;
        settings.preview.view = self.view;
        if self.world {
            settings.options.0.insert("world".to_owned(), true.into());
        }
        Ok(settings)
    }
}

/// How an export is taken out.
#[derive(Args)]
pub(crate) struct RemoveFlags {
    /// The destination's format, where its content does not tell it
    #[arg(long, value_name = "FORMAT")]
    from: Option<String>,
    /// Only this clip of the export, by name or by number from 0; may be repeated
    #[arg(long = "clip", value_name = "NAME_OR_INDEX")]
    clips: Vec<String>,
    /// An option of the format, as for the export
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_and_value)]
    options: Vec<(String, String)>,
    /// A wider folder that links may lead into
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    root: Option<PathBuf>,
    /// Say what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Change nothing if there is a warning, such as of an edit by hand
    #[arg(long)]
    strict: bool,
}

impl RemoveFlags {
    pub(crate) fn settings(self) -> Result<Settings, UsageError> {
        let Self { from, clips, options, root, dry_run, strict } = self;
        let mut settings =
            ReadFlags { from, clips, exclude_clips: Vec::new(), options, root, jobs: None }
                .settings()?;
        settings.dry_run = dry_run;
        settings.strict = strict;
        Ok(settings)
    }
}

/// What the game is asked to play.
#[derive(Args)]
pub(crate) struct RequestFlags {
    /// Tokens, as in "Attack Left"
    request: String,
    /// How closely a clip must fit: best, full, no-extra or variation
    #[arg(long, default_value_t = Mode::Best)]
    mode: Mode,
    /// A token that the unit adds to every request, such as Fly; may be repeated
    #[arg(long = "state", value_name = "TOKEN")]
    states: Vec<String>,
    /// The throw of the dice that picks among variations, from 0 to below 1
    #[arg(long, value_name = "NUMBER", default_value_t = 0.0, value_parser = share)]
    roll: f64,
    /// Also find the opening, content and closing clips of a bracket
    #[arg(long)]
    bracket: bool,
}

impl RequestFlags {
    pub(crate) fn request(self) -> Request {
        let mut request = Request::new(self.request);
        (request.mode, request.states, request.roll, request.bracket) =
            (self.mode, self.states, self.roll, self.bracket);
        request
    }
}

impl ReadFlags {
    pub(crate) fn settings(self) -> Result<Settings, UsageError> {
        let mut settings = Settings::default();
        settings.exclude_clips = self.exclude_clips;
        (settings.from, settings.clips, settings.root, settings.jobs) =
            (self.from, self.clips, self.root, self.jobs);
        for (key, value) in self.options {
            if settings
                .options
                .0
                .insert(key.clone(), value.as_str().into())
                .is_some_and(|earlier| earlier != value)
            {
                let help = "give it once; an option that takes several values takes them with \
                            commas between";
                return Err(UsageError::new(format!("--set {key} is given twice"), help));
            }
        }
        Ok(settings)
    }
}

impl ExportFlags {
    pub(crate) fn settings(&self, read: ReadFlags) -> Result<Settings, UsageError> {
        let mut settings = read.settings()?;
        (settings.to, settings.tolerance, settings.strict) =
            (self.to.clone(), self.tolerance, self.strict);
        (settings.rules, settings.skip_rules) = (self.rules.clone(), self.skip_rules.clone());
        Ok(settings)
    }
}

fn key_and_value(text: &str) -> Result<(String, String), String> {
    let (key, value) = text
        .split_once('=')
        .ok_or_else(|| format!("write a name and a value, as in {text}=true"))?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

fn pair<T: FromStr>(text: &str, separator: char) -> Option<[T; 2]> {
    let (first, second) = text.split_once(separator)?;
    Some([first.trim().parse().ok()?, second.trim().parse().ok()?])
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    pair(&text.to_lowercase(), 'x').ok_or("write a width and a height, as in 800x600")
}

fn view(text: &str) -> Result<[f64; 2], &'static str> {
    match text.to_lowercase().as_str() {
        "front" => Ok([0.0, 0.0]),
        "back" => Ok([180.0, 0.0]),
        "left" => Ok([-90.0, 0.0]),
        "right" => Ok([90.0, 0.0]),
        "top" => Ok([0.0, 90.0]),
        angles => pair(angles, ',').ok_or("write front, back, left, right, top, or two angles"),
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..1.0).contains(share))
        .ok_or("write a number from 0 to below 1")
}

/// Also keeps a slip of the hand from writing a report over a model.
fn ending_in(
    extensions: &'static [&str],
) -> impl Fn(&str) -> Result<PathBuf, String> + Clone + use<> {
    move |text| match extensions.iter().any(|extension| text.to_lowercase().ends_with(extension)) {
        true => Ok(text.into()),
        false => Err(format!("the name must end in {}", extensions.join(" or "))),
    }
}
