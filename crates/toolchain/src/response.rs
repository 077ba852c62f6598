//! Response files: the argument `@FILE` stands for the words in that file.

use std::path::PathBuf;

use sigmac_graph::Diagnostic;

const MOST_FILES: usize = 2000;

/// Adds the files that it reads to `files`. As for the compiler, a word that names none stays.
pub(crate) fn expand(words: &[String], files: &mut Vec<PathBuf>) -> Result<Vec<String>, Diagnostic> {
    let (mut expanded, mut pending) = (Vec::new(), Vec::from_iter(words.iter().rev().cloned()));
    while let Some(word) = pending.pop() {
        match word.strip_prefix('@').and_then(|path| Some((path, std::fs::read(path).ok()?))) {
            None => expanded.push(word),
            Some((path, _)) if files.len() >= MOST_FILES => {
                return Err(Diagnostic::error(format!("the response file {path} includes itself")));
            }
            Some((path, bytes)) => {
                let unreadable = |_| Diagnostic::error(format!("the response file {path} is not UTF-8"));
                pending.extend(split(str::from_utf8(&bytes).map_err(unreadable)?).into_iter().rev());
                files.push(path.into());
            }
        }
    }
    Ok(expanded)
}

/// Unlike a shell's, these words have no comments, and a backslash escapes within either kind of quote.
fn split(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => word.get_or_insert_default().extend(letters.next()),
            '\'' | '"' if quote.is_none() => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            _ if quote == Some(letter) => quote = None,
            _ if quote.is_none() && letter.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    words
}

#[test]
fn words_are_split_as_by_the_compiler() {
    let words = split(" -DA='x \\' \"y'\n#b\t\"\" c\\ d\r\n");
    assert_eq!(words, ["-DA=x ' \"y", "#b", "", "c d"]);
}
