//! Finds the files that flags bring into a build, where the compiler and the linker don't tell them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::response;

const THIN_ARCHIVE: &[u8] = b"!<thin>\n";
const MEMBER_HEADER_BYTES: usize = 60;
/// The word after one of these is no file that is read.
const NOT_READ: [&str; 9] = ["-D", "-U", "-o", "-MF", "-Map", "--Map", "--dependency-file", "-soname", "-h"];

/// What the flags of a link name.
#[derive(Debug, Default)]
pub(crate) struct Named {
    pub files: Vec<PathBuf>,
    /// Those of `-L`.
    pub directories: Vec<PathBuf>,
    /// The file names that `-l` stands for.
    pub libraries: Vec<String>,
}

impl Named {
    pub fn by(arguments: &[String]) -> Self {
        let words = arguments.iter().filter(|word| *word != "-Xlinker").flat_map(|argument| {
            argument.strip_prefix("-Wl,").map_or(vec![argument.as_str()], |list| list.split(',').collect())
        });
        let mut named = Self::default();
        // The linker reports a response file that is at fault.
        let words = response::expand(&Vec::from_iter(words.map(String::from)), &mut named.files);
        let mut words = words.iter().flatten().map(String::as_str);
        while let Some(word) = words.next() {
            let mut value = |short, long: &str| match word.split_once('=') {
                Some((option, joined)) if option == long => Some(joined),
                _ if word == short || word == long => words.next(),
                _ => word.strip_prefix(short),
            };
            if let Some(directory) = value("-L", "--library-path") {
                named.directories.push(directory.into());
            } else if let Some(library) = value("-l", "--library") {
                match library.strip_prefix(':') {
                    Some(name) => named.libraries.push(name.to_owned()),
                    None => {
                        named.libraries.extend(["so", "dylib", "a"].map(|it| format!("lib{library}.{it}")))
                    }
                }
            } else if NOT_READ.contains(&word.split('=').next().unwrap_or(word)) {
                words.by_ref().take(usize::from(!word.contains('='))).for_each(drop);
            } else {
                named.files.push(joined_value(word).or(word.strip_prefix("-T")).unwrap_or(word).into());
            }
        }
        named.files.retain(|file| file.is_file());
        named
    }
}

/// The files that steer the compiler itself: specs, configurations, plugins, profiles and the like.
pub(crate) fn settings_named_by(arguments: &[String]) -> Vec<PathBuf> {
    let joined = arguments.iter().filter_map(|word| joined_value(word));
    let apart =
        arguments.windows(2).filter(|it| ["-specs", "--specs", "--config", "-load"].contains(&&*it[0]));
    joined.chain(apart.map(|it| &*it[1])).map(PathBuf::from).filter(|file| file.is_file()).collect()
}

fn joined_value(word: &str) -> Option<&str> {
    let is_option = ["--", "-f", "-specs"].iter().any(|start| word.starts_with(start));
    word.split_once('=').filter(|_| is_option).map(|(_, value)| value)
}

/// The files, and those that thin archives among them only refer to. GNU's linker does not tell these.
pub(crate) fn with_members(mut pending: Vec<PathBuf>) -> Vec<PathBuf> {
    let (mut files, mut archives) = (Vec::new(), BTreeSet::new());
    while let Some(file) = pending.pop() {
        if magic(&file) == THIN_ARCHIVE
            && let Ok(real) = fs::canonicalize(&file)
            && archives.insert(real.clone())
        {
            let archive = fs::read(&file).unwrap_or_default();
            let names = name_table(&archive).unwrap_or_default().split(|&byte| byte == b'\n');
            for name in names.filter_map(|name| name.strip_suffix(b"/")).map(OsStr::from_bytes) {
                pending.extend([&file, &real].iter().filter_map(|it| Some(it.parent()?.join(name))));
            }
        }
        files.push(file);
    }
    files
}

/// It follows the table of symbols, if there is one, and has the path of each member.
fn name_table(archive: &[u8]) -> Option<&[u8]> {
    let mut rest = archive.strip_prefix(THIN_ARCHIVE)?;
    loop {
        let (header, body) = rest.split_at_checked(MEMBER_HEADER_BYTES)?;
        let size: usize = str::from_utf8(&header[48..58]).ok()?.trim().parse().ok()?;
        if header.starts_with(b"//") {
            return body.get(..size);
        }
        rest = body.get(size.next_multiple_of(2)..)?;
    }
}

/// Whether it is an object or an archive. Any other file, such as a linker script, may bring in more.
pub(crate) fn is_binary(file: &Path) -> bool {
    let magic = magic(file);
    [b"\x7fELF", &b"!<arch>\n"[..], THIN_ARCHIVE].iter().any(|start| magic.starts_with(start))
}

fn magic(file: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if file.is_file() {
        File::open(file).and_then(|file| file.take(8).read_to_end(&mut bytes)).ok();
    }
    bytes
}
