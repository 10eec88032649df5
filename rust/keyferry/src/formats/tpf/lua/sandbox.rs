//! Runs a stranger's Lua without letting it reach anything, run long, or vary from run to run.
//!
//! Each file gets a fresh interpreter. Three things bound it: a count of instructions, a cap on all
//! memory it ever allocates (the collector is off), and `prelude.lua`, which replaces the library
//! functions that would work unseen by either.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

use mlua::{ChunkMode, HookTriggers, Lua, LuaOptions, StdLib, VmState};

use super::{Document, Table, Value, literal, outline};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::files::File;
use crate::formats::tpf::codes::{LUA_ERROR, LUA_FORBIDDEN, LUA_LIMIT, UNKNOWN_MODULE};
use crate::limits;
use crate::text::Text;

/// For all the files of one model together. Each also gets an instruction for each of its bytes.
const INSTRUCTIONS: usize = 20_000_000;
const INSTRUCTIONS_PER_CHECK: u32 = 100;
/// Bytes one file may allocate, beside [`MEMORY_PER_BYTE`] for each byte of its text.
const MEMORY: usize = 64 << 20;
const MEMORY_PER_BYTE: usize = 24;
/// One instruction can take long, comparing huge strings say, so the count alone does not bound the
/// time.
const LAST_RESORT: Duration = Duration::from_secs(5);
/// Lua compiles chains of `or`, `elseif` and `goto` in quadratic time, before any instruction is
/// counted.
const BRANCHES: usize = 10_000;
/// Values in a result, beside one for each byte of the file. A table that is shared counts each
/// time.
const VALUES: usize = 250_000;
/// As deep as Lua's own parser lets constructors nest.
const DEPTH: usize = 200;
/// The hidden field in which a table holds the byte of its constructor, or a stand-in its module's
/// name.
const ORIGIN: &str = "\u{1}";

/// So that Lua's messages read `line:7`.
const MAIN_CHUNK: &str = "=line";

/// Finds the script that `require` names.
pub(crate) type Modules<'a> = &'a dyn Fn(&str) -> Option<File>;

/// Runs the files of one model.
pub(crate) struct Sandbox {
    instructions_left: Rc<Cell<usize>>,
}

/// Why a file was stopped. Once there is a reason, `pcall` no longer catches errors.
#[derive(Clone)]
enum Stop {
    Forbidden(String),
    Limit(&'static str),
}

const ENDLESS: Stop = Stop::Limit("runs too long; it may loop for ever");
const GREEDY: Stop = Stop::Limit("takes too much memory; it may allocate without end");

/// What the interpreter's callbacks note during a run.
#[derive(Default)]
struct Run {
    /// What the paths of scripts begin with.
    root: String,
    /// Of the file that is run.
    path: String,
    stop: RefCell<Option<Stop>>,
    unknown_modules: RefCell<Vec<String>>,
    translates: Cell<bool>,
}

impl Run {
    fn stop(&self, reason: Stop) -> mlua::Error {
        self.stop.borrow_mut().get_or_insert(reason);
        mlua::Error::runtime("stopped")
    }

    /// The path of the file that defines a function, which is given as for `debug.getinfo`.
    fn path_of(&self, lua: &Lua, function: &mlua::Value) -> Option<String> {
        let chunk = match function {
            mlua::Value::Function(function) => function.info().source?,
            level => {
                // This callback and the stand-in that calls it are levels too.
                let level = lua.coerce_integer(level.clone()).ok()??.checked_add(1)?;
                let source = |frame: &mlua::Debug<'_>| Some(frame.source().source?.into_owned());
                lua.inspect_stack(level.try_into().ok()?, source)??
            }
        };
        let path = if chunk == MAIN_CHUNK { &self.path } else { chunk.trim_start_matches('=') };
        Some(format!("{}{path}", self.root))
    }
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self { instructions_left: Rc::new(Cell::new(INSTRUCTIONS)) }
    }

