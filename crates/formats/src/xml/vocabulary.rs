//! Finds misspelt and misplaced names, which a reader that skips what it doesn't need would silently drop.

use roxmltree::Node;
use sigmac_graph::Diagnostic;
use sigmac_graph::spelling::nearest;

use crate::text::Text;

/// A shorter name is part of too many others.
const SHORTEST_ABBREVIATION: usize = 4;
const MOST_WARNINGS: usize = 5;

/// Each element whose content is read, with all the attributes and children that the format gives it.
pub struct Vocabulary(pub &'static [(&'static str, &'static [&'static str], &'static [&'static str])]);

/// The known name that an unknown one is a misspelling or an abbreviation of.
pub fn meant<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let abbreviates = |full: &&str| {
        let mut letters = full.bytes();
        name.len() >= SHORTEST_ABBREVIATION
            && name.bytes().all(|letter| letters.any(|own| own.eq_ignore_ascii_case(&letter)))
    };
    let known = || known.iter().copied();
    if known().any(|own| own == name) {
        None
    } else {
        nearest(name, known()).or_else(|| known().find(abbreviates))
    }
}

impl Vocabulary {
    /// Other unknown names may be some tool's extensions. For each of these, it returns a warning.
    pub fn check(&self, text: &Text, root: Node) -> Result<Vec<Diagnostic>, Diagnostic> {
        let (mut pending, mut strangers) = (vec![root], Vec::new());
        while let Some(node) = pending.pop() {
            let parent = node.tag_name().name();
            let Some((_, attributes, children)) = self.0.iter().find(|entry| entry.0 == parent) else {
                continue;
            };
            let mut judge = |kind: &str, name, offset, known| {
                let message = format!("`{parent}` has no {kind} `{name}`");
                if let Some(meant) = meant(name, known) {
                    return Err(text.error(offset, message).help(format!("did you mean `{meant}`?")));
                }
                if !strangers.iter().any(|(seen, _)| *seen == (parent, name))
                    && strangers.len() < MOST_WARNINGS
                {
                    let warning = Diagnostic::warning(message + ", so it is ignored");
                    strangers.push(((parent, name), warning.at(text.locate(offset), "")));
                }
                Ok(())
            };
            for attribute in node.attributes() {
                let is_foreign =
                    attribute.namespace().is_some() && meant(attribute.name(), attributes).is_none();
                if !attributes.contains(&attribute.name()) && !is_foreign {
                    judge("attribute", attribute.name(), attribute.range().start, attributes)?;
                }
            }
            let first_child = pending.len();
            for child in node.children().filter(Node::is_element) {
                let (name, offset) = (child.tag_name().name(), child.range().start + 1);
                if children.contains(&name) {
                    pending.push(child);
                } else if let Some(home) = self.home_of(name).filter(|_| meant(name, children).is_none()) {
                    let error = text.error(offset, format!("`{name}` does not belong in `{parent}`"));
                    return Err(error.help(format!("it goes in `{home}`")));
                } else {
                    judge("element", name, offset, children)?;
                }
            }
            pending[first_child..].reverse();
        }
        Ok(strangers.into_iter().map(|(_, warning)| warning).collect())
    }

    /// Where an element that is read belongs.
    fn home_of(&self, name: &str) -> Option<&'static str> {
        self.0.iter().find(|entry| entry.0 == name)?;
        self.0.iter().find(|entry| entry.2.contains(&name)).map(|entry| entry.0)
    }
}
