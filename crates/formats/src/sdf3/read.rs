//! SDF3 XML to a graph. Elements may come in any order, and those that we don't need are skipped.

use std::path::Path;

use index_vec::IndexVec;
use roxmltree::Node;
use rustc_hash::FxHashMap;
use sigmac_graph::{
    Agent, AgentId, Diagnostic, Direction, End, Graph, Instance, InstanceId, Link, LinkId, Location, Name,
    Port, Reason, Role, Runs, TokenType, VariantId,
};

use super::list::{Counted, List};
use super::vocabulary::SDF3;
use super::{prologue, unit};
use crate::decimal::Decimal;
use crate::text::{Text, read_file};
use crate::xml::{self, children};

type Result<T> = std::result::Result<T, Diagnostic>;

/// No actor overlaps itself in the result.
pub fn read(path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Graph> {
    parse(path, &read_file(path)?, warnings)
}

/// As [`read`], for a file's bytes.
pub fn parse(path: &Path, bytes: &[u8], warnings: &mut Vec<Diagnostic>) -> Result<Graph> {
    let text = xml::decode(path, bytes)?;
    let document = xml::parse(&text)?;
    let mut reader = Reader { text: &text, actors: IndexVec::new(), by_name: FxHashMap::default(), warnings };
    let root = document.root_element();
    reader.check_model(root)?;
    reader.warnings.extend(SDF3.check(&text, root)?);
    let application = reader.only_child(root, &["applicationGraph"])?;
    let structure = reader.only_child(application, &["sdf", "csdf"])?;
    let properties = |names| {
        children(application, &["sdfProperties", "csdfProperties"])
            .flat_map(move |node| children(node, names))
    };

    children(structure, &["actor"]).try_for_each(|node| reader.read_actor(node))?;
    if reader.actors.is_empty() {
        return Err(reader.error(structure, "the graph has no actor"));
    }
    properties(&["actorProperties"]).try_for_each(|node| reader.read_times(node))?;
    reader.warn_of_missing_times();

    let name = application.attribute("name").or(structure.attribute("name"));
    let mut graph = Graph::new(name.unwrap_or("graph"));
    reader.add_instances(&mut graph, unit::read(&text, &document)?)?;
    reader.add_links(&mut graph, structure, properties(&["channelProperties"]))?;
    reader.warn_of_unused_ports();
    let prologues = reader.add_ports(&mut graph);
    prologue::run(&mut graph, &prologues)?;
    number_variants(&mut graph);
    Ok(graph)
}

struct Reader<'a> {
    text: &'a Text,
    actors: IndexVec<InstanceId, Actor<'a>>,
    by_name: FxHashMap<&'a str, InstanceId>,
    warnings: &'a mut Vec<Diagnostic>,
}

struct Actor<'a> {
    node: Node<'a, 'a>,
    name: &'a str,
    ports: Vec<ActorPort<'a>>,
    port_by_name: FxHashMap<&'a str, usize>,
    times: Option<(Node<'a, 'a>, List<Counted>)>,
    /// The lengths of the first list, which the others must equal.
    phases: Option<(Node<'a, 'a>, (u64, u64))>,
}

struct ActorPort<'a> {
    node: Node<'a, 'a>,
    name: &'a str,
    direction: Direction,
    rates: List<Runs>,
    link: Option<LinkId>,
}

impl<'a> Reader<'a> {
    fn check_model(&self, root: Node<'a, 'a>) -> Result<()> {
        if root.tag_name().name() != "sdf3" {
            let found = root.tag_name().name();
            return Err(
                self.error(root, format!("not an SDF3 graph: the root element is `{found}`, not `sdf3`"))
            );
        }
        let model = root.attribute("type").unwrap_or("sdf").trim();
        if !["sdf", "csdf", "hsdf"].iter().any(|known| known.eq_ignore_ascii_case(model)) {
            let message = format!("the model `{model}` is not supported");
            return Err(self.error(root, message).note("sigmac reads `sdf` and `csdf` graphs"));
        }
        Ok(())
    }

