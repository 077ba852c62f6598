//! In a library, functions such as `rand` have stand-ins, whose state is then each graph's own as any global is.

use itertools::Itertools;

use super::sources::File;

/// The C of some stand-ins, each marked `OWN`, and their names with blanks between.
pub type StandIns<'a> = &'a [(&'a str, &'a str)];

const PRELUDE: &str =
    "#define OWN __attribute__((weak))\nvoid sc_fail(const char *, ...) __attribute__((noreturn));\n";

/// The caller of the library keeps the real functions.
fn renamed(name: &str) -> String {
    format!("sc_libc_{name}")
}

pub(super) fn flags(stand_ins: StandIns) -> Vec<String> {
    let names = stand_ins.iter().flat_map(|(_, names)| names.split_whitespace());
    names.map(|name| format!("-D{name}={}", renamed(name))).collect()
}

/// The C that the files need, if any, before preprocessing.
pub(super) fn text_for(stand_ins: StandIns, files: &[File]) -> Option<String> {
    let is_used = |name: String| {
        files.iter().any(|File { tree, is_understood, .. }| {
            !is_understood || tree.uses.iter().any(|used| *tree.symbols[used.symbol].name == name)
        })
    };
    let needed = stand_ins.iter().filter(|(_, names)| names.split_whitespace().map(renamed).any(is_used));
    let text = String::from_iter(needed.map(|(text, names)| {
        let macros =
            names.split_whitespace().map(|name| format!("#define {name} {}\n", renamed(name))).join("");
        format!("{macros}#line 1 \"<libc>\"\n{text}")
    }));
    (!text.is_empty()).then(|| format!("{PRELUDE}{text}"))
}
