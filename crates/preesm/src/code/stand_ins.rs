//! The headers that PREESM would have put beside the generated code. A project's own come first.

use std::path::Path;

use itertools::Itertools;

use super::sources::failure;
use super::wrappers::{Wrapper, include};
use crate::files::Reference;
use crate::files::pi::Kind;
use crate::{Project, Result};

const FIXED: [(&str, &str); 4] = [
    ("preesm.h", "#pragma once\n#define IN\n#define OUT\ntypedef unsigned char uchar;\n"),
    ("communication.h", ""),
    ("fifo.h", ""),
    ("dump.h", ""),
];

/// The glue includes the actors' headers itself, and they may have no guards.
const GENERATED: &str = r#"#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#define NB_CORES {cores}
#define NB_DESIGN_ELTS {cores}
#ifndef SC_PREESM_GLUE
#include "communication.h"
#include "dump.h"
#include "fifo.h"
#include "preesm.h"
{headers}
#endif
"#;

/// Those of the actors that fire, and of any other that has one, since its C file is compiled all the same.
pub(super) fn headers<'a>(project: &'a Project, wrappers: &'a [Wrapper]) -> Vec<&'a Reference> {
    let refinements =
        project.graphs.values().flat_map(|graph| &graph.nodes).flat_map(|node| match &node.kind {
            Kind::Actor(refinement) => refinement,
            _ => &node.filler,
        });
    let is_c = |header: &&Reference| header.path.ends_with(".h") && project.find(header).is_some();
    let others = refinements.map(|refinement| &refinement.header).filter(is_c);
    wrappers.iter().map(|wrapper| wrapper.header).chain(others).unique_by(|header| &header.path).collect()
}

/// Returns the flags by which the preprocessor finds them.
pub(super) fn write(directory: &Path, project: &Project, wrappers: &[Wrapper]) -> Result<[String; 2]> {
    for (name, text) in FIXED {
        std::fs::write(directory.join(name), text).map_err(failure)?;
    }
    let includes = headers(project, wrappers).into_iter().map(include).collect::<Result<Vec<_>>>()?;
    let text = GENERATED.replace("{cores}", &project.cores().unwrap_or(1).to_string());
    let text = text.replace("{headers}", &includes.iter().unique().join("\n"));
    // Beside the others it would find those first, and make system headers of the project's.
    let own = directory.join("generated");
    std::fs::create_dir(&own)
        .and_then(|()| std::fs::write(own.join("preesm_gen.h"), text))
        .map_err(failure)?;
    Ok([format!("-I{}", own.display()), format!("-idirafter{}", directory.display())])
}
