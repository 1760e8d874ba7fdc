//! Joins JavaScript modules into one script, since a lone file has nowhere to import them from.
//!
//! It knows the two forms that the page's modules keep to: `import { a, b } from "./x.js";` on one line, and `export`
//! before a function, a class or a constant.

use std::fmt::Write;

/// `modules` are file names with their source, each after all that it imports.
pub(super) fn bundle(modules: &[(&str, &str)]) -> String {
    let mut script = String::from("const modules = {};\n");
    for (path, source) in modules {
        let mut exports = Vec::new();
        let mut body = String::new();
        for line in source.lines() {
            if let Some((names, from)) = import(line) {
                _ = writeln!(body, "const {names} = modules[\"{from}\"];");
            } else {
                let declaration = line.strip_prefix("export ");
                exports.extend(declaration.and_then(|declaration| declaration.split([' ', '(']).nth(1)));
                _ = writeln!(body, "{}", declaration.unwrap_or(line));
            }
        }
        let (name, exports) = (file_name(path), exports.join(", "));
        _ = writeln!(script, "\nmodules[\"{name}\"] = (() => {{\n{body}return {{ {exports} }};\n}})();");
    }
    script
}

fn import(line: &str) -> Option<(&str, &str)> {
    let (names, path) = line.strip_prefix("import ")?.strip_suffix("\";")?.split_once(" from \"")?;
    Some((names, file_name(path)))
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::playground::MODULES;

    #[test]
    fn every_import_is_of_something_that_an_earlier_module_exports() {
        for (at, (path, source)) in MODULES.iter().enumerate() {
            assert!(MODULES[..at].iter().all(|(other, _)| file_name(other) != file_name(path)), "two of {path}");
            for line in source.lines().filter(|line| line.starts_with("import")) {
                let (names, from) = import(line).unwrap_or_else(|| panic!("{path}: cannot bundle `{line}`"));
                let earlier = MODULES[..at].iter().find(|(other, _)| file_name(other) == from);
                let script = bundle(&[*earlier.unwrap_or_else(|| panic!("{path}: {from} is not listed before it"))]);
                let exports: Vec<_> = script.lines().nth_back(1).unwrap().split([' ', ',']).collect();
                for name in names.trim_matches(['{', '}', ' ']).split(", ") {
                    assert!(exports.contains(&name), "{path}: {from} does not export {name}");
                }
            }
        }
    }
}
