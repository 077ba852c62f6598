//! Cross compilers: what they compile for, and the compiler for this machine that must then build the maps.

use std::env::consts::ARCH;

use sigmac_graph::Diagnostic;

use super::{Options, Processor, Toolchain, spawn};

/// The macro that C compilers define for each processor, by Rust's name for it.
const PROCESSORS: [(&str, &str); 7] = [
    ("x86_64", "__x86_64__"),
    ("x86", "__i386__"),
    ("aarch64", "__aarch64__"),
    ("arm", "__arm__"),
    ("riscv64", "__riscv"),
    ("powerpc64", "__powerpc64__"),
    ("s390x", "__s390x__"),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    ThisMachine,
    /// Another POSIX system, or one on another processor.
    Foreign,
    /// No operating system.
    Bare,
}

impl Target {
    /// A compiler that doesn't work passes for this machine's, and is refused by the next probe.
    pub(super) fn of(options: &Options) -> Result<Self, Diagnostic> {
        if options.compiler.is_empty() && options.flags.is_empty() {
            return Ok(Self::ThisMachine);
        }
        let found =
            spawn(options.bare_command().args(&options.flags).args(["-dM", "-E", "-x", "c", "/dev/null"]))?;
        let macros = String::from_utf8_lossy(&found.stdout);
        let has = |name: &str| macros.contains(&format!("#define {name} "));
        let is_other = PROCESSORS.iter().any(|&(processor, name)| processor == ARCH && !has(name));
        Ok(match () {
            () if !has("__STDC__") => Self::ThisMachine,
            () if !has("__unix__") && !has("__APPLE__") => Self::Bare,
            () if is_other || has("__APPLE__") != cfg!(target_vendor = "apple") => Self::Foreign,
            () => Self::ThisMachine,
        })
    }
}

impl Toolchain {
    pub fn target(&self) -> Target {
        self.options.target
    }

    /// The macro that tells the target's processor.
    pub fn processor_macro(&self) -> Option<&'static str> {
        PROCESSORS.iter().map(|&(_, name)| name).find(|name| self.predefined(name).is_some())
    }

    /// The compiler that `HOST_CC` names, with our macros and headers.
    pub fn for_this_machine(&self) -> Result<Toolchain, Diagnostic> {
        let own = &self.options;
        let mut flags = Vec::new();
        let mut words = own.flags.iter();
        while let Some(word) = words.next() {
            if ["-D", "-U", "-I", "-iquote", "-include"].contains(&word.as_str()) {
                flags.extend([word].into_iter().chain(words.next()).cloned());
            } else if ["-D", "-U", "-I", "-std="].iter().any(|start| word.starts_with(start)) {
                flags.push(word.clone());
            }
        }
        let is_unsigned = self.predefined("__CHAR_UNSIGNED__").is_some();
        flags.push(if is_unsigned { "-funsigned-char" } else { "-fsigned-char" }.into());
        // Run-time code is linked with the maps, and may call what only the target has.
        flags.extend(["-no-pie", "-Wl,--unresolved-symbols=ignore-all", "-w"].map(String::from));
        let compiler = std::env::var("HOST_CC").unwrap_or_default();
        let native = Toolchain::new(Options {
            compiler: compiler.split_whitespace().map(String::from).collect(),
            flags,
            processor: Processor::Native,
            library_directories: Vec::new(),
            libraries: Vec::new(),
            ..own.clone()
        })
        .map_err(|error| {
            error.note("a cross build runs the maps here, with the compiler in HOST_CC, or `cc`")
        })?;
        if native.target() != Target::ThisMachine {
            return Err(Diagnostic::error("HOST_CC must name a C compiler for this machine"));
        }
        // A whole build's key covers only what the target's preprocessor reads.
        self.forbid_caching();
        Ok(native)
    }
}
