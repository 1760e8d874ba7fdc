//! Splits a script into statements, as a database's own client would, and drops what such clients print around them.
//!
//! The parser's tokenizer cannot do this. It stops at the first thing that it does not know, wherever that is.

use anyhow::bail;

use super::Dialect;

pub(super) struct Statement {
    /// Where it starts, from 1.
    pub line: u64,
    /// Without its comments and its semicolon, and with every line end kept.
    pub text: String,
}

pub(super) fn split(sql: &str, dialect: Dialect) -> anyhow::Result<Vec<Statement>> {
    // Text copied from a page or a chat has spaces that the tokenizer would take for a part of a name.
    let is_odd_space = |c: char| c.is_whitespace() && !c.is_ascii();
    let lines =
        sql.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{feff}', '\u{200b}'], "").replace(is_odd_space, " ");
    let sql = lines.split('\n').map(unframe).collect::<Vec<_>>().join("\n");
    let (text, done) = (String::new(), Vec::new());
    let mut splitter = Splitter { dialect, rest: &sql, line: 1, delimiter: ";", text, start: 1, done, suspect: None };
    splitter.start_line();
    while !splitter.rest.is_empty() {
        splitter.step()?;
    }
    splitter.end_statement();
    Ok(splitter.done)
}

/// The statement in a line of `SHOW CREATE TABLE`, as the `mysql` client prints it in a box, in a list or for a script.
fn unframe(line: &str) -> String {
    let line = without_prompt(line);
    let Some((before, _)) = line.split_once("CREATE TABLE ") else { return line.to_owned() };
    let statement = &line[before.len()..];
    let is_raw = before.strip_suffix('\t').is_some_and(|name| statement == format!("CREATE TABLE `{name}` ("));
    if before.ends_with('\t') && statement.contains("(\\n") {
        statement.replace("\\n", " ").replace("\\\\", "\\") + ";"
    } else if is_raw || before.trim() == "Create Table:" || (before.starts_with("| ") && before.ends_with("| ")) {
        statement.to_owned()
    } else {
        line.to_owned()
    }
}

/// What was typed after the prompt of `mysql`, `mariadb`, `sqlite3` or `psql`, if the line has one.
fn without_prompt(line: &str) -> &str {
    let mariadb = line.strip_prefix("MariaDB [").and_then(|rest| Some(rest.split_once("]> ")?.1));
    let fixed = ["mysql> ", "    -> ", "sqlite> ", "   ...> "].iter().find_map(|prompt| line.strip_prefix(prompt));
    let after_database = Some(line.trim_start_matches(is_word_character)).filter(|rest| rest.len() < line.len());
    let psql = ["=# ", "-# ", "(# ", "=> "].iter().find_map(|prompt| after_database?.strip_prefix(prompt));
    mariadb.or(fixed).or(psql).unwrap_or(line)
}

/// Whether `text` starts with these words, in any case.
pub(super) fn starts_with_words(text: &str, words: &str) -> bool {
    let mut found = text.split_whitespace();
    words.split(' ').all(|word| found.next().is_some_and(|found| found.eq_ignore_ascii_case(word)))
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The places just after each time that `word` stands by itself in `text`, in any case.
pub(super) fn word_ends(text: &str, word: &str) -> Vec<usize> {
    let (text, word) = (text.to_ascii_lowercase(), word.to_ascii_lowercase());
    let stands_alone = |&end: &usize| {
        !text[..end - word.len()].ends_with(is_word_character) && !text[end..].starts_with(is_word_character)
    };
    text.match_indices(&word).map(|(at, _)| at + word.len()).filter(stands_alone).collect()
}

pub(super) fn mentions(text: &str, word: &str) -> bool {
    !word_ends(text, word).is_empty()
}

/// Whether a line is a client's own output, which also ends any statement before it.
fn is_client_line(line: &str) -> bool {
    let first = line.split_whitespace().next().unwrap_or_default();
    let counts_rows = first.parse::<u64>().is_ok() && (line.contains(" row in set") || line.contains(" rows in set"));
    ["+--", "****", "| Table ", "Table\t", "Table: ", "```"].iter().any(|start| line.starts_with(start)) || counts_rows
}

struct Splitter<'a> {
    dialect: Dialect,
    rest: &'a str,
    line: u64,
    /// A semicolon, until MySQL's `DELIMITER` changes it around a routine.
    delimiter: &'a str,
    /// The statement so far, and its first line.
    text: String,
    start: u64,
    done: Vec<Statement>,
    /// The first quote that runs on over the start of a statement. If one is left open, it is most likely this one.
    suspect: Option<u64>,
}

