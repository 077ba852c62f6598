//! GCC preprocesses `#embed` of all but a small file into a directive of its own, which nothing else can read:
//!
//! ```c
//! #embed "." __gnu__::__base64__( \
//! "AQID")                              →   1,2,3
//! ```

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const DIRECTIVE: &[u8] = b"#embed \".\" ";

/// Replaces each such directive by its numbers, as Clang gives them. All other text stays on its line.
pub(crate) fn expand(text: Vec<u8>) -> Vec<u8> {
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    if !lines().any(|line| line.starts_with(DIRECTIVE)) {
        return text;
    }
    let numbers: Vec<_> = (0..=u8::MAX).map(|byte| format!("{byte},")).collect();
    let (mut expanded, mut rest) = (Vec::new(), &text[..]);
    while let Some(line) = rest.split_inclusive(|&byte| byte == b'\n').next() {
        let Some((bytes, length)) = decode(rest) else {
            expanded.extend_from_slice(line);
            rest = &rest[line.len()..];
            continue;
        };
        expanded.extend(bytes.iter().flat_map(|&byte| numbers[usize::from(byte)].bytes()));
        expanded.pop();
        expanded.extend(rest[..length].iter().filter(|&&byte| byte == b'\n'));
        rest = &rest[length..];
    }
    expanded
}

/// If the text starts with the directive: its bytes, and its length.
fn decode(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let length = DIRECTIVE.len() + text.strip_prefix(DIRECTIVE)?.iter().position(|&byte| byte == b')')? + 1;
    let strings = text[DIRECTIVE.len()..length].split(|&byte| byte == b'"').skip(1).step_by(2);
    let bytes = STANDARD.decode(Vec::from_iter(strings).concat()).ok()?;
    (!bytes.is_empty()).then_some((bytes, length))
}

#[test]
fn directives_become_numbers_on_their_first_line() {
    let text = "9,\n#embed \".\" __gnu__::__base64__( \\\n\"AP8K\" \\\n\"Bw==\")\n,\n#embed \".\" gnu::base64(\"AQI=\")\n}";
    assert_eq!(expand(text.into()), b"9,\n0,255,10,7\n\n\n,\n1,2\n}");
}
