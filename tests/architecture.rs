//! Holds the source to the layers that `docs/architecture.md` lists, so that no circle of imports can form.

use std::path::Path;

/// The top-level modules in the doc's table, from the top row down.
fn layers() -> Vec<String> {
    let doc = std::fs::read_to_string("docs/architecture.md").unwrap();
    let section = doc.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    section.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once('`')?.0.to_owned())).collect()
}

/// Each `crate::module` that the code under `path` names, with the file that does.
fn imports(path: &Path) -> Vec<(String, String)> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| imports(&entry.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let module = |rest: &str| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap().to_owned();
    code.flat_map(|line| line.split("crate::").skip(1)).map(|rest| (module(rest), path.display().to_string())).collect()
}

#[test]
fn a_module_imports_only_from_the_rows_below_its_own() {
    let layers = layers();
    let folders = Path::new("src").read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    assert_eq!(folders.count(), layers.len(), "the table must list every folder of src/");
    for (row, layer) in layers.iter().enumerate() {
        for (module, file) in imports(&Path::new("src").join(layer)) {
            assert!(layers[row..].contains(&module), "{file} imports `{module}`, which is not below `{layer}`");
        }
    }
}
