//! A project's files: a scenario, its architecture, and a hierarchy of graphs.

mod architecture;
pub(crate) mod pi;
mod scenario;
mod vocabulary;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use roxmltree::Node;
use sigmac_formats::xml::Vocabulary;
use sigmac_formats::{Text, read_file, xml};
use sigmac_graph::{Diagnostic, Limit, Limits, Location, Severity};

use self::architecture::Core;
use self::pi::{Kind, Pi};
pub(crate) use self::scenario::{Scenario, Setting};
use crate::Result;

pub struct Project {
    pub(crate) root: PathBuf,
    /// By canonical path; the first is the top graph.
    pub(crate) graphs: IndexMap<PathBuf, Pi>,
    pub(crate) scenario: Scenario,
    pub(crate) cores: Vec<Core>,
    pub(crate) warnings: Vec<Diagnostic>,
    files: Vec<PathBuf>,
}

impl Project {
    /// Opens a `.scenario`, or else a `.pi`.
    pub fn open(path: &Path) -> Result<Self> {
        let mut project = Self {
            root: root_of(path),
            graphs: IndexMap::new(),
            scenario: Scenario::default(),
            cores: Vec::new(),
            warnings: Vec::new(),
            files: Vec::new(),
        };
        let mut top = path.to_owned();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("scenario")) {
            project.scenario = project.read(path, &vocabulary::SCENARIO, Scenario::read)?;
            let algorithm = project.scenario.algorithm.as_ref();
            let algorithm = algorithm
                .ok_or_else(|| Diagnostic::error(format!("{} names no algorithm", path.display())))?;
            top = project.require(algorithm, "the algorithm")?;
            if let Some(reference) = &project.scenario.architecture {
                match project.require(reference, "the architecture") {
                    Ok(path) => {
                        project.cores = project.read(&path, &vocabulary::ARCHITECTURE, architecture::read)?
                    }
                    Err(error) => {
                        let warning = Diagnostic { severity: Severity::Warning, ..error };
                        project.warnings.push(warning.note("this machine's cores are taken instead"));
                    }
                }
            }
        }
        project.add_graph(&top, &mut Vec::new())?;
        Ok(project)
    }

    /// Of the scenario's architecture.
    pub fn cores(&self) -> Option<u32> {
        (!self.cores.is_empty()).then_some(self.cores.len() as u32)
    }

    pub fn files_read(&self) -> &[PathBuf] {
        &self.files
    }

    /// A path is relative to the root, or starts with the name of an Eclipse project, which may be stale.
    pub(crate) fn find(&self, reference: &Reference) -> Option<PathBuf> {
        let path = reference.path.trim_start_matches('/');
        let inside = path.split_once('/').map(|(_, inside)| inside);
        let candidates = [path].into_iter().chain(inside).map(|path| self.root.join(path));
        candidates.chain([self.root.join("..").join(path)]).find(|path| path.is_file())
    }

    fn require(&self, reference: &Reference, what: &str) -> Result<PathBuf> {
        self.find(reference).ok_or_else(|| {
            Diagnostic::error(format!("cannot find {what}, `{}`", reference.path))
                .at(reference.location.clone(), "")
                .note(format!("paths start at the project's folder, {}", self.root.join(".").display()))
        })
    }

    /// The vocabulary starts with the root element.
    fn read<T>(
        &mut self,
        path: &Path,
        vocabulary: &Vocabulary,
        read: impl FnOnce(Element) -> Result<T>,
    ) -> Result<T> {
        self.files.push(path.to_owned());
        let text = xml::decode(path, &read_file(path)?)?;
        let document = xml::parse(&text)?;
        let element = Element { node: document.root_element(), text: &text };
        let root = vocabulary.0[0].0;
        if element.name() != root {
            return Err(element.error(format!("expected <{root}>, and found <{}>", element.name())));
        }
        // Each release of PREESM has names of its own, so those that are no near miss get no warning.
        vocabulary.check(&text, element.node)?;
        read(element)
    }

    /// `within` has each graph that is being read, with the actor by which it includes the next.
    fn add_graph(&mut self, path: &Path, within: &mut Vec<(usize, String)>) -> Result<usize> {
        let key = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(known) = self.graphs.get_index_of(&key) {
            return Ok(known);
        }
        let graph = self.read(path, &vocabulary::PI, Pi::read)?;
        let (index, _) = self.graphs.insert_full(key, graph);
        self.refuse_dynamic(index, within)?;
        for node in 0..self.graphs[index].nodes.len() {
            let actor = &self.graphs[index].nodes[node];
            let Kind::Subgraph(reference) = &actor.kind else { continue };
            let (name, location) = (actor.name.clone(), reference.location.clone());
            let path = self.require(reference, &format!("the subgraph of `{name}`"))?;
            // Flattening checks the user's limit.
            if within.len() as u64 == Limits::loosest()[Limit::Nesting] {
                return Err(Limits::loosest().exceeded(Limit::Nesting).at(location, ""));
            }
            within.push((index, name));
            let child = self.add_graph(&path, within)?;
            if let Some(start) = within.iter().position(|(graph, _)| *graph == child) {
                let actors: Vec<_> = within[start..].iter().map(|(_, actor)| actor.as_str()).collect();
                let message = format!("{} includes itself, through `{}`", path.display(), actors.join("/"));
                return Err(Diagnostic::error(message).at(location, ""));
            }
            within.pop();
            self.graphs[index].subgraphs.insert(node, child);
        }
        Ok(index)
    }

    fn refuse_dynamic(&self, graph: usize, within: &[(usize, String)]) -> Result<()> {
        let Some((actor, port, location)) = &self.graphs[graph].dynamic else { return Ok(()) };
        let steps = within.iter().map(|(_, actor)| actor);
        let path = itertools::join([&self.graphs[0].name].into_iter().chain(steps).chain([actor]), "/");
        Err(Diagnostic::error(format!("`{path}` sets a parameter at run time, through its port `{port}`"))
            .at(location.clone(), "")
            .note("the rates of a PREESM graph must be known when it is compiled"))
    }
}

