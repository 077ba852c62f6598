//! The parameters and rates of one instance of a graph.

use petgraph::graph::{DiGraph, NodeIndex};
use sigmac_graph::Diagnostic;

use crate::Result;
use crate::expression::{Fault, evaluate};
use crate::files::pi::{Expression, Kind, Node, Pi};

/// Of a rate, a delay or a time. It leaves room for sums.
const LARGEST: f64 = (1u64 << 40) as f64;

pub(super) struct Values {
    /// By node.
    parameters: Vec<f64>,
    /// By node and port.
    pub rates: Vec<Vec<u64>>,
    /// By node.
    pub delays: Vec<u64>,
}

impl Values {
    /// `replaced` gives what stands for a parameter's own expression, and `given` the parent's arguments.
    pub fn of(
        pi: &Pi,
        mut replaced: impl FnMut(&str) -> Option<Expression>,
        given: &dyn Fn(&str) -> Option<f64>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let mut values =
            Self { parameters: vec![0.0; pi.nodes.len()], rates: Vec::new(), delays: Vec::new() };
        for index in in_order_of_dependence(pi)? {
            let node = &pi.nodes[index];
            let (Kind::Parameter(own) | Kind::Argument(own)) = &node.kind else { continue };
            let argument = given(&node.name).filter(|_| matches!(node.kind, Kind::Argument(_)));
            values.parameters[index] = match (replaced(&node.name), argument) {
                (None, Some(argument)) => argument,
                (other, _) => {
                    values.evaluate(node, other.as_ref().unwrap_or(own), &|| format!("`{}`", node.name))?
                }
            };
        }
        for node in &pi.nodes {
            let rates = node.ports.iter().map(|port| {
                values.count(
                    node,
                    &port.rate,
                    &|| format!("the rate of `{}.{}`", node.name, port.name),
                    warnings,
                )
            });
            let rates = rates.collect::<Result<_>>()?;
            let delay = match &node.kind {
                Kind::Delay(size, _) => {
                    values.count(node, size, &|| format!("the delay `{}`", node.name), warnings)?
                }
                _ => 0,
            };
            values.rates.push(rates);
            values.delays.push(delay);
        }
        Ok(values)
    }

    pub fn rate(&self, (node, port): (usize, usize)) -> u64 {
        self.rates[node][port]
    }

    pub fn lookup(&self, node: &Node, name: &str) -> Option<f64> {
        node.names.iter().find(|(own, _)| own == name).map(|&(_, parameter)| self.parameters[parameter])
    }

    /// The names that the node may use, with their values.
    pub fn named_by(&self, node: &Node) -> Vec<(String, f64)> {
        node.names.iter().map(|(name, parameter)| (name.clone(), self.parameters[*parameter])).collect()
    }

    fn evaluate(&self, node: &Node, expression: &Expression, what: &dyn Fn() -> String) -> Result<f64> {
        let error = |why: String| {
            Diagnostic::error(format!("cannot evaluate {}, `{}`: {why}", what(), expression.text))
                .at(expression.location.clone(), "")
        };
        evaluate(&expression.text, &|name| self.lookup(node, name)).map_err(|fault| match fault {
            Fault::Other(why) => error(why),
            Fault::UnknownName(name) => error(format!("no dependency gives `{name}` to `{}`", node.name)),
        })
    }

    /// Rounds once, at the end.
    pub fn count(
        &self,
        node: &Node,
        expression: &Expression,
        what: &dyn Fn() -> String,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<u64> {
        let exact = self.evaluate(node, expression, what)?;
        let rounded = (exact + 0.5).floor();
        let fact = || format!("{}, `{}`, is {exact}", what(), expression.text);
        if !(0.0..=LARGEST).contains(&rounded) {
            let message = format!("{}, and must be from 0 to 2^40", fact());
            return Err(Diagnostic::error(message).at(expression.location.clone(), ""));
        } else if !is_whole(exact) {
            let message = format!("{}, and is rounded to {rounded}", fact());
            warnings.push(Diagnostic::warning(message).at(expression.location.clone(), ""));
        }
        Ok(rounded as u64)
    }
}

/// But for the error of floating point, as in `ln(8) / ln(2)`.
fn is_whole(value: f64) -> bool {
    (value - value.round()).abs() < 1e-6
}

fn in_order_of_dependence(pi: &Pi) -> Result<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::new();
    pi.nodes.iter().for_each(|_| _ = graph.add_node(()));
    for (index, node) in pi.nodes.iter().enumerate() {
        graph.extend_with_edges(
            node.names.iter().map(|&(_, source)| (NodeIndex::new(source), NodeIndex::new(index))),
        );
    }
    let order = petgraph::algo::toposort(&graph, None).map_err(|cycle| {
        let node = &pi.nodes[cycle.node_id().index()];
        Diagnostic::error(format!("the value of `{}` rests on a cycle of dependencies", node.name))
            .at(node.location.clone(), "")
    })?;
    Ok(order.into_iter().map(NodeIndex::index).collect())
}