    fn read_actor(&mut self, node: Node<'a, 'a>) -> Result<()> {
        let name = self.required(node, "name")?;
        if let Some(earlier) = self.by_name.insert(name, self.actors.next_idx()) {
            let first = self.locate(self.actors[earlier].node);
            return Err(self.error(node, format!("two actors are named `{name}`")).at(first, "the first"));
        }
        let mut actor = Actor {
            node,
            name,
            ports: Vec::new(),
            port_by_name: FxHashMap::default(),
            times: None,
            phases: None,
        };
        for node in children(node, &["port"]) {
            let port = self.required(node, "name")?;
            if actor.port_by_name.insert(port, actor.ports.len()).is_some() {
                return Err(self.error(node, format!("actor `{name}` has two ports named `{port}`")));
            }
            let direction =
                self.value(node, "type", |word| match word.trim().to_ascii_lowercase().as_str() {
                    "in" => Ok(Direction::In),
                    "out" => Ok(Direction::Out),
                    _ => Err(format!("`{word}` is neither `in` nor `out`")),
                })?;
            let (phases, rates) = self.value(node, "rate", |text| match List::parse(text)? {
                list if list.denominator() == 1 => Ok((list.phases(), list.to_runs(1)?)),
                _ => Err("a rate must be a whole number".into()),
            })?;
            self.check_phases(name, *actor.phases.get_or_insert((node, phases)), (node, phases))?;
            actor.ports.push(ActorPort { node, name: port, direction, rates, link: None });
        }
        self.actors.push(actor);
        Ok(())
    }

    fn check_phases(&self, actor: &str, first: (Node, (u64, u64)), this: (Node, (u64, u64))) -> Result<()> {
        if first.1 == this.1 {
            return Ok(());
        }
        let describe = |phases| match phases {
            (0, 1) => "1 phase".to_owned(),
            (0, cycle) => format!("{cycle} phases"),
            (once, cycle) => format!("{once} before `;` and {cycle} after"),
        };
        Err(Diagnostic::error(format!("the lists of actor `{actor}` have unequal lengths"))
            .at(self.locate(this.0), describe(this.1))
            .at(self.locate(first.0), describe(first.1))
            .help("give every rate and time of an actor one value for each phase"))
    }

    fn read_times(&mut self, node: Node<'a, 'a>) -> Result<()> {
        let id = self.actor_named(node, "actor")?;
        let mut default = None;
        for processor in children(node, &["processor"]).filter(|node| node.has_attribute("default")) {
            let is_default =
                self.value(processor, "default", |word| match word.trim().to_ascii_lowercase().as_str() {
                    "true" | "1" => Ok(true),
                    "false" | "0" | "" => Ok(false),
                    _ => Err(format!("`{word}` is neither `true` nor `false`")),
                })?;
            default = is_default.then_some(processor).or(default);
        }
        let processor = default.or(children(node, &["processor"]).last());
        let Some(time) = processor.and_then(|node| children(node, &["executionTime"]).last()) else {
            return Ok(());
        };
        let list = self.value(time, "time", List::parse)?;
        let (name, phases) = (self.actors[id].name, (time, list.phases()));
        self.check_phases(name, self.actors[id].phases.unwrap_or(phases), phases)?;
        if let Some((earlier, _)) = self.actors[id].times.replace((time, list)) {
            let warning = Diagnostic::warning(format!("actor `{name}` has two execution times"));
            self.warnings
                .push(warning.at(self.locate(time), "this one counts").at(self.locate(earlier), "ignored"));
        }
        Ok(())
    }

    fn warn_of_missing_times(&mut self) {
        let mut untimed = self.actors.iter().filter(|actor| actor.times.is_none());
        if let Some(first) = untimed.next() {
            let message = match untimed.count() {
                0 => format!("actor `{}` has no execution time, so it takes 0", first.name),
                more => {
                    format!("actor `{}` and {more} more have no execution time, so they take 0", first.name)
                }
            };
            self.warnings.push(Diagnostic::warning(message).at(self.locate(first.node), ""));
        }
    }

    /// Real files have such ports, but so has one that lost a channel.
    fn warn_of_unused_ports(&mut self) {
        let ports = self.actors.iter().flat_map(|actor| actor.ports.iter().map(move |port| (actor, port)));
        let mut unused = ports.filter(|(_, port)| port.link.is_none());
        if let Some((actor, port)) = unused.next() {
            let name = format!("port `{}` of actor `{}`", port.name, actor.name);
            let message = match unused.count() {
                0 => format!("{name} has no channel, so it is ignored"),
                more => format!("{name} and {more} more have no channel, so they are ignored"),
            };
            self.warnings.push(Diagnostic::warning(message).at(self.locate(port.node), ""));
        }
    }