    /// Runs a file and calls its `data()`. A script that asks for its own path is told one that
    /// begins with `root`.
    pub(crate) fn evaluate(
        &self,
        file: &File,
        modules: Modules,
        root: &str,
        log: &mut Diagnostics,
    ) -> Result<Document, Refused> {
        limits::TEXT.check(file.bytes.len(), log)?;
        let text = Text::decode(&file.path, &file.bytes);
        if let Some(value) = literal::resource(&text.string) {
            return Ok(Document { path: file.path.clone(), text, value, translates: false });
        }
        let run = Rc::new(Run { root: root.to_owned(), path: file.path.clone(), ..Run::default() });
        self.instructions_left.set(self.instructions_left.get() + file.bytes.len());
        let result = keyferry_locale::in_c_locale(|| self.run(&text.string, &run, modules));
        for name in run.unknown_modules.take() {
            let message =
                format!("{:?} requires the module {name:?}, which is not in this mod", file.path);
            log.push(
                UNKNOWN_MODULE
                    .with(message)
                    .help("what it computes is left out; copy its script into the mod"),
            );
        }
        match result {
            Ok(value) => Ok(Document {
                path: file.path.clone(),
                text,
                value,
                translates: run.translates.get(),
            }),
            Err(error) => Err(log.refuse(explain(&file.path, &text, &error, run.stop.take()))),
        }
    }

    fn run(&self, source: &str, run: &Rc<Run>, modules: Modules) -> mlua::Result<Value> {
        let marked = vetted(source, true).map_err(|reason| run.stop(reason))?;
        let lua = Lua::new_with(
            StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::BIT,
            LuaOptions::new(),
        )?;
        lua.gc_stop();
        lua.set_memory_limit(MEMORY + MEMORY_PER_BYTE * source.len())?;
        let metatables = lua.create_table()?;
        let result = lua.scope(|scope| {
            let host = lua.create_table()?;
            host.set("origin", ORIGIN)?;
            host.set("metatables", &metatables)?;
            host.set("patterns", include_str!("patterns.lua"))?;
            host.set("modules", include_str!("modules.lua"))?;
            host.set("stopped", scope.create_function(|_, ()| Ok(run.stop.borrow().is_some()))?)?;
            host.set(
                "forbid",
                scope.create_function(|_, what| Err::<(), _>(run.stop(Stop::Forbidden(what))))?,
            )?;
            let translates = |_: &Lua, ()| {
                run.translates.set(true);
                Ok(())
            };
            host.set("translates", scope.create_function(translates)?)?;
            let script = |_: &Lua, name: String| {
                let Some(file) =
                    modules(&name).filter(|file| file.bytes.len() <= limits::TEXT.most)
                else {
                    return Ok((None, None));
                };
                let source = vetted(&Text::decode("", &file.bytes).string, false)
                    .map_err(|reason| run.stop(reason))?;
                Ok((Some(source), Some(file.path)))
            };
            host.set("script", scope.create_function(script)?)?;
            let unknown = |_: &Lua, name: String| {
                run.unknown_modules.borrow_mut().push(name.chars().take(200).collect());
                Ok(())
            };
            host.set("unknown", scope.create_function(unknown)?)?;
            let path_of = |lua: &Lua, function: mlua::Value| Ok(run.path_of(lua, &function));
            host.set("path_of", scope.create_function(path_of)?)?;
            let main: mlua::Function =
                lua.load(include_str!("prelude.lua")).set_name("=sandbox").call(host)?;
            let chunk =
                lua.load(&marked).set_name(MAIN_CHUNK).set_mode(ChunkMode::Text).into_function()?;
            self.meter(&lua, run)?;
            main.call::<mlua::Value>(chunk)
        });
        // Closing the interpreter collects garbage once, which weak tables can make quadratic.
        lua.set_memory_limit(0)?;
        metatables
            .for_each(|metatable: mlua::Table, _: bool| metatable.raw_set("__mode", mlua::Nil))?;
        let too_large =
            Stop::Limit("returns a table that contains itself, or is too deep or too large");
        copy_out(&result?, source, 0, &mut (VALUES + source.len()))
            .ok_or_else(|| run.stop(too_large))
    }

    fn meter(&self, lua: &Lua, run: &Rc<Run>) -> mlua::Result<()> {
        let left = self.instructions_left.clone();
        let run = run.clone();
        let started = Instant::now();
        lua.set_global_hook(
            HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_CHECK),
            move |_, _| {
                left.set(left.get().saturating_sub(INSTRUCTIONS_PER_CHECK as usize));
                if left.get() == 0 || started.elapsed() > LAST_RESORT {
                    left.set(0);
                    return Err(run.stop(ENDLESS));
                }
                Ok(VmState::Continue)
            },
        )
    }
}

