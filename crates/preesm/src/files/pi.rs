//! A `.pi` file: one level of a hierarchy, with its expressions still text.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use sigmac_graph::{Diagnostic, Direction, Location};

use super::vocabulary::KEYS;
use super::{Element, Reference};
use crate::Result;

pub(crate) struct Pi {
    pub name: String,
    pub nodes: Vec<Node>,
    pub fifos: Vec<Fifo>,
    /// For each node that is a subgraph, which of the project's graphs.
    pub subgraphs: FxHashMap<usize, usize>,
    /// An actor and its port that set a parameter at run time.
    pub dynamic: Option<(String, String, Location)>,
}

pub(crate) struct Node {
    pub name: String,
    pub kind: Kind,
    /// The data ports, in the file's order.
    pub ports: Vec<Port>,
    /// The names that its expressions may use, each with its parameter's node.
    pub names: Vec<(String, usize)>,
    /// Of a delay or its first half: the function that gives its tokens. One argument is not a parameter.
    pub filler: Option<Box<Refinement>>,
    pub location: Location,
}

pub(crate) enum Kind {
    Actor(Option<Box<Refinement>>),
    Subgraph(Reference),
    Broadcast,
    Fork,
    Join,
    RoundBuffer,
    Input,
    Output,
    Parameter(Expression),
    /// A parameter that the parent gives, with its default.
    Argument(Expression),
    /// Its ports are `set` and `get`, where they are connected.
    Delay(Expression, Level),
    /// The halves of a delay that was cut. The first names the second.
    Init(Option<String>),
    End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Permanent,
    /// It starts afresh with each firing of the graph's parent.
    Local,
    /// It starts afresh with each firing of its graph.
    None,
}

#[derive(Clone)]
pub(crate) struct Refinement {
    pub header: Reference,
    pub fire: Call,
    pub init: Option<Call>,
    pub memory_script: Option<Location>,
}

#[derive(Clone)]
pub(crate) struct Call {
    pub function: String,
    /// Each port's name, and whether it is a configuration port.
    pub arguments: Vec<(String, bool)>,
    pub location: Location,
}

pub(crate) struct Port {
    pub name: String,
    pub direction: Direction,
    pub rate: Expression,
    pub is_read_only: bool,
    pub fifo: usize,
}

pub(crate) struct Fifo {
    /// A node and its port.
    pub from: (usize, usize),
    pub to: (usize, usize),
    pub token_type: String,
    /// A node.
    pub delay: Option<usize>,
    pub location: Location,
}

#[derive(Clone)]
pub(crate) struct Expression {
    pub text: String,
    pub location: Option<Location>,
}

impl Expression {
    pub(super) fn of(element: Element, text: &str) -> Self {
        Self { text: text.to_owned(), location: Some(element.location()) }
    }
}

pub(super) fn type_name(text: &str) -> String {
    text.split_whitespace().join(" ")
}

const UNCONNECTED: usize = usize::MAX;

fn data<'a>(element: Element<'a>, key: &str) -> Option<Element<'a>> {
    element.children("data").find(|data| data.attribute("key") == Some(key))
}

struct Reader {
    pi: Pi,
    /// Nodes by their names, and delays also by their FIFOs', `a.out-b.in`.
    nodes: FxHashMap<String, usize>,
    ports: FxHashMap<(usize, String, Direction), usize>,
}

