//! The project's C files and the glue, preprocessed and parsed.

use std::path::{Path, PathBuf};

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_c::{Linked, Machine, Name};
use sigmac_graph::{Diagnostic, Location, TokenType, TokenTypeId};
use sigmac_toolchain::{Kind, Optimization, Source, Target, Toolchain};

use super::libc::{self, StandIns};
use super::stand_ins;
use super::wrappers::{Wrapper, literal, token_name};
use crate::network::{Pipe, PipeId, SIGNAL};
use crate::{Project, Result};

const GLUE_NAME: &str = "sigmac_preesm.c";
pub(super) const GLUE: usize = 0;

pub(super) struct Sources {
    /// The first is the glue.
    pub files: Vec<File>,
}

pub(super) struct File {
    pub name: String,
    pub text: Vec<u8>,
    /// Empty where `is_understood` is false.
    pub tree: sigmac_c::Unit,
    pub is_understood: bool,
}

impl Project {
    /// Whether the project comes with C files.
    pub fn has_code(&self) -> bool {
        !self.c_files().is_empty()
    }

    fn c_files(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.root.join("Code/src")).into_iter().flatten().flatten();
        let is_wanted = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".c") && !name.starts_with('.') && name != "main-sequential.c"
        };
        entries.map(|entry| entry.path()).filter(is_wanted).sorted().collect()
    }
}

impl Sources {
    pub fn read(
        project: &Project,
        wrappers: &[Wrapper],
        glue: &str,
        more_sources: &[PathBuf],
        libc_stand_ins: StandIns,
        toolchain: &Toolchain,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let (scratch, code) = (toolchain.scratch()?, project.root.join("Code"));
        let machine = match toolchain.target() {
            Target::ThisMachine => Machine::this(|name| toolchain.predefined(name)),
            _ => Machine::other(|name| toolchain.predefined(name)).unwrap_or_default(),
        };
        let stand_ins = stand_ins::write(scratch.path(), project, wrappers)?;
        // Apart from the stand-ins, which it would else find first.
        let glue_path = scratch.path().join("glue").join(GLUE_NAME);
        std::fs::create_dir(scratch.path().join("glue"))
            .and_then(|()| std::fs::write(&glue_path, glue))
            .map_err(failure)?;

        let headers = stand_ins::headers(project, wrappers);
        let headers =
            headers.into_iter().filter_map(|header| Some(project.find(header)?.parent()?.to_owned()));
        let directories = [code.join("include")].into_iter().chain(headers).unique();
        let flags = directories.map(|directory| format!("-I{}", Path::new(".").join(directory).display()));
        let mut flags: Vec<_> = flags.chain(stand_ins).chain(libc::flags(libc_stand_ins)).collect();
        if !toolchain.options().defines.iter().any(|define| define.starts_with("PROJECT_ROOT_PATH=")) {
            flags.push(format!(
                "-DPROJECT_ROOT_PATH={}",
                literal(&std::path::absolute(&code).map_err(failure)?)
            ));
        }
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();

        let paths = [glue_path].into_iter().chain(project.c_files()).chain(more_sources.iter().cloned());
        let mut files = Vec::new();
        for path in paths.unique_by(|path| path.canonicalize().unwrap_or_else(|_| path.clone())) {
            // The scratch directory's name would spoil the cache.
            let text =
                replace(&toolchain.preprocess(&path, &flags)?, scratch.path().as_os_str().as_encoded_bytes());
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let parsed = sigmac_c::parse_for(machine, &text);
            let mut file = File { name, text, is_understood: parsed.is_ok(), tree: Default::default() };
            match parsed {
                Ok(tree) => file.tree = tree,
                Err(reason) => {
                    file.compile(toolchain)?;
                    let (message, location) = (
                        format!("sigmac can't read this C: {}", reason.text),
                        file.locate(reason.span.start),
                    );
                    if files.len() == GLUE {
                        return Err(Diagnostic::error(message).at(location, ""));
                    }
                    let note = "actors that call into this file, or use global variables, fire one at a time";
                    warnings.push(Diagnostic::warning(message).at(location, "").note(note));
                }
            }
            let defined =
                |name: &str| file.tree.symbols.iter().find(|it| *it.name == *name && it.function.is_some());
            let Some(main) = defined("main") else {
                files.push(file);
                continue;
            };
            if let Some(actor) = wrappers.iter().find_map(|wrapper| defined(&wrapper.callee().function)) {
                let message =
                    format!("{} is left out as it defines `main`, and with it `{}`", file.name, actor.name);
                let warning = Diagnostic::warning(message).at(file.locate(main.span.start), "");
                warnings.push(warning.help("move `main` to a file of its own"));
            }
        }
        if let Some(text) = libc::text_for(libc_stand_ins, &files) {
            let text = toolchain.preprocess_text(&text)?;
            let tree =
                sigmac_c::parse_for(machine, &text).map_err(|reason| Diagnostic::error(reason.text))?;
            files.push(File { name: "sigmac_libc.c".to_owned(), text, tree, is_understood: true });
        }
        if !files[GLUE].tree.doubts.is_empty() {
            files[GLUE].compile(toolchain)?;
        }
        Ok(Self { files })
    }

