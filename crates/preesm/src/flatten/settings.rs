//! What the scenario and the command line say of parameters and actors, and which of it was used.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_graph::Diagnostic;
use sigmac_graph::spelling::suggest;

use crate::Result;
use crate::files::pi::{Expression, Kind};
use crate::files::{Project, Setting};

/// Paths here are without the top graph's name.
pub(super) struct Settings<'a> {
    project: &'a Project,
    /// By path, each with whether it was used.
    overrides: Vec<(&'a str, &'a str, bool)>,
    /// For each of the scenario's parameters, whether it was used.
    used: Vec<bool>,
    times: FxHashMap<&'a str, &'a Expression>,
}

impl<'a> Settings<'a> {
    pub fn new(project: &'a Project, overrides: &'a [(String, String)]) -> Self {
        let scenario = &project.scenario;
        let main = project.cores.iter().find(|core| Some(&core.name) == scenario.main_core.as_ref());
        let mut times = FxHashMap::default();
        // Those for the main core's type come last, and so count.
        let is_for_main = |kind: &str| main.is_some_and(|core| core.kind == kind);
        for timing in scenario.timings.iter().sorted_by_key(|timing| is_for_main(&timing.core_kind)) {
            times.insert(below_top(project, &timing.actor), &timing.time);
        }
        let overrides =
            overrides.iter().map(|(name, value)| (below_top(project, name), value.as_str(), false));
        Self { project, overrides: overrides.collect(), used: vec![false; scenario.parameters.len()], times }
    }

    /// `prefix` is the path of the parameter's graph, with a slash unless it is empty.
    pub fn parameter(&mut self, prefix: &str, name: &str) -> Option<Expression> {
        let parent = prefix.rsplit('/').nth(1).unwrap_or(&self.project.graphs[0].name);
        let mut found = None;
        for (setting, used) in self.project.scenario.parameters.iter().zip(&mut self.used) {
            // A name that several subgraphs have means the first.
            if setting.name == name && setting.parent == parent && !std::mem::replace(used, true) {
                found = Some(setting.value.clone());
            }
        }
        for (_, value, used) in self.overrides.iter_mut().filter(|it| it.0.strip_prefix(prefix) == Some(name))
        {
            (found, *used) = (Some(Expression { text: (*value).to_owned(), location: None }), true);
        }
        found
    }

    pub fn time(&self, path: &str) -> Option<&'a Expression> {
        self.times.get(path).copied()
    }

    /// With one core, a scenario ties everything to it, and so tells nothing.
    pub fn is_tied_to_main_core(&self, path: &str) -> bool {
        let (project, full) = (self.project, format!("{}/{path}", self.project.graphs[0].name));
        let constraints = &project.scenario.only_on_main_core;
        let tied = [path, &full].into_iter().filter_map(|path| constraints.get(path)).min();
        project.cores.len() != 1 && tied == Some(&true)
    }

    pub fn check_all_used(&self, warnings: &mut Vec<Diagnostic>) -> Result<()> {
        let (project, scenario) = (self.project, &self.project.scenario);
        if let Some((name, ..)) = self.overrides.iter().find(|(.., used)| !used) {
            let top = &project.graphs[0];
            let names =
                top.nodes.iter().filter(|node| matches!(node.kind, Kind::Parameter(_) | Kind::Argument(_)));
            let names = names.map(|node| format!("`{}`", node.name)).join(", ");
            return Err(Diagnostic::error(format!(
                "-p names `{name}`, which is no parameter of `{}`",
                top.name
            ))
            .note(if names.is_empty() { "it has none".to_owned() } else { format!("it has {names}") })
            .help("a subgraph's parameter goes by its path, as in `-p filter/taps=3`"));
        }
        scenario.parameters.iter().try_for_each(|setting| check_setting(project, setting))?;
        let stale = scenario.timings.iter().filter(|timing| !names_a_node(project, &timing.actor));
        let stale: Vec<_> = stale.unique_by(|timing| &timing.actor).collect();
        if let Some((first, others)) = stale.split_first() {
            let warning = Diagnostic::warning(format!("the timing of `{}` matches no actor", first.actor));
            let others = others.iter().map(|timing| format!("nor does that of `{}`", timing.actor));
            warnings.push(others.fold(warning.at(first.time.location.clone(), ""), Diagnostic::note));
        }
        Ok(())
    }
}

/// It may be for a subgraph that is left out, so this goes by the files.
fn check_setting(project: &Project, Setting { parent, name, value }: &Setting) -> Result<()> {
    let subgraphs = project.graphs.values().flat_map(|graph| {
        graph.subgraphs.iter().sorted().map(|(&node, &child)| (graph.nodes[node].name.as_str(), child))
    });
    let graphs = [(project.graphs[0].name.as_str(), 0)].into_iter().chain(subgraphs).collect_vec();
    let named = graphs.iter().filter(|(own, _)| own == parent).collect_vec();
    let nodes = named.iter().flat_map(|(_, graph)| &project.graphs[*graph].nodes);
    let parameters = nodes.filter(|node| matches!(node.kind, Kind::Parameter(_) | Kind::Argument(_)));
    let parameters = parameters.map(|node| node.name.as_str()).collect_vec();
    let error = |missing: &str| {
        Diagnostic::error(format!("the scenario sets `{name}` of `{parent}`, but there is no such {missing}"))
            .at(value.location.clone(), "")
    };
    if named.is_empty() {
        Err(suggest(error("graph"), parent, "graphs", graphs.iter().map(|graph| graph.0)))
    } else if !parameters.contains(&name.as_str()) {
        Err(suggest(error("parameter"), name, "parameters", parameters))
    } else {
        Ok(())
    }
}

fn below_top<'a>(project: &Project, path: &'a str) -> &'a str {
    let path = path.trim_start_matches('/');
    path.strip_prefix(&project.graphs[0].name).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}

fn names_a_node(project: &Project, path: &str) -> bool {
    let step = |graph: Option<usize>, name: &str| {
        let graph = &project.graphs[graph?];
        Some(graph.subgraphs.get(&graph.nodes.iter().position(|node| node.name == name)?).copied())
    };
    path == project.graphs[0].name || below_top(project, path).split('/').try_fold(Some(0), step).is_some()
}
