//! A position among a statement's tokens.
//!
//! `sqlparser` makes the tokens, and parses types, defaults and expressions. The statements around those are walked
//! from here, since dumps are full of clauses that it refuses, such as `ON ONLY` and `ATTACH PARTITION`.

use std::fmt;

use anyhow::{anyhow, bail, ensure};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::Dialect;
use super::script::Statement;
use crate::ddl::limits::{CLAUSE_TOKENS, NESTING, STATEMENT_BYTES};
use crate::support::units::{format_count, format_size};
use crate::support::wording::{plain, shorten};

/// A table's or a type's name. A database's name before the schema's is dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    pub schema: Option<String>,
    pub name: String,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        f.write_str(&self.name)
    }
}

pub(super) struct Tokens {
    all: Vec<TokenWithSpan>,
    dialect: Dialect,
    first_line: u64,
}

impl Tokens {
    const OPENING_BYTES: usize = 1024;

    /// All of a statement, if it is within the limits that keep the parser's recursion bounded.
    pub(super) fn of(statement: &Statement, dialect: Dialect) -> anyhow::Result<Self> {
        let Statement { line, text } = statement;
        ensure!(
            text.len() as u64 <= STATEMENT_BYTES,
            "line {line}: the statement is longer than {}; shorten it",
            format_size(STATEMENT_BYTES)
        );
        let tokens = Tokenizer::new(dialect.grammar(), text).tokenize_with_location();
        let tokens = tokens.map_err(|error| anyhow!("line {}: {}", line + error.location.line - 1, error.message))?;
        let whole = Self::new(tokens, dialect, *line);
        let mut open = Vec::new();
        for token in &whole.all {
            let line = line + token.span.start.line - 1;
            match token.token {
                Token::LParen | Token::LBracket => open.push(line),
                Token::RParen | Token::RBracket if open.pop().is_none() => {
                    bail!("line {line}: a bracket is closed that was never opened; remove it")
                }
                _ => {}
            }
            ensure!(open.len() <= NESTING, "line {line}: brackets are nested more than {NESTING} deep; simplify them");
        }
        open.last().map_or(Ok(whole), |line| Err(anyhow!("line {line}: a bracket is never closed; close it")))
    }

    /// As much of `text` as can be read before its first bracket. That is enough to tell what it is about.
    pub(super) fn opening(text: &str, dialect: Dialect) -> Self {
        let end = (0..=Self::OPENING_BYTES.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let is_outside_quotes = |&at: &usize| text[..at].matches(['"', '`']).count().is_multiple_of(2);
        let end = text[..end].match_indices('(').map(|(at, _)| at).find(is_outside_quotes).unwrap_or(end);
        let mut tokens = Vec::new();
        // The tokens before an error are kept.
        _ = Tokenizer::new(dialect.grammar(), &text[..end]).tokenize_with_location_into_buf(&mut tokens);
        Self::new(tokens, dialect, 1)
    }

    fn new(mut tokens: Vec<TokenWithSpan>, dialect: Dialect, first_line: u64) -> Self {
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        Self { all: tokens, dialect, first_line }
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor { rest: &self.all, dialect: self.dialect, first_line: self.first_line, last_line: self.first_line }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    rest: &'a [TokenWithSpan],
    pub dialect: Dialect,
    first_line: u64,
    /// The line to blame when nothing is left.
    last_line: u64,
}

impl<'a> Cursor<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn line(&self) -> u64 {
        self.rest.first().map_or(self.last_line, |token| self.first_line + token.span.start.line - 1)
    }