impl Pi {
    pub(super) fn read(root: Element) -> Result<Self> {
        let graph = root.children("graph").next().ok_or_else(|| root.error("there is no <graph>".into()))?;
        for data in graph.descendants("data") {
            data.check_word("key", data.attribute("key").unwrap_or_default(), KEYS)?;
        }
        let stem = root.location().file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = data(graph, "name").and_then(Element::content).map_or(stem, str::to_owned);
        let pi = Self {
            name,
            nodes: Vec::new(),
            fifos: Vec::new(),
            subgraphs: FxHashMap::default(),
            dynamic: None,
        };
        let mut reader = Reader { pi, nodes: FxHashMap::default(), ports: FxHashMap::default() };
        reader.pi.dynamic = graph.children("node").find_map(sets_a_parameter);
        if reader.pi.dynamic.is_some() {
            return Ok(reader.pi);
        }
        graph.children("node").try_for_each(|node| reader.add_node(node))?;
        let mut dependencies = Vec::new();
        for edge in graph.children("edge") {
            match edge.required("kind")? {
                "fifo" => reader.add_fifo(edge)?,
                "dependency" => dependencies.push(edge),
                other => return Err(edge.error(format!("unknown kind of edge `{other}`"))),
            }
        }
        dependencies.into_iter().try_for_each(|edge| reader.add_dependency(edge))?;
        reader.check_connections()?;
        Ok(reader.pi)
    }
}

fn sets_a_parameter(node: Element) -> Option<(String, String, Location)> {
    let port = node.children("port").find(|port| port.attribute("kind") == Some("cfg_output"))?;
    Some((node.attribute("id")?.to_owned(), port.attribute("name")?.to_owned(), port.location()))
}

impl Reader {
    fn add_node(&mut self, element: Element) -> Result<()> {
        let name = element.required("id")?;
        let expression = || element.required("expr").map(|text| Expression::of(element, text));
        let kind = match element.required("kind")? {
            "actor" => actor(element)?,
            "broadcast" => Kind::Broadcast,
            "fork" => Kind::Fork,
            "join" => Kind::Join,
            "roundbuffer" => Kind::RoundBuffer,
            "src" => Kind::Input,
            "snk" => Kind::Output,
            "param" | "moldable_param" | "malleable_param" => Kind::Parameter(expression()?),
            "cfg_in_iface" => {
                Kind::Argument(Expression::of(element, element.attribute("defaultValue").unwrap_or("0")))
            }
            "delay" => Kind::Delay(expression()?, level(element)?),
            "init" => Kind::Init(element.attribute("init_end_ref").map(str::to_owned)),
            "end" => Kind::End,
            "cfg_out_iface" => {
                return Err(element.error(format!("the port `{name}` sets a parameter at run time")));
            }
            other => return Err(element.error(format!("`{name}` is of the unknown kind `{other}`"))),
        };
        let index = self.pi.nodes.len();
        if self.nodes.insert(name.to_owned(), index).is_some() {
            return Err(element.error(format!("two nodes are named `{name}`")));
        }
        let mut ports = Vec::new();
        // A delay gets its ports when they are connected.
        for port in element.children("port").filter(|_| !matches!(kind, Kind::Delay(..))) {
            let direction = match port.required("kind")? {
                "input" => Direction::In,
                "output" => Direction::Out,
                "cfg_input" => continue,
                other => return Err(port.error(format!("unknown kind of port `{other}`"))),
            };
            let own = port.required("name")?.to_owned();
            if self.ports.insert((index, own.clone(), direction), ports.len()).is_some() {
                return Err(port.error(format!("`{name}` has two ports named `{own}`")));
            }
            ports.push(Port {
                name: own,
                direction,
                rate: Expression::of(port, port.required("expr")?),
                is_read_only: port.attribute("annotation").is_some_and(|annotation| {
                    ["READ_ONLY", "UNUSED"].iter().any(|word| word.eq_ignore_ascii_case(annotation))
                }),
                fifo: UNCONNECTED,
            });
        }
        let inputs = ports.iter().filter(|port| port.direction == Direction::In).count();
        let wanted = match (&kind, inputs, ports.len() - inputs) {
            (Kind::Broadcast | Kind::Fork, 0 | 2.., _) => Some("one input"),
            (Kind::Join | Kind::RoundBuffer, _, 0 | 2..) => Some("one output"),
            (Kind::Input | Kind::Init(_), 0, 1) | (Kind::Output | Kind::End, 1, 0) => None,
            (Kind::Input | Kind::Init(_), ..) => Some("one output and no input"),
            (Kind::Output | Kind::End, ..) => Some("one input and no output"),
            (Kind::Parameter(_) | Kind::Argument(_), ..) if !ports.is_empty() => Some("no data port"),
            _ => None,
        };
        if let Some(wanted) = wanted {
            return Err(element.error(format!("`{name}` must have {wanted}")));
        }
        let filler =
            if matches!(kind, Kind::Delay(..) | Kind::Init(_)) { filler(element, name)? } else { None };
        self.pi.nodes.push(Node {
            filler,
            name: name.to_owned(),
            kind,
            ports,
            names: Vec::new(),
            location: element.location(),
        });
        Ok(())
    }

