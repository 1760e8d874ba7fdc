//! Questions about a whole script, which are answered without parsing it.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};

use super::catalog::{Catalog, TableId, schema_key};
use super::cursor::{Name, Tokens};
use super::script::{Statement, mentions, starts_with_words, word_ends};
use crate::support::wording::{list, shorten};

impl Catalog {
    /// Each table with one that it seems to refer to. A partition stands for its table.
    pub(crate) fn links(&self) -> BTreeSet<(TableId, TableId)> {
        let mut links = BTreeSet::new();
        for table in self.created() {
            for &at in self.tables[table].creations.iter().chain(&self.tables[table].changes) {
                let text = &self.statements[at].text;
                for end in word_ends(text, "references") {
                    let name = Tokens::opening(&text[end..], self.dialect).cursor().qualified_name().ok();
                    let target = name.and_then(|name| self.find(&name, at));
                    links.extend(target.map(|target| (self.whole(table), self.whole(target))));
                }
            }
        }
        links
    }

    /// Whether the statement that creates a table has this word, as it would for a column of that name.
    pub(crate) fn has_word(&self, table: TableId, word: &str) -> bool {
        self.tables[table].creations.iter().any(|&at| mentions(&self.statements[at].text, word))
    }

    /// Refuses a statement that seems to define `table`, an index on it or, if it `is_chosen`, a child, but could not be
    /// filed.
    pub(crate) fn check_garbled(&self, table: &str, is_chosen: bool) -> anyhow::Result<()> {
        let mut garbled = self.garbled.iter().map(|&at| &self.statements[at]);
        let refers = |text: &str| {
            let starts_with_table =
                |end: usize| mentions(text[end..].split(['(', ',']).next().unwrap_or_default(), table);
            word_ends(text, "references").into_iter().any(starts_with_table)
        };
        match garbled.find(|it| {
            mentions(it.text.split('(').next().unwrap_or_default(), table) || (is_chosen && refers(&it.text))
        }) {
            Some(Statement { line, text }) => {
                let start = shorten(text.lines().next().unwrap_or_default(), 60);
                bail!("line {line}: cannot read the start of `{start}`; correct the statement")
            }
            None => Ok(()),
        }
    }

    /// The table that a user means by `given`, or the only one that there is.
    pub(crate) fn choose(&self, given: Option<&str>) -> anyhow::Result<TableId> {
        let wholes: Vec<TableId> = self.created().filter(|&table| self.whole(table) == table).collect();
        if wholes.is_empty() {
            given.map_or(Ok(()), |given| self.check_garbled(given, false))?;
        }
        ensure!(!wholes.is_empty(), "it has no CREATE TABLE; give the SQL that creates the tables");
        let Some(given) = given else {
            ensure!(wholes.len() == 1, "choose a table with --table; there are {}", self.some_names(&wholes));
            return Ok(wholes[0]);
        };
        let bare = given.trim().replace(['"', '`', '[', ']'], "");
        let likeness = |table: TableId| {
            let Name { schema, name } = self.name(table);
            let in_full = |default: &str| format!("{}.{name}", schema.as_deref().unwrap_or(default));
            let spellings = [name.clone(), in_full("public"), in_full("main")];
            let is_exact = spellings.iter().any(|it| it == given || *it == bare);
            let is_like = is_exact || spellings.iter().any(|it| it.to_lowercase() == bare.to_lowercase());
            is_like.then(|| (is_exact, schema_key(schema.as_deref()).is_empty()))
        };
        let Some(best) = self.created().filter_map(likeness).max() else {
            self.check_garbled(&bare, false)?;
            let start: String = bare.rsplit('.').next().unwrap_or_default().to_lowercase().chars().take(4).collect();
            let mut nearest = wholes;
            nearest.sort_by_key(|&table| !self.name(table).name.to_lowercase().starts_with(&start));
            bail!("it creates no table `{}`; its tables are {}", shorten(given, 80), self.some_names(&nearest));
        };
        let found: Vec<TableId> = self.created().filter(|&table| likeness(table) == Some(best)).collect();
        ensure!(found.len() == 1, "`{given}` could be any of {}; name one in full", self.some_names(&found));
        let whole = self.whole(found[0]);
        ensure!(whole == found[0], "`{given}` is a partition; name its table, `{}`", self.name(whole).name);
        Ok(whole)
    }

    fn some_names(&self, tables: &[TableId]) -> String {
        const SHOWN: usize = 12;
        let more = (tables.len() > SHOWN).then(|| format!("{} more", tables.len() - SHOWN));
        list(tables.iter().take(SHOWN).map(|&table| self.name(table).to_string()).chain(more))
    }

    /// These statements as a script of their own, which reads as they did in this one.
    pub(crate) fn excerpt(&self, statements: impl IntoIterator<Item = usize>) -> String {
        let with_scope = |at: usize| [at].into_iter().chain(self.scope(at).map(|&(start, _)| start));
        let chosen: BTreeSet<usize> = statements.into_iter().flat_map(with_scope).collect();
        let text = |at: usize| self.statements[at].text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        chosen.into_iter().map(|at| text(at) + ";\n").collect()
    }

    /// A sentence for each thing in the script that could change these tables, but would have to be run to tell.
    pub(crate) fn not_run(&self, tables: &[TableId]) -> Vec<String> {
        let note = |Statement { line, text }: &Statement| {
            if ["\\i", "\\ir", "\\include", "\\include_relative", "SOURCE"].iter().any(|it| starts_with_words(text, it))
            {
                return Some(format!("Line {line} includes another file, which is not read."));
            }
            let is_block = starts_with_words(text, "DO") || text.starts_with("DO$");
            let may_change = is_block && (mentions(text, "table") || mentions(text, "index"));
            let name = tables.iter().map(|&it| &self.name(it).name).find(|name| may_change && mentions(text, name))?;
            Some(format!("The DO block at line {line} names {name}, and is not run. Put its statements outside it."))
        };
        self.statements.iter().filter_map(note).collect()
    }
}