    pub(super) fn peek(&self, ahead: usize) -> Option<&'a Token> {
        self.rest.get(ahead).map(|token| &token.token)
    }

    pub(super) fn skip(&mut self, count: usize) {
        self.last_line = self.line();
        self.rest = &self.rest[count.min(self.rest.len())..];
    }

    /// Passes one token, or a whole bracketed group.
    pub(super) fn skip_item(&mut self) {
        if self.group().is_none() {
            self.skip(1);
        }
    }

    /// Whether these unquoted words come next.
    pub(super) fn sees(&self, words: &str) -> bool {
        words.split(' ').enumerate().all(|(ahead, expected)| {
            matches!(self.peek(ahead), Some(Token::Word(word))
                if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(expected))
        })
    }

    pub(super) fn sees_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|words| self.sees(words))
    }

    pub(super) fn eat(&mut self, words: &str) -> bool {
        self.sees(words).then(|| self.skip(words.split(' ').count())).is_some()
    }

    /// As [`Self::eat`], for one word that may be in quotes.
    pub(super) fn eat_quoted(&mut self, word: &str) -> bool {
        matches!(self.peek(0), Some(Token::Word(it)) if it.value.eq_ignore_ascii_case(word))
            .then(|| self.skip(1))
            .is_some()
    }

    pub(super) fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|words| self.eat(words))
    }

    pub(super) fn eat_token(&mut self, token: &Token) -> bool {
        (self.peek(0) == Some(token)).then(|| self.skip(1)).is_some()
    }

    /// Moves past the next place where these words stand outside brackets, if there is one.
    pub(super) fn seek(&mut self, words: &str) -> bool {
        while !self.is_empty() && !self.sees(words) {
            self.skip_item();
        }
        self.eat(words)
    }

    pub(super) fn unexpected(&self, wanted: &str) -> anyhow::Error {
        let found = if self.is_empty() { "nothing".to_owned() } else { format!("`{}`", shorten(&self.text(), 40)) };
        anyhow!("line {}: expected {wanted}, and found {found}; correct the statement", self.line())
    }

    pub(super) fn finish(&self) -> anyhow::Result<()> {
        if self.is_empty() { Ok(()) } else { Err(self.unexpected("a comma or the end")) }
    }

    /// A name, quoted in any way or not at all. PostgreSQL puts an unquoted one in lower case.
    pub(super) fn name(&mut self) -> anyhow::Result<String> {
        let name = match self.peek(0) {
            Some(Token::Word(word)) if word.quote_style.is_none() && self.dialect == Dialect::Postgres => {
                word.value.to_ascii_lowercase()
            }
            Some(Token::Word(word)) => word.value.clone(),
            Some(Token::SingleQuotedString(text) | Token::DoubleQuotedString(text)) => text.clone(),
            _ => String::new(),
        };
        if name.is_empty() || name.contains('\0') {
            return Err(self.unexpected("a name"));
        }
        self.skip(1);
        Ok(name)
    }

    pub(super) fn qualified_name(&mut self) -> anyhow::Result<Name> {
        let mut found = Name { schema: None, name: self.name()? };
        while self.eat_token(&Token::Period) {
            found = Name { schema: Some(found.name), name: self.name()? };
        }
        Ok(found)
    }

    /// A bracketed list of names.
    pub(super) fn names(&mut self) -> anyhow::Result<Vec<String>> {
        let group = self.group().ok_or_else(|| self.unexpected("columns in brackets"))?;
        group.list().into_iter().map(|mut item| item.name().and_then(|name| item.finish().map(|()| name))).collect()
    }

    pub(super) fn number(&mut self) -> Option<u64> {
        let (Token::Number(text, _) | Token::SingleQuotedString(text)) = self.peek(0)? else { return None };
        text.parse().ok().inspect(|_| self.skip(1))
    }

    /// What is inside the brackets that come next, if any do.
    pub(super) fn group(&mut self) -> Option<Self> {
        if self.peek(0) != Some(&Token::LParen) {
            return None;
        }
        let end = self.depths().position(|(depth, _)| depth == 0)?;
        let inside = Self { rest: &self.rest[1..end], last_line: self.line(), ..*self };
        self.skip(end + 1);
        Some(inside)
    }

    /// The rest, split at the commas outside brackets.
    pub(super) fn list(mut self) -> Vec<Self> {
        let mut items = Vec::new();
        loop {
            let comma = self.depths().position(|(depth, token)| depth == 0 && *token == Token::Comma);
            items.push(Self { rest: &self.rest[..comma.unwrap_or(self.rest.len())], ..self });
            let Some(comma) = comma else { return items };
            self.skip(comma + 1);
        }
    }

    /// Each token, with how many brackets are open after it.
    fn depths(&self) -> impl Iterator<Item = (i32, &'a Token)> + use<'a> {
        self.rest.iter().scan(0, |depth, TokenWithSpan { token, .. }| {
            *depth += i32::from(matches!(token, Token::LParen | Token::LBracket));
            *depth -= i32::from(matches!(token, Token::RParen | Token::RBracket));
            Some((*depth, token))
        })
    }

    /// Lets `sqlparser` read on from here, and moves past what it has read.
    pub(super) fn parse<T>(&mut self, read: fn(&mut Parser<'static>) -> Result<T, ParserError>) -> anyhow::Result<T> {
        let line = self.line();
        ensure!(
            self.rest.len() <= CLAUSE_TOKENS,
            "line {line}: a column or condition has more than {} words and signs; shorten it",
            format_count(CLAUSE_TOKENS as u64)
        );
        let parser = Parser::new(self.dialect.grammar()).with_recursion_limit(4 * NESTING);
        let mut parser = parser.with_tokens_with_locations(self.rest.to_vec());
        let parsed = read(&mut parser).map_err(|error| match error {
            ParserError::RecursionLimitExceeded => anyhow!("line {line}: it is nested too deeply; simplify it"),
            ParserError::ParserError(message) | ParserError::TokenizerError(message) => {
                let message = shorten(&plain(message.split(" at Line: ").next().unwrap_or_default()), 120);
                anyhow!("line {line}: cannot read `{}` ({message}); correct the statement", shorten(&self.text(), 60))
            }
        })?;
        self.skip(parser.index());
        Ok(parsed)
    }

    /// The start of the rest, on one line, for a message.
    pub(super) fn text(&self) -> String {
        let (mut text, mut end) = (String::new(), None);
        for TokenWithSpan { token, span } in self.rest.iter().take(60) {
            text.extend([if end.is_none_or(|end| end == span.start) { "" } else { " " }, &token.to_string()]);
            end = Some(span.end);
        }
        plain(&text)
    }
}
