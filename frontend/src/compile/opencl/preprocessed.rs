//! What must be known of a source before it is compiled, from its preprocessed text.

use rustc_hash::FxHashSet;

/// The text without its strings.
pub struct Preprocessed(String);

impl Preprocessed {
    pub fn new(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes).replace("\\\\", "").replace("\\\"", "");
        Self(text.lines().flat_map(|line| line.split('"').step_by(2)).flat_map(|code| [code, " "]).collect())
    }

    pub fn has_inline_assembly(&self) -> bool {
        self.tokens().any(|token| ["asm", "__asm", "__asm__"].contains(&token))
    }

    /// Whether it gives a body to a name that was declared `overloadable`, as every built-in is.
    pub fn defines_built_in(&self) -> bool {
        let mut declared = FxHashSet::default();
        let (mut depth, mut previous, mut name, mut is_overloadable) = (0, "", "", false);
        for token in self.tokens() {
            match (token, depth) {
                ("{", 0) if declared.contains(name) => return true,
                ("(", 0) if previous != "__attribute__" => name = previous,
                (";", 0) if is_overloadable => _ = declared.insert(name),
                ("overloadable", _) => is_overloadable = true,
                _ => {}
            }
            depth += i32::from(matches!(token, "(" | "{")) - i32::from(matches!(token, ")" | "}"));
            if depth == 0 && matches!(token, ";" | "}") {
                (name, is_overloadable) = ("", false);
            }
            previous = token;
        }
        false
    }

    /// Words, and other characters one by one.
    fn tokens(&self) -> impl Iterator<Item = &str> {
        let is_sign = |c: char| !c.is_alphanumeric() && c != '_';
        let pieces = self.0.split_inclusive(is_sign).flat_map(move |piece| {
            let (word, sign) = piece.split_at(piece.trim_end_matches(is_sign).len());
            [word, sign.trim()]
        });
        pieces.filter(|token| !token.is_empty())
    }
}
