//! Flattens a hierarchy into one graph. Each subgraph's instance is evaluated and balanced alone, and leaves a scope.

mod balance;
mod fillers;
mod level;
mod settings;
mod values;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_graph::{Diagnostic, Graph, InstanceId, Limit, Limits, Location, TokenType, TokenTypeId};

use self::fillers::Lasting;
use self::level::Parent;
use self::settings::Settings;
use crate::Result;
use crate::files::Project;
use crate::files::pi::{Kind, Refinement};
use crate::network::{Network, PipeId};

pub struct Flat {
    pub(crate) network: Network,
    pub(crate) actors: Vec<Actor>,
    /// Types that meet at an interface or a built-in actor, and so must have one size.
    pub(crate) alike: Vec<(TokenTypeId, TokenTypeId, Location)>,
    /// The paths of the actors and subgraphs that never fire.
    left_out: Vec<String>,
}

/// A leaf actor that fires.
pub(crate) struct Actor {
    pub instance: InstanceId,
    pub path: String,
    pub refinement: Option<Box<Refinement>>,
    pub parameters: Vec<(String, f64)>,
    /// For each of the instance's first ports, whether its annotation promises that it is not written.
    pub read_only: Vec<bool>,
    pub disabled_ports: Vec<String>,
    pub is_tied_to_main_core: bool,
    /// For the filler of a lasting delay: how many of the tokens that it passes on are its function's instead.
    pub replaced_tokens: Option<u64>,
}

impl Flat {
    /// The graph as the files describe it, in which no actor has state.
    pub fn graph(&self) -> Graph {
        self.network.finish()
    }

    /// What is missing from the graph, and why.
    pub fn explanations(&self) -> Vec<String> {
        let why = match self.left_out.len() {
            0 => return Vec::new(),
            1 => "is left out, as its FIFOs have the rate 0",
            _ => "are left out, as their FIFOs have the rate 0",
        };
        vec![format!("`{}` {why}", self.left_out.join("`, `"))]
    }
}

impl Project {
    /// `parameters` are paths, each with an expression that replaces the parameter's own.
    pub fn flatten(
        &self,
        parameters: &[(String, String)],
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Flat> {
        let top = &self.graphs[0];
        if let Some(port) = top.nodes.iter().find(|node| matches!(node.kind, Kind::Input | Kind::Output)) {
            return Err(Diagnostic::error(format!(
                "`{}` is a subgraph: nothing is connected to `{}`",
                top.name, port.name
            ))
            .at(port.location.clone(), "")
            .help("open the graph that includes it, or a scenario"));
        }
        let mut flattener = Flattener {
            project: self,
            settings: Settings::new(self, parameters),
            flat: Flat {
                network: Network::new(&top.name),
                actors: Vec::new(),
                alike: Vec::new(),
                left_out: Vec::new(),
            },
            token_types: FxHashMap::default(),
            limits,
            parts: 0,
            lasting: Vec::new(),
            conflict: None,
            warnings: self.warnings.clone(),
        };
        flattener.add_level(top, &Parent::of_top())?;
        flattener.add_lasting_fillers();
        let Flattener { mut flat, settings, conflict, warnings: own, .. } = flattener;
        warnings.extend(
            own.into_iter().unique_by(|warning| warning.labels.first().map(|label| label.location.clone())),
        );
        settings.check_all_used(warnings)?;
        match conflict {
            // The analysis explains a conflict better, but can't see one through a subgraph whose parts are apart.
            Some(conflict) if sigmac_analysis::repetitions(&flat.graph()).is_ok() => return Err(conflict),
            Some(_) => {}
            None => flat.network.keep_iteration(),
        }
        Ok(flat)
    }
}

struct Flattener<'a> {
    project: &'a Project,
    settings: Settings<'a>,
    flat: Flat,
    token_types: FxHashMap<&'a str, TokenTypeId>,
    limits: &'a Limits,
    /// The pipes and instances so far.
    parts: u64,
    /// The fillers that are still to be added.
    lasting: Vec<Lasting>,
    conflict: Option<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Flattener<'a> {
    fn token_type(&mut self, name: &'a str) -> TokenTypeId {
        *self.token_types.entry(name).or_insert_with(|| {
            let bytes =
                self.project.scenario.token_bytes.get(name).copied().unwrap_or_else(|| usual_bytes(name));
            self.flat.network.graph.token_types.push(TokenType { name: name.to_owned(), bytes, alignment: 1 })
        })
    }

    fn splice(&mut self, first: PipeId, second: PipeId) {
        self.note_alike(first, second);
        self.flat.network.splice(first, second);
    }

    fn note_alike(&mut self, first: PipeId, second: PipeId) {
        let [first, second] = [first, second].map(|pipe| &self.flat.network.pipes[pipe]);
        if first.token_type != second.token_type {
            self.flat.alike.push((first.token_type, second.token_type, second.location.clone()));
        }
    }

    /// Counts what is about to be made.
    fn afford(&mut self, parts: u64, location: &Location) -> Result<()> {
        self.parts = self.parts.saturating_add(parts);
        if self.parts > self.limits[Limit::Instances] {
            let label = "the graph unfolds to more than that here, in actors, FIFOs and copies";
            return Err(self.limits.exceeded(Limit::Instances).at(location.clone(), label));
        }
        Ok(())
    }
}

/// Stands in until the C code tells. A type that is unknown counts as one byte.
fn usual_bytes(name: &str) -> u64 {
    let has = |words: &[&str]| name.split(' ').any(|word| words.contains(&word));
    match name {
        "long double" => 16,
        _ if name.ends_with('*') || has(&["long", "double", "int64_t", "uint64_t", "size_t"]) => 8,
        _ if has(&["short", "int16_t", "uint16_t"]) => 2,
        _ if !has(&["char"]) && has(&["int", "unsigned", "float", "int32_t", "uint32_t"]) => 4,
        _ => 1,
    }
}
