//! The files that a compiler or a linker reads by itself: how it tells them, and whether they have changed since.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The coarsest clock of a file system.
const TICK: Duration = Duration::from_secs(2);

/// What changes whenever the file is written, replaced, made or removed.
pub(crate) fn stamp(path: &Path) -> String {
    let of =
        |it: fs::Metadata| (it.ino(), it.len(), it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec());
    format!("{:?}", fs::metadata(path).ok().map(of))
}

/// If so, its stamp may not be that of what was read.
pub(crate) fn has_changed_since(path: &Path, start: SystemTime) -> bool {
    fs::metadata(path).is_ok_and(|file| {
        let changed = UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        let latest = if file.ctime_nsec() == 0 { changed + TICK } else { changed };
        // A time in the future is another machine's, and tells nothing.
        latest >= start && changed <= SystemTime::now() + TICK
    })
}

/// The files of a dependency file that still exist, from the empty rule that each has in it. `None` if there is no such file.
pub(crate) fn listed_in(dependencies: &Path) -> Option<Vec<PathBuf>> {
    let text = fs::read(dependencies).ok()?;
    let names = text.split(|&byte| byte == b'\n').filter_map(|line| line.strip_suffix(b":"));
    // Compilers and LLVM's linker escape names for `make`, `zig cc` quotes them, and GNU's linkers do neither.
    let unquote = |name: &[u8]| name.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\"")).map(Vec::from);
    let paths = names.flat_map(|name| [name.to_vec(), unquote(name).unwrap_or_else(|| unescape(name))]);
    Some(paths.map(|name| OsStr::from_bytes(&name).into()).filter(|path: &PathBuf| path.is_file()).collect())
}

fn unescape(mut rest: &[u8]) -> Vec<u8> {
    let mut name = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return name,
            [b'\\', byte @ (b' ' | b'\t' | b'#' | b':'), ..] | [b'$', byte @ b'$', ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}
