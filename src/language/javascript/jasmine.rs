//! Finds the helpers that Jasmine's settings load before every spec, such as custom matchers.

use regex::Regex;

use super::manifest::parse_json;
use crate::text::pattern;
use crate::tree::{Tree, join};

/// Starts an option that names one helper. Jasmine's own program takes it too.
pub const HELPER_OPTION: &str = "--helper=";

/// An option for each helper, with its path from `folder`, which is where the runner starts.
pub fn helper_options(tree: &Tree, folder: &str) -> Vec<String> {
    let prefix = join(folder, "");
    let own_paths = || tree.paths().filter_map(|path| path.strip_prefix(&prefix));
    let settings_paths = own_paths().filter(|path| pattern!(r"^([^/]+/){0,2}\.?jasmine\.json$").is_match(path));
    let Some(settings_path) = settings_paths.min_by_key(|path| path.len()) else { return Vec::new() };
    let settings = parse_json(&tree.text(&join(folder, settings_path)).unwrap_or_default());
    let spec_folder = settings["spec_dir"].as_str().unwrap_or_default().trim_start_matches("./").trim_matches('/');

    let mut options = Vec::new();
    for glob in settings["helpers"].as_array().into_iter().flatten().filter_map(|glob| glob.as_str()) {
        let glob = glob_as_pattern(&join(spec_folder, glob.trim_start_matches("./")));
        options.extend(own_paths().filter(|path| glob.is_match(path)).map(|path| format!("{HELPER_OPTION}{path}")));
    }
    options
}

/// Knows `**/`, `*`, and the `?(m)` of Jasmine's default settings.
fn glob_as_pattern(glob: &str) -> Regex {
    let escaped = regex::escape(glob).replace(r"\*\*/", "(.*/)?").replace(r"\*", "[^/]*").replace(r"\?\(m\)", "m?");
    Regex::new(&format!("^{escaped}$")).expect("all else is escaped")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::tree_of;

    #[test]
    fn helpers_are_found_beneath_the_spec_folder_of_the_settings() {
        let tree = tree_of(&[
            ("a/spec/support/jasmine.json", r#"{"spec_dir": "test", "helpers": ["helpers/**/*.?(m)js"]}"#),
            ("a/test/helpers/deep/match.js", ""),
            ("a/test/helpers/notes.md", ""),
            ("a/helpers/other.js", ""),
        ]);
        assert_eq!(helper_options(&tree, "a"), ["--helper=test/helpers/deep/match.js"]);
        assert!(helper_options(&tree, "b").is_empty());
    }
}
