//! Commands and the files that they write, as text for a snapshot.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use jiff::Timestamp;
use tempfile::TempDir;

use crate::common::idbench;
use crate::{steady, stored};

/// Runs commands in a folder of their own, so that the paths that they print are the same everywhere.
pub struct Transcript {
    folder: TempDir,
    /// When the transcript began, if its commands count dates from today.
    began: Option<Timestamp>,
    text: String,
}

impl Transcript {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), began: None, text: String::new() }
    }

    /// For commands that count dates from today.
    pub fn dated() -> Self {
        Self { began: Some(Timestamp::now()), ..Self::new() }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.folder().join(name), contents).unwrap();
    }

    pub fn copy_fixture(&self, path: &str) {
        self.write(path.rsplit('/').next().unwrap(), stored::text(path));
    }

    pub fn read(&self, name: &str) -> String {
        self.steady(&fs::read_to_string(self.folder().join(name)).unwrap())
    }

    /// Records the command, its exit status and all that it printed.
    pub fn run(&mut self, args: &str) {
        self.run_with(args, str::to_owned);
    }

    /// Records the command as text, and then with `--json`.
    pub fn run_both(&mut self, args: &str) {
        self.run(args);
        self.run(&format!("{args} --json"));
    }

    /// Records the command with a digest in place of an output that is too long to review.
    pub fn run_digested(&mut self, args: &str) {
        self.run_with(args, |stdout| digest(stdout) + "\n");
    }

    /// Records the command, with its standard output as `redact` leaves it.
    pub fn run_with(&mut self, args: &str, redact: impl FnOnce(&str) -> String) {
        let output = idbench(args).current_dir(self.folder()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let status = output.status.code().unwrap();
        // Otherwise a mistyped command would be accepted as a snapshot of its error.
        assert!(status < 2, "idbench {args}: {stderr}");
        let mut stdout = redact(&self.steady(&stdout));
        let lines = stdout.lines().count();
        if stdout.starts_with("{\"") {
            // A diff of one long line is unreadable. The count of lines still shows how the output was laid out.
            stdout = stdout.replace("},", "},\n").replace("],", "],\n");
        }
        writeln!(self.text, "$ idbench {args}\n[status {status}, lines {lines}]\n{stdout}").unwrap();
        if !stderr.is_empty() {
            writeln!(self.text, "[standard error]\n{}", self.steady(&stderr)).unwrap();
        }
    }

    /// Records a file in full.
    pub fn show(&mut self, name: &str) {
        writeln!(self.text, "[file {name}]\n{}", self.read(name)).unwrap();
    }

    /// Records the names of a folder's files, with a digest of each page and chart.
    pub fn list(&mut self, folder: &str) {
        let entries = fs::read_dir(self.folder().join(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        writeln!(self.text, "[folder {folder}]").unwrap();
        for name in names {
            // The playground is not drawn from results, and decision.json names the host. Both have their own tests.
            if ["playground.html", "decision.json"].contains(&name.as_str()) {
                writeln!(self.text, "{name}").unwrap();
            } else {
                writeln!(self.text, "{name}: {}", digest(&self.read(&format!("{folder}/{name}")))).unwrap();
            }
        }
        self.text.push('\n');
    }

    pub fn finish(self) -> String {
        self.text
    }

    fn steady(&self, text: &str) -> String {
        let text = steady::cliffs(&steady::fractions(text));
        // Midnight may have passed since the start.
        self.began
            .map_or(text.clone(), |began| steady::days(&steady::days(&steady::version(&text), began), Timestamp::now()))
    }
}

fn digest(text: &str) -> String {
    format!("{} bytes, digest {:016x}", text.len(), fnv_1a(text))
}

/// The standard library's hash may change between versions of Rust, and this one cannot.
pub fn fnv_1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
