//! What a `.scenario` file says of parameters, timings, cores and token types.

use rustc_hash::FxHashMap;

use super::pi::Expression;
use super::{Element, Reference};
use crate::Result;

const EXECUTION_TIME: &str = "EXECUTION_TIME";

/// Actors go by their paths, `top/subgraph/actor`, of which `top/` may be left out.
#[derive(Default)]
pub(crate) struct Scenario {
    pub algorithm: Option<Reference>,
    pub architecture: Option<Reference>,
    pub main_core: Option<String>,
    /// For each actor that is constrained: whether only the main core may run it.
    pub only_on_main_core: FxHashMap<String, bool>,
    pub timings: Vec<Timing>,
    pub parameters: Vec<Setting>,
    pub token_bytes: FxHashMap<String, u64>,
}

pub(crate) struct Timing {
    pub actor: String,
    pub core_kind: String,
    pub time: Expression,
}

pub(crate) struct Setting {
    /// The top graph's name, or a subgraph's actor's.
    pub parent: String,
    pub name: String,
    pub value: Expression,
}

impl Scenario {
    pub(super) fn read(root: Element) -> Result<Self> {
        let file = |name| {
            let element = root.children("files").flat_map(|files| files.children(name)).next()?;
            Some(element.reference(element.attribute("url")?))
        };
        let main_core = root.descendants("mainCore").find_map(Element::content);
        let mut scenario = Self {
            algorithm: file("algorithm"),
            architecture: file("architecture"),
            main_core: main_core.map(str::to_owned),
            ..Self::default()
        };
        for group in root.descendants("constraintGroup") {
            let is_main = group.children("operator").all(|core| core.attribute("name") == main_core);
            for actor in group.children("task").filter_map(|task| task.attribute("name")) {
                *scenario.only_on_main_core.entry(actor.to_owned()).or_insert(true) &= is_main;
            }
        }
        for timing in root.descendants("timing") {
            let kind = timing.attribute("timingtype").unwrap_or(EXECUTION_TIME).to_ascii_uppercase();
            timing.check_word("kind of timing", &kind, &[EXECUTION_TIME])?;
            if kind == EXECUTION_TIME {
                scenario.timings.push(Timing {
                    actor: timing.required("vertexname")?.to_owned(),
                    core_kind: timing.attribute("opname").unwrap_or_default().to_owned(),
                    time: Expression::of(timing, timing.required("time")?),
                });
            }
        }
        for parameter in root.children("parameterValues").flat_map(|values| values.children("parameter")) {
            // Old files list every parameter, and those that are not set have no value.
            let Some(value) = parameter.attribute("value") else { continue };
            scenario.parameters.push(Setting {
                parent: parameter.required("parent")?.to_owned(),
                name: parameter.required("name")?.to_owned(),
                value: Expression::of(parameter, value.trim_start_matches('[').trim_end_matches(']')),
            });
        }
        let per_byte = if root.descendants("sizesAreInBit").next().is_some() { 8 } else { 1 };
        for element in root.descendants("dataType") {
            let (name, size) = (element.required("name")?, element.required("size")?);
            let size: u32 =
                size.parse().map_err(|_| element.error(format!("`{size}` is not a size for `{name}`")))?;
            scenario.token_bytes.insert(super::pi::type_name(name), size.div_ceil(per_byte).into());
        }
        Ok(scenario)
    }
}
