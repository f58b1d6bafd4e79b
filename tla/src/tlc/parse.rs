//! Values as TLC prints them.

use crate::Value;

pub(super) struct Parser<'a> {
    rest: &'a str,
}

type Parsed<T> = Result<T, String>;

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    /// A whole text of the form `/\ x = 1 /\ y = 2`, as a record.
    pub(super) fn state(&mut self) -> Parsed<Value> {
        let mut variables = Vec::new();
        while !self.rest.trim().is_empty() {
            self.eat("/\\");
            variables.push(self.named("=")?);
        }
        Ok(Value::record(variables))
    }

    pub(super) fn value(&mut self) -> Parsed<Value> {
        if self.eat("<<") {
            self.list(",", ">>", Self::value).map(Value::tuple)
        } else if self.eat("{") {
            self.list(",", "}", Self::value).map(Value::set)
        } else if self.eat("[") {
            self.list(",", "]", |parser| parser.named("|->")).map(Value::record)
        } else if self.eat("(") {
            self.list("@@", ")", Self::pair).map(Value::function)
        } else if self.eat("\"") {
            let (text, rest) = self.rest.split_once('"').ok_or_else(|| self.wanted("a quote"))?;
            self.rest = rest;
            Ok(text.into())
        } else if self.eat("TRUE") {
            Ok(true.into())
        } else if self.eat("FALSE") {
            Ok(false.into())
        } else {
            let first = self.integer()?;
            if !self.eat("..") {
                return Ok(Value::Int(first));
            }
            Ok(Value::set((first..=self.integer()?).map(Value::Int)))
        }
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.wanted(&format!("`{token}`"))) }
    }

    fn list<T>(
        &mut self,
        between: &str,
        close: &str,
        item: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(between)?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn pair(&mut self) -> Parsed<(Value, Value)> {
        let key = self.value()?;
        self.expect(":>")?;
        Ok((key, self.value()?))
    }

    fn named(&mut self, sign: &str) -> Parsed<(&'a str, Value)> {
        let name = self.take(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        self.expect(sign)?;
        Ok((name, self.value()?))
    }

    fn integer(&mut self) -> Parsed<i64> {
        let digits = self.take(|letter| letter.is_ascii_digit() || letter == '-');
        digits.parse().map_err(|_| self.wanted("a value"))
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn wanted(&self, what: &str) -> String {
        let found: String = self.rest.chars().take(60).collect();
        format!("cannot read its output: expected {what} before `{found}`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Parsed<Value> {
        Parser::new(text).value()
    }

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (one, other) in [
            ("<<TRUE, -2>>", "(2 :> -2 @@\n 1 :> TRUE)"),
            ("[a |-> {}, b |-> <<>>]", r#"("b" :> << >> @@ "a" :> {})"#),
            ("{3, 1, 2}", "1..3"),
        ] {
            assert_eq!(read(one).unwrap(), read(other).unwrap());
        }
        assert_ne!(read("<<>>").unwrap(), read("{}").unwrap());
        assert_ne!(read("<<1, 2>>").unwrap(), read("<<2, 1>>").unwrap());
    }

    #[test]
    fn broken_text_is_refused() {
        for text in ["", "<<1, 2", "{1 2}", "[a 1]", "\"open", "(1 :> )", "model_value"] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