    pub fn link(&self) -> Linked<'_> {
        Linked::new(self.files.iter().map(|file| &file.tree))
    }

    /// The glue's variables and functions.
    pub fn glue_names(&self) -> FxHashMap<&str, Name> {
        let symbols = self.files[GLUE].tree.symbols.iter_enumerated();
        symbols.map(|(symbol, own)| (&*own.name, Name { unit: GLUE, symbol })).collect()
    }

    /// The scenario's sizes may be another machine's.
    pub fn measure(
        &self,
        types: &mut IndexVec<TokenTypeId, TokenType>,
        pipes: &IndexVec<PipeId, Pipe>,
    ) -> Result<()> {
        let glue = &self.files[GLUE].tree;
        let mut alignment = 1;
        for pipe in pipes.iter().unique_by(|pipe| pipe.token_type).filter(|pipe| pipe.token_type != SIGNAL) {
            let (name, own) = (token_name(pipe.token_type.index()), &mut types[pipe.token_type]);
            let found =
                glue.symbols.iter().find(|symbol| *symbol.name == name).map(|symbol| &glue.types[symbol.ty]);
            let unknown = || {
                Diagnostic::error(format!("the size of `{}` is unknown", own.name))
                    .at(pipe.location.clone(), "")
            };
            own.bytes = found.and_then(|found| found.size).ok_or_else(unknown)?;
            alignment = found.map_or(1, |found| found.alignment).max(alignment);
        }
        // Tokens may change their type on the way, and then keep their place.
        for own in types {
            own.alignment = num_integer::gcd(own.bytes, alignment);
        }
        Ok(())
    }
}

impl File {
    /// For the C compiler's opinion, which goes before ours.
    fn compile(&self, toolchain: &Toolchain) -> Result<()> {
        let (name, text) = (self.name.clone(), self.text.clone());
        toolchain
            .compile(&[Source { name, text, kind: Kind::Preprocessed, optimization: Optimization::None }])
            .map(drop)
    }

    /// By the last line mark before the offset.
    pub fn locate(&self, offset: usize) -> Option<Location> {
        self.text[..offset].rsplit(|&byte| byte == b'\n').zip(0u32..).skip(1).find_map(|(line, distance)| {
            let (number, rest) = str::from_utf8(line.strip_prefix(b"# ")?).ok()?.split_once(" \"")?;
            let file = Path::new(rest.rsplit_once('"')?.0);
            Some(Location { file: file.into(), line: number.parse::<u32>().ok()? + distance - 1, column: 0 })
        })
    }
}

pub(super) fn failure(error: std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot prepare the project's C files: {error}"))
}

fn replace(text: &[u8], directory: &[u8]) -> Vec<u8> {
    let lines = text.split_inclusive(|&byte| byte == b'\n').flat_map(|line| {
        let found =
            line.starts_with(b"# ").then(|| line.windows(directory.len()).position(|part| part == directory));
        match found.flatten() {
            Some(at) => [&line[..at], b"<sigmac>", &line[at + directory.len()..]],
            None => [line, b"", b""],
        }
    });
    lines.collect::<Vec<_>>().concat()
}
