//! Static libraries that show only their interface, so that a program can link several, each with its own runtime.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::Command;

use sigmac_graph::Diagnostic;

use super::{Object, Target, Toolchain, run, spawn};
use crate::cache::Made;
use crate::messages;

impl Toolchain {
    /// For compiling a library's objects. Symbols can't be hidden in code that is generated only when it is linked.
    pub fn library_flags(&self) -> &'static [&'static str] {
        match self.target() {
            Target::Bare => &["-fno-lto"],
            _ if self.merging_hides_symbols() => &["-fno-lto", "-fvisibility=hidden"],
            _ => &["-fno-lto", "-fPIC", "-fno-semantic-interposition"],
        }
    }

    /// Mach-O has no objcopy, but its linkers make hidden symbols local.
    pub fn merging_hides_symbols(&self) -> bool {
        self.predefined("__APPLE__").is_some()
    }

    /// For linking objects into one.
    pub fn merge_flags(&self) -> Vec<String> {
        let machine =
            self.options.flags.iter().filter(|it| it.starts_with("-m") || it.starts_with("--target"));
        machine.cloned().chain(["-r", "-nostdlib"].map(String::from)).collect()
    }

    /// The path of the library, in the cache.
    pub fn archive(&self, objects: &[Object], exported: &[String]) -> Result<PathBuf, Diagnostic> {
        let mut key = self.key();
        key.add(exported.join(" "));
        objects.iter().fold(&mut key, |key, object| key.add(object.0.as_os_str().as_encoded_bytes()));
        let entry = self.find_or_make(&key, "product.a", |library| {
            let directory = self.scratch()?;
            let (whole, draft) = (directory.path().join("graph.o"), directory.path().join("draft.a"));
            let mut merge = self.options.bare_command();
            merge.args(self.merge_flags()).args(objects.iter().map(|object| &object.0));
            run(merge.arg("-o").arg(&whole), "cannot link the library")?;
            if !self.merging_hides_symbols() {
                let kept = exported.iter().flat_map(|name| ["-G", name]);
                self.run_tool("objcopy", |it| it.args(kept).arg(&whole))?;
            }
            self.run_tool("ar", |it| it.arg("rcs").arg(&draft).arg(&whole))?;
            fs::rename(draft, library).map_err(|error| self.cache.failure(&error))?;
            Ok(Made { messages: Vec::new(), inputs: Some(Vec::new()) })
        })?;
        Ok(entry.path)
    }

    /// Runs the one of the binutils that goes with the C compiler.
    fn run_tool(
        &self,
        name: &str,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<(), Diagnostic> {
        let path = spawn(self.options.bare_command().arg(format!("-print-prog-name={name}")))?.stdout;
        let mut command = Command::new(OsString::from_vec(path.trim_ascii_end().to_vec()));
        let output = arguments(&mut command).output().map_err(|error| {
            Diagnostic::error(format!("cannot run `{name}`: {error}")).help("a library needs the binutils")
        })?;
        if output.status.success() {
            Ok(())
        } else {
            Err(messages::failure(&format!("`{name}` failed"), &output.stderr))
        }
    }
}
