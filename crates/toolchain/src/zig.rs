//! `zig cc` is Clang behind a driver of its own.

use std::path::Path;

/// The options whose values, in what `-v` shows, are another temporary file each time.
pub(crate) const TEMPORARY: [&[u8]; 3] = [b"-o", b"-dependency-file", b"-MT"];

/// From the words of `-v`, which shows the program that compiles.
pub(crate) fn is_shown_in(words: &[&[u8]]) -> bool {
    let is_zig = |word| {
        let path = String::from_utf8_lossy(word);
        Path::new(&*path).file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"zig"))
    };
    words.windows(2).any(|pair| pair[1] == b"-cc1" && is_zig(pair[0]))
}

/// It takes the level of optimisation for a wish to drop `assert`, or to trap at a signed overflow. These flags undo
/// that, unless the compiler's own words ask for it.
pub(crate) fn corrections(compiler: &[String]) -> impl Iterator<Item = &'static str> {
    let flags = [("NDEBUG", "-UNDEBUG"), ("-fsanitize", "-fno-sanitize=undefined")].into_iter();
    flags.filter(|(subject, _)| !compiler.iter().any(|word| word.contains(subject))).map(|(_, flag)| flag)
}

/// It doesn't know preprocessed C by name, and compiles a `.i` file for another target. So it gets the text as C, in
/// which macros such as `linux` must not be expanded again.
pub(crate) fn as_plain_c(preprocessed: &[u8], macros: &str) -> Vec<u8> {
    let names = macros.lines().filter_map(|line| line.strip_prefix("#define ")?.split([' ', '(']).next());
    let lines = names.filter(|name| !name.starts_with('_')).map(|name| format!("#undef {name}\n"));
    [String::from_iter(lines).as_bytes(), preprocessed].concat()
}
