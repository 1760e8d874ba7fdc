//! Finds the installed servers.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};

use crate::engine::sql::Family;

pub(super) enum Binaries {
    Postgres { initdb: PathBuf, server: PathBuf },
    Mariadb { install: PathBuf, server: PathBuf },
    Mysql { server: PathBuf },
}

impl Binaries {
    /// Looks only in the folder that the family's variable names or, without it, on `PATH` and then where packages go.
    pub(super) fn find(family: Family) -> anyhow::Result<Self> {
        ensure!(cfg!(unix), "throwaway servers need a Unix system; give the URL of a running {family} server");
        let variable = family.pick("IDBENCH_POSTGRES_BIN", "IDBENCH_MYSQL_BIN");
        let chosen = env::var_os(variable).filter(|folder| !folder.is_empty());
        let place =
            if chosen.is_some() { format!("in the folder that {variable} names") } else { "installed".to_owned() };
        let folders = chosen.map_or_else(|| usual_folders(family), |folder| vec![folder.into()]);
        let mut folders = folders.iter().filter_map(|folder| std::path::absolute(folder).ok());
        folders.find_map(|folder| Self::in_folder(family, &folder)).with_context(|| {
            let (programs, package) =
                family.pick(("initdb and postgres", "postgresql"), ("mariadbd or mysqld", "mariadb-server"));
            format!(
                "no {family} server is {place}. Install one (on Debian: apt install {package}), set {variable} to the \
                 folder with {programs}, or give the URL of a running server"
            )
        })
    }

    fn in_folder(family: Family, folder: &Path) -> Option<Self> {
        let file = |name: &str| Some(folder.join(name)).filter(|path| path.is_file());
        if family == Family::Postgres {
            return Some(Self::Postgres { initdb: file("initdb")?, server: file("postgres")? });
        }
        let server = file("mariadbd").or_else(|| file("mysqld"))?;
        let version = Command::new(&server).args(["--no-defaults", "--version"]).output().ok()?;
        if !String::from_utf8_lossy(&version.stdout).contains("MariaDB") {
            return Some(Self::Mysql { server });
        }
        let install =
            ["", "../bin/", "../scripts/"].iter().find_map(|near| file(&format!("{near}mariadb-install-db")))?;
        Some(Self::Mariadb { install, server })
    }
}

fn usual_folders(family: Family) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.retain(|folder| folder.is_absolute());
    match family {
        Family::Postgres => {
            // Debian, the RPM packages and Homebrew keep each major version apart, off the path.
            for (parent, prefix) in
                [("/usr/lib/postgresql", ""), ("/usr", "pgsql-"), ("/opt/homebrew/opt", "postgresql@")]
            {
                let entries = fs::read_dir(parent).into_iter().flatten().flatten();
                let mut versions: Vec<(u32, PathBuf)> = entries
                    .filter_map(|entry| {
                        Some((entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?, entry.path()))
                    })
                    .collect();
                versions.sort();
                folders.extend(versions.into_iter().rev().map(|(_, folder)| folder.join("bin")));
            }
        }
        Family::Mysql => folders.extend(["/usr/sbin", "/usr/libexec", "/usr/local/mysql/bin"].map(PathBuf::from)),
    }
    folders
}
