//! The files that libpq's `service` and `passfile` refer to. They are read only when a URL has those parameters.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, bail};

use super::Target;
use super::split::Settings;

/// Where builds of libpq look for a socket by default. A password file calls these `localhost`.
const USUAL_SOCKET_FOLDERS: [&str; 3] = ["/tmp", "/run/postgresql", "/var/run/postgresql"];

/// Puts the settings of the service that `settings` names, if any, before the others, which thus override them.
pub(super) fn with_service(settings: Settings, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Settings> {
    let (services, given): (Settings, Settings) = settings.into_iter().partition(|(key, _)| key == "service");
    let Some((_, name)) = services.last() else { return Ok(given) };
    let within = |folder, file| variable(folder).map(|folder| Path::new(&folder).join(file));
    let users = variable("PGSERVICEFILE").map(PathBuf::from).or_else(|| within("HOME", ".pg_service.conf"));
    for file in users.into_iter().chain(within("PGSYSCONFDIR", "pg_service.conf")) {
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            read => read.with_context(|| format!("cannot read the service file {}", file.display()))?,
        };
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        if lines.any(|line| line == format!("[{name}]")) {
            let own = lines.take_while(|line| !line.starts_with('[')).map(|line| {
                let pair = line.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()));
                pair.with_context(|| format!("a line of the service in {} is not key=value", file.display()))
            });
            return own.chain(given.into_iter().map(Ok)).collect();
        }
    }
    bail!("its service is not in ~/.pg_service.conf or $PGSYSCONFDIR; set PGSERVICEFILE to the file that defines it")
}

/// The password on the first line of `file` that matches `target`. A line is `host:port:database:user:password`.
pub(super) fn password(file: &Path, target: &Target) -> anyhow::Result<Option<String>> {
    let text = fs::read_to_string(file).context("cannot read the passfile")?;
    let host = if USUAL_SOCKET_FOLDERS.contains(&&*target.host) { "localhost" } else { &target.host };
    let wanted = [host, &target.port.to_string(), target.database.as_ref().unwrap_or(&target.user), &target.user];
    let mut entries = text.lines().filter(|line| !line.starts_with('#')).map(fields);
    let found = entries
        .find(|entry| entry.iter().zip(wanted).all(|(field, it)| field == "*" || field == it) && entry.len() > 4);
    Ok(found.map(|mut entry| entry.swap_remove(4)))
}

/// Splits at colons. A backslash makes the next character literal.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}
