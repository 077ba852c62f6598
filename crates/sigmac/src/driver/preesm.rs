//! PREESM projects, whose graphs can be analysed even where their code is absent or doesn't compile.

use sigmac_front::{LIBC_STAND_INS, Remarks};
use sigmac_graph::Diagnostic;
use sigmac_kernel::Program;
use sigmac_preesm::{Library, Project};

use super::Driver;
use crate::Result;

impl Driver {
    pub(super) fn read_preesm(&self, project: &Project, needs_code: bool) -> Result<(Program, Remarks)> {
        let (mut warnings, more_sources) = (Vec::new(), &self.job.inputs[1..]);
        let flat = project.flatten(&self.job.parameters, &self.job.limits(), &mut warnings)?;
        let remarks =
            |warnings| Remarks { warnings, explanations: flat.explanations(), ..Remarks::default() };
        if needs_code || project.has_code() || !more_sources.is_empty() {
            let library =
                self.job.product.library.as_deref().map(|name| Library { name, stand_ins: &LIBC_STAND_INS });
            match flat.read_code(project, more_sources, library, self.toolchain()?, &mut warnings) {
                Ok(code) => return Ok((code.bind()?, remarks(warnings))),
                Err(error) if needs_code => return Err(error.into()),
                Err(error) => warnings.push(
                    Diagnostic { severity: sigmac_graph::Severity::Warning, ..error }
                        .note("the project can't be built, so its graph is taken without its code"),
                ),
            }
        }
        Ok((Program::without_code(flat.graph()), remarks(warnings)))
    }
}