/// `source` if it is safe to compile. With `mark`, each constructor records its byte in the table
/// it makes.
fn vetted(source: &str, mark: bool) -> Result<String, Stop> {
    if source.starts_with('\u{1b}') {
        return Err(Stop::Forbidden("bytecode".to_owned()));
    }
    let mut marked = String::new();
    let mut copied = 0;
    let mut branches = 0;
    let mut tokens = outline::tokens(source, 0).peekable();
    while let Some(token) = tokens.next() {
        // Lists of numbers are most of a file, and nobody asks where they are.
        let numbers = tokens
            .peek()
            .is_some_and(|next| matches!(source.as_bytes()[next.start], b'-' | b'0'..=b'9'));
        match &source[token.clone()] {
            "and" | "or" | "elseif" | "goto" | "break" => branches += 1,
            ":" if source[token.end..].starts_with(':') => branches += 1,
            "{" if mark && !numbers => {
                _ = write!(marked, "{}['{ORIGIN}']={},", &source[copied..token.end], token.start);
                copied = token.end;
            }
            _ => {}
        }
    }
    if branches > BRANCHES {
        Err(Stop::Limit("has too many branches"))
    } else {
        Ok(marked + &source[copied..])
    }
}

/// `None` if the value nests too deeply or uses up `room`.
fn copy_out(value: &mlua::Value, source: &str, depth: usize, room: &mut usize) -> Option<Value> {
    *room = room.checked_sub(1)?;
    Some(match value {
        mlua::Value::Nil => Value::Nil,
        mlua::Value::Boolean(truth) => Value::Bool(*truth),
        mlua::Value::Integer(number) => Value::Number(*number as f64),
        mlua::Value::Number(number) => Value::Number(*number),
        mlua::Value::String(text) => {
            *room = room.checked_sub(text.as_bytes().len() / 16)?;
            Value::Text(text.to_string_lossy())
        }
        mlua::Value::Table(_) if depth == DEPTH => return None,
        mlua::Value::Table(table) => copy_table(table, source, depth + 1, room)?,
        other => Value::Unknown(format!("a {}", other.type_name())),
    })
}

fn copy_table(
    original: &mlua::Table,
    source: &str,
    depth: usize,
    room: &mut usize,
) -> Option<Value> {
    let mut table = Table::default();
    let copy_pair = |key: mlua::Value, value: mlua::Value| {
        let mut copy = |value| {
            copy_out(value, source, depth, room).ok_or_else(|| mlua::Error::runtime("too large"))
        };
        match (copy(&key)?, copy(&value)?) {
            (Value::Text(key), value) => _ = table.fields.insert(key, value),
            (Value::Number(key), value) if key == (table.list.len() + 1) as f64 => {
                table.list.push(value)
            }
            (Value::Number(key), value) if key.fract() == 0.0 => {
                _ = table.numbered.insert(key as i64, value)
            }
            // The game's files have no other keys.
            _ => {}
        }
        Ok(())
    };
    original.for_each(copy_pair).ok()?;
    while let Some(next) = table.numbered.remove(&(table.list.len() as i64 + 1)) {
        table.list.push(next);
    }
    match table.fields.remove(ORIGIN) {
        Some(Value::Text(module)) => {
            return Some(Value::Unknown(format!("a result of the module {module:?}")));
        }
        // A file can forge the field.
        origin => {
            table.at = origin
                .and_then(|at| at.count())
                .filter(|&at| source.as_bytes().get(at) == Some(&b'{'))
        }
    }
    Some(Value::Table(table))
}

fn explain(path: &str, text: &Text, error: &mlua::Error, stop: Option<Stop>) -> Diagnostic {
    let full = match error {
        mlua::Error::SyntaxError { message, .. } | mlua::Error::RuntimeError(message) => {
            message.clone()
        }
        other => other.to_string(),
    };
    let first_line: String = full.lines().next().unwrap_or_default().chars().take(300).collect();
    let exhausted =
        matches!(error, mlua::Error::MemoryError(_)) || first_line.ends_with("not enough memory");
    let problem = match stop.or(exhausted.then_some(GREEDY)) {
        Some(Stop::Forbidden(what)) => LUA_FORBIDDEN
            .with(format!("{path:?} uses {what}, which a model may not"))
            .help("models run in a sandbox without files, processes or loaded code; remove it"),
        Some(Stop::Limit(fault)) => LUA_LIMIT
            .with(format!("{path:?} {fault}"))
            .help("look for a loop or a recursion that never ends"),
        None => LUA_ERROR
            .with(format!("{path:?} does not run: {}", first_line.replacen("line:", "line ", 1)))
            .help("correct the file in a text editor; the game would not load it either"),
    };
    // The file's chunk is named `line`, in the message or else in the traceback under it.
    let line =
        full.split("line:").skip(1).find_map(|rest| rest.split(':').next()?.parse::<usize>().ok());
    match line.and_then(|line| text.lines().nth(line.checked_sub(1)?)) {
        Some(line) => problem.at(text.locate(line)),
        None => problem,
    }
}