    fn node(&self, edge: Element, name: &str) -> Result<usize> {
        self.nodes.get(name).copied().ok_or_else(|| edge.error(format!("there is no node `{name}`")))
    }

    fn connect(
        &mut self,
        edge: Element,
        node: &str,
        port: &str,
        direction: Direction,
    ) -> Result<(usize, usize)> {
        let index = self.node(edge, node)?;
        let (key, ports) = ((index, port.to_owned(), direction), &mut self.pi.nodes[index]);
        if let Kind::Delay(size, _) = &ports.kind
            && matches!((port, direction), ("set", Direction::In) | ("get", Direction::Out))
            && !self.ports.contains_key(&key)
        {
            self.ports.insert(key.clone(), ports.ports.len());
            let (name, rate) = (port.to_owned(), size.clone());
            ports.ports.push(Port { name, direction, rate, is_read_only: true, fifo: UNCONNECTED });
        }
        let missing = || edge.error(format!("`{node}` has no {} `{port}`", side(direction)));
        let number = *self.ports.get(&key).ok_or_else(missing)?;
        if std::mem::replace(&mut ports.ports[number].fifo, self.pi.fifos.len()) != UNCONNECTED {
            return Err(
                edge.error(format!("the {} `{port}` of `{node}` is connected twice", side(direction)))
            );
        }
        Ok((index, number))
    }

    fn add_fifo(&mut self, edge: Element) -> Result<()> {
        let (source, source_port) = (edge.required("source")?, edge.required("sourceport")?);
        let (target, target_port) = (edge.required("target")?, edge.required("targetport")?);
        let from = self.connect(edge, source, source_port, Direction::Out)?;
        let to = self.connect(edge, target, target_port, Direction::In)?;
        let (name, location) = (format!("{source}.{source_port}-{target}.{target_port}"), edge.location());
        let delay = match data(edge, "delay").map(Element::content) {
            None => None,
            Some(Some(name)) => {
                let delay = self.node(edge, name)?;
                if !matches!(self.pi.nodes[delay].kind, Kind::Delay(..)) {
                    return Err(edge.error(format!("`{name}` is not a delay")));
                }
                Some(delay)
            }
            Some(None) => {
                let kind = Kind::Delay(Expression::of(edge, edge.required("expr")?), Level::Permanent);
                let (name, location) = (name.clone(), location.clone());
                self.pi.nodes.push(Node {
                    name,
                    kind,
                    ports: Vec::new(),
                    names: Vec::new(),
                    filler: None,
                    location,
                });
                Some(self.pi.nodes.len() - 1)
            }
        };
        self.nodes.extend(delay.map(|delay| (name, delay)));
        let token_type = type_name(edge.attribute("type").unwrap_or("void"));
        self.pi.fifos.push(Fifo { from, to, token_type, delay, location });
        Ok(())
    }