    fn add_instances(&self, graph: &mut Graph, units_per_nanosecond: u64) -> Result<()> {
        let lists = self.actors.iter().flat_map(|actor| &actor.times);
        let finest = lists.map(|(node, list)| (list.denominator(), *node)).max_by_key(|it| it.0);
        let ticks_per_unit = finest.map_or(1, |it| it.0);
        graph.ticks_per_nanosecond = ticks_per_unit * units_per_nanosecond;
        if let Some((_, node)) = finest.filter(|_| graph.ticks_per_nanosecond > unit::FINEST) {
            return Err(self.error(node, "this time has more than nine decimals of a nanosecond"));
        }
        for actor in &self.actors {
            let times = match &actor.times {
                Some((node, list)) => self.value(*node, "time", |_| list.to_runs(ticks_per_unit))?.cycle,
                None => Runs::repeat(actor.phases.map_or(1, |(_, (_, cycle))| cycle), 0),
            };
            graph.instances.push(Instance {
                name: Name { stem: actor.name.into(), index: None },
                scope: None,
                agent: AgentId::new(0),
                variant: VariantId::new(0),
                ports: Vec::new(),
                times,
                overlaps_itself: false,
                pin: None,
                location: Some(self.locate(actor.node)),
            });
        }
        Ok(())
    }

    fn add_links(
        &mut self,
        graph: &mut Graph,
        structure: Node<'a, 'a>,
        properties: impl Iterator<Item = Node<'a, 'a>>,
    ) -> Result<()> {
        let mut sizes = FxHashMap::default();
        for node in properties {
            if let Some(size) = children(node, &["tokenSize"]).last() {
                self.required(size, "sz")?;
                sizes.insert(self.required(node, "channel")?, (node, false, self.count(size, "sz")?));
            }
        }
        let mut token_types = FxHashMap::default();
        for node in children(structure, &["channel"]) {
            let name = node.attribute("name");
            let size = match name.and_then(|name| sizes.get_mut(name)) {
                Some((_, used, size)) => {
                    *used = true;
                    *size
                }
                None => self.count(node, "size")?,
            };
            // Generators write 0 for a size that they don't know.
            let bytes = size.max(1);
            let new_type =
                || graph.token_types.push(TokenType { name: format!("char[{bytes}]"), bytes, alignment: 1 });
            let link = Link {
                token_type: *token_types.entry(bytes).or_insert_with(new_type),
                from: self.connect(graph, node, ["srcActor", "srcPort"], Direction::Out)?,
                to: self.connect(graph, node, ["dstActor", "dstPort"], Direction::In)?,
                initial_tokens: self.count(node, "initialTokens")?,
                initial_bytes: Box::default(),
                window: 0,
                name: name.map(Into::into),
                location: Some(self.locate(node)),
            };
            graph.links.push(link);
        }
        match sizes.iter().filter(|(_, (_, used, _))| !used).min_by_key(|(_, (node, ..))| node.range().start)
        {
            Some((name, (node, ..))) => Err(self.error(*node, format!("unknown channel `{name}`"))),
            None => Ok(()),
        }
    }

    /// An end of the link that is about to be added. [`Self::add_ports`] numbers its port.
    fn connect(
        &mut self,
        graph: &Graph,
        channel: Node<'a, 'a>,
        attributes: [&str; 2],
        direction: Direction,
    ) -> Result<End> {
        let instance = self.actor_named(channel, attributes[0])?;
        let (actor, name) = (&self.actors[instance], self.required(channel, attributes[1])?);
        let fault =
            |message: String| Diagnostic::error(message).at(self.locate_value(channel, attributes[1]), "");
        let Some(&index) = actor.port_by_name.get(name) else {
            let error = fault(format!("unknown port `{name}` of actor `{}`", actor.name));
            return Err(error.at(self.locate(actor.node), "the actor is declared here"));
        };
        let port = &actor.ports[index];
        if port.direction != direction {
            let kind = if direction == Direction::In { "an output" } else { "an input" };
            return Err(fault(format!("`{}` is `{}.{name}`, which is {kind}", attributes[1], actor.name)));
        }
        if let Some(earlier) = port.link {
            let error = fault(format!("port `{name}` of actor `{}` has two channels", actor.name));
            return Err(error.at(graph.links[earlier].location.clone(), "the first"));
        }
        let end = End { instance, port: 0, declaration: 0, element: None, rates: port.rates.cycle.clone() };
        self.actors[instance].ports[index].link = Some(graph.links.next_idx());
        Ok(end)
    }

