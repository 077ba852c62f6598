//! `sigmac run` and `sigmac build`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use sigmac_toolchain::Processor;

use crate::arguments::{Job, refuse};
use crate::driver::Driver;
use crate::output::Draft;
use crate::product::{Backend, library_name};
use crate::variants::Variants;
use crate::{Result, child, project};

/// The program takes this process's place, so signals, streams and the exit status are its own.
pub fn run(job: Job, hostfile: Option<PathBuf>, mut arguments: Vec<OsString>) -> Result<()> {
    if let Some(path) = hostfile {
        if job.product.backend != Backend::Mpi {
            refuse("--hostfile needs --backend mpi");
        }
        arguments.splice(..0, ["--hostfile".into(), path.into()]);
    }
    let driver = Driver::for_this_machine(job)?;
    driver.toolchain()?.options().probes.allow_named_pipes();
    let executable = driver.executable()?;
    Err(child::cannot_start(&executable, &child::command(&driver.job, &executable, &arguments).exec()))
}

pub fn build(
    mut job: Job,
    output: Option<&Path>,
    directory: Option<&Path>,
    is_library: bool,
    variants: &Variants,
) -> Result<()> {
    job.product.library = output.or(directory).filter(|_| is_library).map(library_name).transpose()?;
    job.product.is_project = directory.is_some();
    variants.misuse(&job).inspect(|message| refuse(message));
    if let Some(output) = output.filter(|_| variants.need_a_choice()) {
        return build_variants(job, output, variants);
    }
    job.c.processor = variants.processors.first().cloned().map_or(Processor::Native, Processor::Named);
    let driver = Driver::new(job)?;
    let product = driver.product()?;
    if let (Some(output), None, false) = (output, directory, is_library) {
        let executable = driver.executable()?;
        return driver.destination(output)?.draft_copy(&executable)?.publish();
    }
    let files = driver.compile()?;
    let build = |_| if is_library { driver.archive(&files) } else { driver.link(|| Ok(files.clone())) };
    let (built, mut drafts, mut warning) = (output.map(build).transpose()?, Vec::new(), None);
    if let Some(directory) = directory {
        // The project's folders are made at once, so a bad output is refused first, unless it is to lie in them.
        output.filter(|it| !it.starts_with(directory)).map(|it| driver.destination(it)).transpose()?;
        (drafts, warning) =
            project::draft(directory, &files, &product, driver.toolchain()?, &driver.inputs())?;
    }
    if let Some((output, built)) = output.zip(built) {
        drafts.push(driver.destination(output)?.draft_copy(&built)?);
        if is_library {
            drafts.push(driver.draft_header(&files, output)?.0);
        }
    }
    drafts.into_iter().try_for_each(Draft::publish)?;
    driver.warn(Vec::from_iter(warning));
    Ok(())
}

fn build_variants(mut job: Job, output: &Path, variants: &Variants) -> Result<()> {
    job.c.processor = Processor::Any;
    let driver = Driver::new(job)?;
    let (built, files) = driver.link_variants(variants)?;
    let mut drafts = vec![driver.destination(output)?.draft_copy(&built)?];
    if driver.job.product.library.is_some() {
        drafts.push(driver.draft_header(&files, output)?.0);
    }
    drafts.into_iter().try_for_each(Draft::publish)
}
