//! The options that help to find a fault in a program, or in its plan.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, ValueHint};

/// Left shifts of negative numbers are common in signal processing, and GCC and Clang define them.
const SANITIZER_FLAGS: [&str; 6] = [
    "-O1",
    "-g",
    "-fno-omit-frame-pointer",
    "-fsanitize=address,undefined",
    "-fno-sanitize=shift-base",
    "-fno-sanitize-recover=all",
];

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "For debugging")]
pub struct Debugging {
    /// Have the program write the tokens that pass a port to a file
    #[arg(long = "tap", value_name = "INSTANCE.PORT=FILE", value_parser = OsStringValueParser::new().try_map(parse_tap))]
    pub taps: Vec<(String, PathBuf)>,
    /// Build with sanitizers, and check each index of an exchange variable
    #[arg(long)]
    pub debug: bool,
    /// Write what each of the planner's passes leaves, as numbered text files
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub dump: Option<PathBuf>,
}

impl Debugging {
    /// Then the program's speed says nothing.
    pub fn is_on(&self) -> bool {
        self.debug || !self.taps.is_empty()
    }

    pub fn c_flags(&self) -> impl Iterator<Item = String> {
        SANITIZER_FLAGS.into_iter().filter(|_| self.debug).map(String::from)
    }
}

fn parse_tap(text: OsString) -> Result<(String, PathBuf), &'static str> {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=');
    let port = parts.next().and_then(|port| str::from_utf8(port).ok()).filter(|port| port.contains('.'));
    let (port, path) =
        port.zip(parts.next().filter(|path| !path.is_empty())).ok_or("expected INSTANCE.PORT=FILE")?;
    Ok((port.trim().into(), OsStr::from_bytes(path).into()))
}
