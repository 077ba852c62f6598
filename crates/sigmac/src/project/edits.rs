//! Keeps what the user has changed in a project, when that is written again.
//!
//! A record has the hash of each file as we wrote it. A file that it can't vouch for is copied before it is replaced.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use sigmac_graph::Diagnostic;

use crate::Result;
use crate::output::{Destination, Draft, create_directory};

/// line: HASH "  " PATH
const RECORD: &str = ".sigmac-written";
const NAMES_SHOWN: usize = 8;

/// A path within the project, and its new contents.
pub type File<'a> = (String, &'a [u8]);

pub struct Record<'a> {
    directory: &'a Path,
    hashes: BTreeMap<String, String>,
}

impl<'a> Record<'a> {
    pub fn of(directory: &'a Path) -> Self {
        let text = fs::read_to_string(directory.join(RECORD)).unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.split_once("  "));
        Self { directory, hashes: lines.map(|(hash, name)| (name.into(), hash.into())).collect() }
    }

    pub fn exists(&self) -> bool {
        !self.hashes.is_empty()
    }

    /// Copies of the files that may have edits, to be published before their replacements, and a warning that tells so.
    pub fn draft_copies(&self, files: &[File]) -> Result<(Vec<Draft>, Option<Diagnostic>)> {
        let has_edits = |(name, new): &&File| {
            let path = self.directory.join(name);
            let is_ours = |old: Vec<u8>| old == *new || self.hashes.get(name) == Some(&hash(&old));
            path.is_file() && !fs::read(path).is_ok_and(is_ours)
        };
        let edited = files.iter().filter(has_edits).map(|(name, _)| name).collect_vec();
        if edited.is_empty() {
            return Ok((Vec::new(), None));
        }
        let folder = self.new_folder();
        let copy = |name: &&String| {
            let path = folder.join(name);
            create_directory(path.parent().unwrap_or(&folder))?;
            Destination::new(&path, &[])?.draft_copy(&self.directory.join(name))
        };
        let drafts = edited.iter().map(copy).try_collect()?;
        let more = if edited.len() > NAMES_SHOWN { " and more" } else { "" };
        let names = edited.iter().take(NAMES_SHOWN).join(", ");
        let which = if self.exists() { "that you have changed" } else { "that you may have changed" };
        let warning = Diagnostic::warning(format!(
            "files {which} are replaced, and kept in {}",
            folder.display()
        ))
        .note(format!("{names}{more}"))
        .help("rules and settings of your own last in a GNUmakefile that starts with `include Makefile`");
        Ok((drafts, Some(warning)))
    }

    fn new_folder(&self) -> PathBuf {
        let mut folders = (1u64..).map(|number| self.directory.join(format!("replaced-{number}")));
        folders.find(|folder| folder.symlink_metadata().is_err()).expect("there are numbers enough")
    }

    /// Files that the project no longer needs stay in it, as it may need them again.
    pub fn draft(mut self, files: &[File], inputs: &[PathBuf]) -> Result<Draft> {
        self.hashes.extend(files.iter().map(|(name, text)| (name.clone(), hash(text))));
        Destination::new(&self.directory.join(RECORD), inputs)?
            .draft(|out| self.hashes.iter().try_for_each(|(name, hash)| writeln!(out, "{hash}  {name}")))
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}
