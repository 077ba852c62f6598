//! `--dump DIR`: a numbered text file for each of the planner's passes.
//!
//! Each file's first line has its own name. That tells the files of an earlier dump from all others, even from their copies.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

use sigmac_graph::Diagnostic;
use sigmac_plan::{Options, Plan};

use super::Driver;
use crate::Result;
use crate::output::{Destination, check_is_no_input, create_directory};

impl Driver {
    /// The files are written even if planning fails, since they show how far it came.
    pub(super) fn dumping(
        &self,
        mut options: Options,
        plan: impl FnOnce(&Options) -> std::result::Result<Plan, Diagnostic>,
    ) -> Result<Plan> {
        let Some(directory) = &self.job.debugging.dump else { return Ok(plan(&options)?) };
        options.watch.dump = Some(self.dump.clone());
        let earlier = self.plans_dumped.replace(self.plans_dumped.get() + 1);
        let name = (earlier > 0).then(|| format!("replan-{earlier}"));
        let planned =
            catch_unwind(AssertUnwindSafe(|| options.watch.within(name.as_deref(), || plan(&options))));
        let written = self.write_dump(directory);
        let plan = planned.unwrap_or_else(|panic| resume_unwind(panic))?;
        written.map(|()| plan)
    }

    pub fn warn_if_nothing_dumped(&self) {
        let is_ignored = self.job.debugging.dump.is_some() && self.plans_dumped.get() == 0;
        self.warn_if_ignored(is_ignored, "--dump", "no plan was made");
    }

    /// Nothing is replaced or removed until all is known to be allowed.
    fn write_dump(&self, directory: &Path) -> Result<()> {
        create_directory(directory)?;
        let failure = |error: io::Error| {
            Diagnostic::error(format!("cannot replace the dump in {}: {error}", directory.display()))
        };
        let (pages, inputs) = (self.dump.pages(), self.inputs());
        let mut stale = earlier_dump(directory).map_err(failure)?;
        let digits = pages.len().to_string().len().max(2);
        let mut files = Vec::new();
        for (number, (pass, text)) in (1..).zip(pages) {
            let name = format!("{number:0digits$}-{pass}.txt");
            let path = directory.join(&name);
            let destination = Destination::new(&path, &inputs)?;
            if !stale.remove(&name) && path.symlink_metadata().is_ok() {
                let error =
                    Diagnostic::error(format!("{} exists, and --dump did not write it", path.display()));
                return Err(error.help("give --dump a directory of its own").into());
            }
            files.push((destination, heading(&name) + &text));
        }
        stale.iter().try_for_each(|name| check_is_no_input(&directory.join(name), &inputs))?;
        stale.iter().try_for_each(|name| fs::remove_file(directory.join(name))).map_err(failure)?;
        // One at a time, as there may be more than a process can keep open.
        files
            .iter()
            .try_for_each(|(destination, text)| destination.write(|out| out.write_all(text.as_bytes())))
    }
}

fn heading(name: &str) -> String {
    format!("# {name}, written by sigmac --dump. The next dump here replaces it.\n")
}

fn earlier_dump(directory: &Path) -> io::Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let Ok(name) = entry.file_name().into_string() else { continue };
        let heading = heading(&name);
        let mut start = vec![0; heading.len()];
        let is_ours = name.ends_with(".txt")
            && entry.file_type()?.is_file()
            && File::open(entry.path()).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == heading.as_bytes();
        names.extend(is_ours.then_some(name));
    }
    Ok(names)
}
