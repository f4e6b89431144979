//! Arithmetic in target and launch files, as in `"4 * lanes"` or `"ceil_div(COUNT, BLOCK)"`.

type Function = (&'static str, fn(f64, f64) -> f64);

const FUNCTIONS: [Function; 3] = [("ceil_div", |a, b| (a / b).ceil()), ("min", f64::min), ("max", f64::max)];
const MAX_DEPTH: usize = 32;

/// Evaluates numbers, `names`, `+ - * / %`, `<<`, brackets, `ceil_div`, `min` and `max`.
///
/// Division is exact, so a caller that needs a whole number can refuse what would have been cut.
pub fn evaluate(text: &str, names: &[(&str, f64)]) -> Result<f64, String> {
    let mut parser = Parser { rest: text, names, depth: 0 };
    let value = parser.binary(0)?;
    match parser.rest.trim() {
        "" if value.is_finite() => Ok(value),
        "" => Err(format!("`{text}` has no finite value")),
        rest => Err(format!("unexpected `{rest}` in `{text}`")),
    }
}

/// [`evaluate`], for a whole number that is not negative.
pub fn evaluate_count(text: &str, names: &[(&str, f64)]) -> Result<u64, String> {
    match evaluate(text, names)? {
        value if value >= 0.0 && value.fract() == 0.0 && value <= 2f64.powi(53) => Ok(value as u64),
        value if text.trim().parse() == Ok(value) => Err(format!("`{text}` is not a count")),
        value => Err(format!("`{text}` is {value}, which is not a count")),
    }
}

struct Parser<'a> {
    rest: &'a str,
    names: &'a [(&'a str, f64)],
    depth: usize,
}

impl Parser<'_> {
    fn binary(&mut self, level: usize) -> Result<f64, String> {
        const LEVELS: [&[Function]; 3] = [
            &[("<<", |a, b| a * b.exp2())],
            &[("+", |a, b| a + b), ("-", |a, b| a - b)],
            &[("*", |a, b| a * b), ("/", |a, b| a / b), ("%", |a, b| a % b)],
        ];
        let Some(operators) = LEVELS.get(level) else { return self.nested() };
        let mut value = self.binary(level + 1)?;
        while let Some((_, apply)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            value = apply(value, self.binary(level + 1)?);
        }
        Ok(value)
    }

    fn nested(&mut self) -> Result<f64, String> {
        self.depth += 1;
        let value =
            if self.depth > MAX_DEPTH { Err("the expression nests too deeply".into()) } else { self.atom() };
        self.depth -= 1;
        value
    }

    fn atom(&mut self) -> Result<f64, String> {
        if self.eat("-") {
            return Ok(-self.nested()?);
        }
        if self.eat("(") {
            return self.before(")");
        }
        let length = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.');
        let word;
        (word, self.rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            let digits = word.replace('_', "");
            let number = match digits.strip_prefix("0x") {
                Some(hex) => u64::from_str_radix(hex, 16).ok().map(|value| value as f64),
                None => digits.parse().ok(),
            };
            return number.ok_or_else(|| format!("`{word}` is not a number"));
        }
        if let Some((_, apply)) = FUNCTIONS.iter().find(|(name, _)| *name == word && self.eat("(")) {
            return Ok(apply(self.before(",")?, self.before(")")?));
        }
        let known = || self.names.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        match self.names.iter().find(|(name, _)| *name == word) {
            Some((_, value)) => Ok(*value),
            None if word.is_empty() => Err("expected a number or a name".into()),
            None if self.names.is_empty() => Err(format!("`{word}` is not a number")),
            None => Err(format!("`{word}` is not a number or one of {}", known())),
        }
    }

    /// An expression, and the `symbol` that must follow it.
    fn before(&mut self, symbol: &str) -> Result<f64, String> {
        let value = self.binary(0)?;
        self.eat(symbol).then_some(value).ok_or_else(|| format!("expected `{symbol}`"))
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }
}