    fn add_dependency(&mut self, edge: Element) -> Result<()> {
        let name = edge.required("source")?;
        let (source, target) = (self.node(edge, name)?, self.node(edge, edge.required("target")?)?);
        if !matches!(self.pi.nodes[source].kind, Kind::Parameter(_) | Kind::Argument(_)) {
            return Err(edge.error(format!("`{name}` is not a parameter")));
        }
        let target = &mut self.pi.nodes[target];
        let has_no_ports =
            matches!(target.kind, Kind::Parameter(_) | Kind::Input | Kind::Output | Kind::Delay(..));
        let port = edge.attribute("targetport");
        let names = port.into_iter().chain((has_no_ports || port.is_none()).then_some(name));
        target.names.extend(names.map(|name| (name.to_owned(), source)));
        Ok(())
    }

    fn check_connections(&self) -> Result<()> {
        let uses = self.pi.fifos.iter().filter_map(|fifo| fifo.delay).counts();
        for (index, node) in self.pi.nodes.iter().enumerate() {
            if let Some(port) = node.ports.iter().find(|port| port.fifo == UNCONNECTED) {
                let message = format!(
                    "the {} `{}` of `{}` is not connected",
                    side(port.direction),
                    port.name,
                    node.name
                );
                return Err(Diagnostic::error(message).at(port.rate.location.clone(), ""));
            }
            let Kind::Delay(_, level) = node.kind else { continue };
            let fault = match (uses.get(&index), node.ports.is_empty()) {
                (Some(2..), _) => "is on several FIFOs",
                (None, _) => "is on no FIFO",
                (_, false) if level != Level::None => "has a setter or a getter, so its level must be `none`",
                _ => continue,
            };
            return Err(
                Diagnostic::error(format!("the delay `{}` {fault}", node.name)).at(node.location.clone(), "")
            );
        }
        Ok(())
    }
}

pub(crate) fn side(direction: Direction) -> &'static str {
    if direction == Direction::In { "input" } else { "output" }
}

fn level(element: Element) -> Result<Level> {
    match element.attribute("level").unwrap_or("permanent").to_ascii_lowercase().as_str() {
        "permanent" => Ok(Level::Permanent),
        "local" => Ok(Level::Local),
        "none" => Ok(Level::None),
        other => Err(element.error(format!("the level `{other}` is not `permanent`, `local` or `none`"))),
    }
}

fn file(element: Element) -> Option<Reference> {
    data(element, "graph_desc").and_then(|data| Some(data.reference(data.content()?)))
}

fn call(element: Element, name: &'static str) -> Result<Option<Call>> {
    let Some(call) = element.children(name).next() else { return Ok(None) };
    let arguments = call.children("param").map(|parameter| {
        let is_parameter = parameter.attribute("isConfig").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        Ok((parameter.required("name")?.to_owned(), is_parameter))
    });
    let arguments = arguments.collect::<Result<_>>()?;
    Ok(Some(Call { function: call.required("name")?.to_owned(), arguments, location: call.location() }))
}

fn actor(element: Element) -> Result<Kind> {
    let Some(header) = file(element) else { return Ok(Kind::Actor(None)) };
    if header.path.ends_with(".pi") {
        return Ok(Kind::Subgraph(header));
    }
    let memory_script =
        data(element, "memoryScript").filter(|it| it.content().is_some()).map(Element::location);
    let init = call(element, "init")?;
    Ok(Kind::Actor(
        call(element, "loop")?.map(|fire| Box::new(Refinement { header, fire, init, memory_script })),
    ))
}

/// PREESM has stored it under both names.
fn filler(element: Element, name: &str) -> Result<Option<Box<Refinement>>> {
    let Some(fire) = call(element, "init")?.or(call(element, "loop")?) else { return Ok(None) };
    let error = |fault| {
        Diagnostic::error(format!("`{}`, the init function of `{name}`, {fault}", fire.function))
            .at(fire.location.clone(), "")
    };
    let header = file(element).ok_or_else(|| error("has no header"))?;
    if fire.arguments.iter().filter(|(_, is_parameter)| !is_parameter).count() != 1 {
        return Err(error("must take one buffer, and else only parameters"));
    }
    Ok(Some(Box::new(Refinement { header, fire, init: None, memory_script: None })))
}
