//! The commands that make and run a throwaway server, and where its programs are found.
//!
//! Like the embedded stores, these servers write to the operating system and never wait for the device.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::engine::sql::dialect::DialectFacts;
use crate::engine::sql::{Dialect, Target};

pub(crate) struct Recipe {
    pub install: Vec<String>,
    pub serve: Vec<String>,
    /// The quickest stop that leaves no process or shared memory behind.
    pub stop_signal: &'static str,
    pub target: Target,
}

impl Recipe {
    /// Room for a fleet of live writers.
    pub(crate) const CONNECTIONS: u32 = 300;

    /// Looks only in the folder that the dialect's variable names or, without it, on `PATH` and then where packages go.
    pub(crate) fn find(dialect: Dialect, home: &str, cache_bytes: u64) -> anyhow::Result<Self> {
        let DialectFacts { product, programs_variable: variable, programs, package, .. } = dialect.facts();
        ensure!(cfg!(unix), "throwaway servers need a Unix system; give the URL of a running {product} server");
        let (place, folders) = if let Some(chosen) = env::var_os(variable).filter(|folder| !folder.is_empty()) {
            (format!("in the folder that {variable} names"), vec![PathBuf::from(chosen)])
        } else {
            let path = env::var_os("PATH").unwrap_or_default();
            let on_path = env::split_paths(&path).filter(|folder| folder.is_absolute());
            ("installed".to_owned(), on_path.chain(dialect.usual_folders()).collect())
        };
        let mut folders = folders.iter().filter_map(|folder| std::path::absolute(folder).ok());
        folders.find_map(|folder| dialect.recipe(&folder, home, cache_bytes)).with_context(|| {
            format!(
                "no {product} server is {place}. Install one (on Debian: apt install {package}), set {variable} to the \
                 folder with {programs}, or give the URL of a running server"
            )
        })
    }

    /// The command for the program `name` in `folder`, if it is there. `options` are split at white space, which the
    /// path of a server's home never has.
    pub(crate) fn command(folder: &Path, name: &str, options: &str) -> Option<Vec<String>> {
        let program = Some(folder.join(name)).filter(|path| path.is_file())?.to_string_lossy().into_owned();
        Some([program].into_iter().chain(options.split_whitespace().map(String::from)).collect())
    }
}
