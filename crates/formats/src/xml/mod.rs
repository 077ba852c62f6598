//! XML documents whose errors have a file and a line.

mod vocabulary;

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use roxmltree::{Document, Error, Node, ParsingOptions};
use sigmac_graph::Diagnostic;

pub use self::vocabulary::{Vocabulary, meant};
use crate::text::Text;

/// The parser recurses, so depth is checked first.
const DEEPEST_NESTING: usize = 200;

/// Decodes in the encoding that the file declares.
pub fn decode(path: &Path, bytes: &[u8]) -> Result<Text, Diagnostic> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let declaration = head.trim_start().strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let Some(label) = declaration.and_then(|words| words.split_once("encoding")?.1.split(['"', '\'']).nth(1))
    else {
        return Text::decode(path, bytes, UTF_8);
    };
    match Encoding::for_label(label.as_bytes()) {
        // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
        Some(encoding) => Text::decode(path, bytes, encoding.output_encoding()),
        None => Err(Text::decode(path, &[], UTF_8)?.error(0, format!("unknown encoding `{label}`"))),
    }
}

pub fn parse(text: &Text) -> Result<Document<'_>, Diagnostic> {
    check_depth(text)?;
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(&text.content, options).map_err(|error| {
        let location = match error {
            Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
                text.locate(text.content.trim_end().len())
            }
            _ => text.line(error.pos().row),
        };
        Diagnostic::error(format!("malformed XML: {error}")).at(location, "")
    })
}

fn check_depth(text: &Text) -> Result<(), Diagnostic> {
    let (mut depth, mut offset) = (0usize, 0);
    while let Some(found) = text.content[offset..].find('<') {
        offset += found + 1;
        let rest = &text.content[offset..];
        let length = rest.find(if rest.starts_with("!--") { "-->" } else { ">" }).unwrap_or(rest.len());
        match rest.as_bytes()[..length] {
            [b'/', ..] => depth = depth.saturating_sub(1),
            [b'!' | b'?', ..] | [.., b'/'] => {}
            _ if depth < DEEPEST_NESTING => depth += 1,
            _ => return Err(text.error(offset, format!("elements nest more than {DEEPEST_NESTING} deep"))),
        }
        offset += length;
    }
    Ok(())
}

pub(crate) fn children<'a, 'input>(
    node: Node<'a, 'input>,
    names: &'static [&'static str],
) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(|child| names.contains(&child.tag_name().name()))
}

/// `text` as the value of an attribute in double quotes.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | '\t' | '\n' | '\r' => escaped += &format!("&#{};", character as u32),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}
