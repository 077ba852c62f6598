//! The pragmas that change how structs are laid out, where they stand inside an entity.
//!
//! An entity's types are written out before its functions, and functions that nothing calls are left out. So such a
//! pragma must be undone before the next function begins or ends.

use itertools::Itertools;
use sigmac_graph::Diagnostic;

use super::{Declaration, Entity, Span, Tokens};

/// Those in front of each token of the span, as lines.
fn layout_pragmas(tokens: &Tokens, span: Span) -> impl Iterator<Item = String> {
    let gaps = span.map(|token| &tokens.source[tokens.bytes(token - 1).end..tokens.bytes(token).start]);
    let lines =
        gaps.flat_map(|gap| gap.split(|&byte| byte == b'\n')).filter(|line| line.starts_with(b"#pragma"));
    lines
        .map(|line| String::from_utf8_lossy(line).into_owned())
        .filter(|line| matches!(words(line).get(1), Some(&("pack" | "scalar_storage_order"))))
}

fn words(line: &str) -> Vec<&str> {
    line.split(|letter: char| letter.is_whitespace() || "(),".contains(letter))
        .filter(|it| !it.is_empty())
        .collect()
}

pub(super) fn check_layout_pragmas(tokens: &Tokens, entity: &Entity) -> Result<(), Diagnostic> {
    let functions = entity.functions.iter().map(|function| function.span());
    let functions = functions.chain(entity.sections().map(|section| section.keyword..section.body.end));
    let edges =
        functions.flat_map(|span| [span.start, span.end - 1]).chain([entity.span.start, entity.span.end - 1]);
    for (previous, edge) in edges.sorted().tuple_windows() {
        // Whether packing is set, at each depth of `push`.
        let (mut packs, mut is_reordered) = (vec![false], false);
        for line in layout_pragmas(tokens, previous + 1..edge + 1) {
            match words(&line)[1..] {
                ["pack", "push", ..] => packs.push(true),
                ["pack", "pop", ..] => _ = packs.pop(),
                ["pack", ref rest @ ..] => {
                    packs.iter_mut().rev().take(1).for_each(|it| *it = !rest.is_empty())
                }
                [.., order] => is_reordered = order != "default",
                [] => {}
            }
        }
        if packs != [false] || is_reordered {
            return Err(tokens
                .error(edge, "a pragma inside this entity still changes the layout of structs here", "")
                .help("end it just after the structs that it is for, as with `#pragma pack(pop)`"));
        }
    }
    Ok(())
}

impl Entity {
    /// The lines that go before each declaration, and lastly those that go after all.
    pub fn layout_pragmas(&self, tokens: &Tokens) -> Vec<String> {
        let spans = self.declarations.iter().map(|declaration| match declaration {
            Declaration::Plain(span) => span.clone(),
            Declaration::Fields(fields) => self.fields[fields.start].specifiers.span.clone(),
        });
        let mut start = self.span.start + 1;
        let before = |span: Span| {
            let between = std::mem::replace(&mut start, span.end)..span.start + 1;
            layout_pragmas(tokens, between).map(|line| format!("\n{line}\n")).collect()
        };
        spans.chain(std::iter::once(self.span.end - 1..self.span.end)).map(before).collect()
    }
}