    /// Keeps the ports that have a channel. Actors of one type share an agent if their ports are named alike.
    fn add_ports(&self, graph: &mut Graph) -> prologue::Prologues {
        let mut agents = FxHashMap::default();
        let mut prologues = prologue::Prologues::new();
        for (id, actor) in self.actors.iter_enumerated() {
            let (mut shape, mut once, mut state) = (Vec::new(), Vec::new(), None);
            for (port, link) in actor.ports.iter().filter_map(|port| Some((port, port.link?))) {
                graph.instances[id].ports.push(Port { link, direction: port.direction });
                let link = &mut graph.links[link];
                if link.from.instance == link.to.instance {
                    state = Some(Reason { text: "has a self-loop".into(), location: link.location.clone() });
                }
                let end = if port.direction == Direction::In { &mut link.to } else { &mut link.from };
                (end.port, end.declaration) = (shape.len() as u32, shape.len() as u32);
                shape.push((port.name, port.direction));
                once.push(port.rates.once.clone());
            }
            let name = actor.node.attribute("type").filter(|name| !name.is_empty()).unwrap_or(actor.name);
            graph.instances[id].agent =
                *agents.entry((name, state.is_some(), shape)).or_insert_with_key(|(.., shape)| {
                    let port_names = shape.iter().map(|&(name, _)| name.to_owned()).collect();
                    let location = Some(self.locate(actor.node));
                    graph.agents.push(Agent {
                        name: name.into(),
                        role: Role::User,
                        port_names,
                        state,
                        location,
                    })
                });
            prologues.push(once);
        }
        prologues
    }

    fn actor_named(&self, node: Node<'a, 'a>, attribute: &str) -> Result<InstanceId> {
        let name = self.required(node, attribute)?;
        let unknown = || {
            Diagnostic::error(format!("unknown actor `{name}`")).at(self.locate_value(node, attribute), "")
        };
        self.by_name.get(name).copied().ok_or_else(unknown)
    }

    fn only_child(&self, node: Node<'a, 'a>, names: &'static [&'static str]) -> Result<Node<'a, 'a>> {
        let (mut found, parent, wanted) =
            (children(node, names), node.tag_name().name(), names.join("` or `"));
        match (found.next(), found.next()) {
            (Some(child), None) => Ok(child),
            (None, _) => Err(self.error(node, format!("not an SDF3 graph: `{parent}` holds no `{wanted}`"))),
            (_, Some(second)) => {
                Err(self.error(second, format!("`{parent}` holds more than one `{wanted}`")))
            }
        }
    }

    fn required(&self, node: Node<'a, 'a>, attribute: &str) -> Result<&'a str> {
        let element = node.tag_name().name();
        node.attribute(attribute)
            .ok_or_else(|| self.error(node, format!("`{element}` lacks the attribute `{attribute}`")))
    }

    fn value<T>(
        &self,
        node: Node<'a, 'a>,
        attribute: &str,
        parse: impl FnOnce(&str) -> std::result::Result<T, String>,
    ) -> Result<T> {
        parse(self.required(node, attribute)?).map_err(|fault| {
            Diagnostic::error(format!("bad `{attribute}`: {fault}"))
                .at(self.locate_value(node, attribute), "")
        })
    }

    /// An optional whole number.
    fn count(&self, node: Node<'a, 'a>, attribute: &str) -> Result<u64> {
        match node.attribute(attribute).map(str::trim) {
            None | Some("") => Ok(0),
            Some(_) => self.value(node, attribute, Decimal::parse_whole),
        }
    }

    fn locate(&self, node: Node) -> Location {
        self.text.locate(node.range().start + 1)
    }

    fn locate_value(&self, node: Node, attribute: &str) -> Location {
        node.attribute_node(attribute)
            .map_or_else(|| self.locate(node), |found| self.text.locate(found.range().start))
    }

    fn error(&self, node: Node, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.locate(node), "")
    }
}

/// An actor's `type` is often a dummy, so actors are only equivalent if their rates and times agree too.
fn number_variants(graph: &mut Graph) {
    let mut known = FxHashMap::default();
    let variant = |instance: &Instance| {
        let ports =
            instance.ports.iter().map(|&port| (graph.end(port).rates.clone(), graph.token_bytes(port.link)));
        let next = VariantId::new(known.len());
        *known.entry((instance.agent, instance.times.clone(), ports.collect::<Vec<_>>())).or_insert(next)
    };
    let variants: Vec<_> = graph.instances.iter().map(variant).collect();
    graph.instances.iter_mut().zip(variants).for_each(|(instance, variant)| instance.variant = variant);
}