impl<'a> Splitter<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count() as u64;
        taken
    }

    fn keep(&mut self, bytes: usize) {
        let (line, taken) = (self.line, self.take(bytes));
        if self.text.is_empty() {
            (self.start, self.text) = (line, taken.trim_start().to_owned());
        } else {
            self.text.push_str(taken);
        }
    }

    fn blank(&mut self, bytes: usize) {
        let taken = self.take(bytes);
        if !self.text.is_empty() {
            self.text.extend([" "].into_iter().chain(taken.matches('\n')));
        }
    }

    fn rest_of_line(&self) -> &'a str {
        self.rest.split('\n').next().unwrap_or_default()
    }

    fn end_statement(&mut self) {
        let text = std::mem::take(&mut self.text).trim_end().to_owned();
        if starts_with_words(&text, "COPY") && text.to_ascii_lowercase().contains("from stdin") {
            self.take(self.rest.find("\n\\.").unwrap_or(self.rest.len()));
        }
        if !text.is_empty() {
            self.done.push(Statement { line: self.start, text });
        }
    }

    fn start_line(&mut self) {
        let whole = self.rest_of_line();
        let line = whole.trim();
        if self.text.is_empty() && starts_with_words(line, "DELIMITER") {
            self.delimiter = line.split_whitespace().nth(1).unwrap_or(";");
            self.take(whole.len());
        } else if is_client_line(line) || (self.text.is_empty() && line.starts_with(['.', '#'])) {
            self.end_statement();
            self.take(self.rest_of_line().len());
        } else if self.delimiter == ";" && ["CREATE", "ALTER TABLE"].iter().any(|it| starts_with_words(line, it)) {
            // Pasted statements often have no semicolon between them.
            self.end_statement();
        }
    }

    fn step(&mut self) -> anyhow::Result<()> {
        let (rest, dialect) = (self.rest, self.dialect);
        match rest.as_bytes() {
            _ if rest.starts_with(self.delimiter) => {
                self.take(self.delimiter.len());
                self.end_statement();
            }
            [b'\n', ..] => {
                self.keep(1);
                self.start_line();
            }
            // psql's commands run to the end of the line. Each becomes a statement, so that `\i` can be reported.
            [b'\\', ..] => {
                self.end_statement();
                self.keep(self.rest_of_line().len());
                self.end_statement();
            }
            [b'-', b'-', ..] => self.blank(self.rest_of_line().len()),
            [b'#', ..] if dialect == Dialect::Mysql => self.blank(self.rest_of_line().len()),
            [b'/', b'*', ..] => self.comment()?,
            [quote @ (b'\'' | b'"'), ..] => {
                let before = self.text.strip_suffix(['E', 'e']);
                let is_e_string = *quote == b'\'' && before.is_some_and(|text| !text.ends_with(is_word_character));
                self.quote(closing(rest, *quote, dialect == Dialect::Mysql || is_e_string))?;
            }
            [b'`', ..] if dialect != Dialect::Postgres => self.quote(closing(rest, b'`', false))?,
            [b'[', ..] if dialect == Dialect::Sqlite => self.quote(rest.find(']').map(|at| at + 1))?,
            [b'$', ..] if dialect == Dialect::Postgres && !self.text.ends_with(is_word_character) => {
                let tag_bytes = rest.len() - rest[1..].trim_start_matches(is_word_character).len() + 1;
                match rest.get(..tag_bytes).filter(|tag| tag.ends_with('$')) {
                    Some(tag) => self.quote(rest[tag_bytes..].find(tag).map(|at| at + 2 * tag_bytes))?,
                    None => self.keep(1),
                }
            }
            _ => {
                let is_special = |c: char| "\n\\-#/'\"`[$".contains(c) || self.delimiter.starts_with(c);
                self.keep(rest.char_indices().skip(1).find(|&(_, c)| is_special(c)).map_or(rest.len(), |(at, _)| at));
            }
        }
        Ok(())
    }

    fn quote(&mut self, bytes: Option<usize>) -> anyhow::Result<()> {
        let Some(bytes) = bytes else {
            bail!(
                "line {}: a quote is never closed; close it, or state the `dialect` if this is not {}'s SQL",
                self.suspect.unwrap_or(self.line),
                self.dialect.title()
            );
        };
        if !self.rest.starts_with('$') && self.rest[..bytes].to_ascii_uppercase().contains("\nCREATE ") {
            self.suspect.get_or_insert(self.line);
        }
        self.keep(bytes);
        Ok(())
    }

    /// PostgreSQL's comments nest. MySQL's dumps put a table's partitions in a comment that the server reads.
    fn comment(&mut self) -> anyhow::Result<()> {
        let (mut depth, mut at) = (1, 2);
        while depth > 0 {
            (depth, at) = match self.rest.as_bytes()[at..] {
                [] => bail!("line {}: a comment is never closed; end it with */", self.line),
                [b'*', b'/', ..] => (depth - 1, at + 2),
                [b'/', b'*', ..] if self.dialect == Dialect::Postgres => (depth + 1, at + 2),
                _ => (depth, at + 1),
            };
        }
        if self.rest.starts_with("/*!") && self.rest[..at].contains(" PARTITION BY ") && !self.text.is_empty() {
            self.text.push_str(" PARTITION BY KEY ()");
        }
        self.blank(at);
        Ok(())
    }
}

/// The length of the quoted text at the start of `text`. A doubled quote stands for one.
fn closing(text: &str, quote: u8, has_escapes: bool) -> Option<usize> {
    let mut at = 1;
    loop {
        at += match *text.as_bytes().get(at..)? {
            [b'\\', ..] if has_escapes => 2,
            [first, second, ..] if first == quote && second == quote => 2,
            [first, ..] if first == quote => return Some(at + 1),
            _ => 1,
        };
    }
}
