//! The cores of a `.slam` file.

use super::Element;
use crate::Result;

pub(crate) struct Core {
    pub name: String,
    /// Timings go by it.
    pub kind: String,
}

pub(super) fn read(design: Element) -> Result<Vec<Core>> {
    for description in design.descendants("componentDescription") {
        let kind = description.attribute("componentType").unwrap_or_default();
        description.check_word("type of component", kind, &["CPU", "Operator", "GPU", "FPGA"])?;
    }
    let processors: Vec<_> = design
        .descendants("componentDescription")
        .filter(|description| matches!(description.attribute("componentType"), Some("CPU" | "Operator")))
        .filter_map(|description| description.attribute("componentRef"))
        .collect();
    let cores = design.descendants("componentInstance").filter_map(|instance| {
        let name = instance.children("instanceName").next()?.content()?;
        let kind = instance.children("componentRef").next()?.attribute("name")?;
        processors.contains(&kind).then(|| Core { name: name.to_owned(), kind: kind.to_owned() })
    });
    Ok(cores.collect())
}