/// The nearest folder around the file that is an Eclipse project or has `Algo`, else the file's own.
fn root_of(path: &Path) -> PathBuf {
    let folder = path.parent().unwrap_or(Path::new(""));
    let depth = std::path::absolute(path).map_or(0, |path| path.ancestors().count());
    let up = |folder: &PathBuf| match folder.file_name() {
        Some(_) => folder.parent().map(Path::to_owned),
        None => Some(folder.join("..")),
    };
    let mut folders = std::iter::successors(Some(folder.to_owned()), up).take(depth);
    let root = folders.find(|folder| folder.join(".project").is_file() || folder.join("Algo").is_dir());
    root.unwrap_or_else(|| folder.to_owned())
}

/// A path as a file spells it.
#[derive(Clone)]
pub(crate) struct Reference {
    pub path: String,
    pub location: Location,
}

/// An XML element. Names are compared without their prefixes.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    node: Node<'a, 'a>,
    text: &'a Text,
}

impl<'a> Element<'a> {
    fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    fn children(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.node.children().map(move |node| Self { node, ..self }).filter(move |child| child.name() == name)
    }

    fn descendants(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.node
            .descendants()
            .map(move |node| Self { node, ..self })
            .filter(move |child| child.name() == name)
    }

    /// Without blanks around it. An empty value is none.
    fn attribute(self, name: &str) -> Option<&'a str> {
        let value = self.node.attributes().find(|attribute| attribute.name() == name)?.value().trim();
        (!value.is_empty()).then_some(value)
    }

    fn required(self, name: &str) -> Result<&'a str> {
        self.attribute(name).ok_or_else(|| self.error(format!("this <{}> has no `{name}`", self.name())))
    }

    /// Fails on a near miss of a known word.
    fn check_word(self, what: &str, word: &str, known: &[&str]) -> Result<()> {
        let Some(meant) = xml::meant(word, known) else { return Ok(()) };
        Err(self.error(format!("unknown {what} `{word}`")).help(format!("did you mean `{meant}`?")))
    }

    fn content(self) -> Option<&'a str> {
        self.node
            .children()
            .filter(Node::is_text)
            .filter_map(|it| it.text())
            .map(str::trim)
            .find(|it| !it.is_empty())
    }

    fn reference(self, path: &str) -> Reference {
        Reference { path: path.replace('\\', "/"), location: self.location() }
    }

    fn location(self) -> Location {
        self.text.locate(self.node.range().start)
    }

    fn error(self, message: String) -> Diagnostic {
        Diagnostic::error(message).at(self.location(), "")
    }
}
