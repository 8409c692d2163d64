//! The adapter for JavaScript and TypeScript, which differ only in name.

mod facts;
mod graph;
mod imports;
mod install;
mod layout;
mod lockfile;
mod manifest;
mod needs;
mod plan;
mod processes;
mod runner;
mod stubs;
mod syntax;
mod test_syntax;
mod versions;

use std::ops::Range;

use super::{Dialect, Language, Segment, SourceRules};
use crate::record::Layout;
use crate::sandbox::Image;
use crate::text::pattern;
use crate::tree::{Tree, file_name};

pub struct Node {
    is_typed: bool,
}

pub const JAVASCRIPT: Node = Node { is_typed: false };
pub const TYPESCRIPT: Node = Node { is_typed: true };

fn is_code(path: &str) -> bool {
    pattern!(r"\.([cm]?[jt]s|[jt]sx)$").is_match(path)
}

fn is_typescript(path: &str) -> bool {
    pattern!(r"\.([cm]?ts|tsx)$").is_match(path)
}

fn is_declaration(path: &str) -> bool {
    pattern!(r"[.-]d\.[cm]?ts$").is_match(path)
}

impl Language for Node {
    fn name(&self) -> &'static str {
        if self.is_typed { "typescript" } else { "javascript" }
    }

    fn recognises(&self, tree: &Tree) -> bool {
        let is_typed_source = |path: &str| {
            is_typescript(path) && !is_declaration(path) && !layout::is_for_tests(path) && !layout::is_accessory(path)
        };
        let has_manifest = tree.has(manifest::MANIFEST) || tree.has(manifest::PNPM_WORKSPACE);
        has_manifest && tree.paths().any(is_typed_source) == self.is_typed
    }
}

impl SourceRules for Node {
    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
        match file_name(path) {
            manifest::MANIFEST => Some(manifest::segments(bytes)),
            _ => is_code(path).then(|| syntax::segments(path, bytes))?,
        }
    }

    fn is_test_file(&self, path: &str, bytes: &[u8]) -> bool {
        layout::is_test_file(path, bytes)
    }

    fn test_definition(&self, bytes: &[u8], id: &str) -> Option<Range<usize>> {
        test_syntax::find(bytes, id)
    }

    fn test_names(&self, path: &str, bytes: &[u8]) -> Vec<String> {
        test_syntax::titles(path, bytes)
    }

    fn without_test(&self, bytes: &[u8], id: &str) -> Option<Vec<u8>> {
        test_syntax::find(bytes, id).map(|lines| super::syntax::without_lines(bytes, lines, b""))
    }

    fn with_control(&self, bytes: &[u8], id: &str, name: &str) -> Option<(Vec<u8>, String)> {
        test_syntax::add_control(bytes, id, name)
    }

    fn litter(&self) -> &'static [&'static str] {
        &["node_modules", ".nyc_output", ".tap", "*.tsbuildinfo", "*.node", "*.orig", "*.rej", "*.swp", ".DS_Store"]
    }

    fn refusal(&self, path: &str, layout: &Layout, _image: &Image) -> Option<&'static str> {
        layout::refusal(path, layout)
    }

    fn is_code(&self, path: &str) -> bool {
        is_code(path)
    }

    /// A stub leaves names unused, and so may a good solution.
    fn around_mask(&self, mut masked: Tree) -> Tree {
        let settings = masked.filtered(|path| file_name(path).starts_with("tsconfig") && path.ends_with(".json"));
        for (path, file) in settings.files() {
            let strict = pattern!(r#"("noUnused(?:Locals|Parameters)"\s*:\s*)true"#);
            if strict.is_match(&file.text()) {
                masked.write(path, strict.replace_all(&file.text(), "${1}false").into_owned());
            }
        }
        masked
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            parse: |path, bytes| syntax::parse(path, bytes).filter(|_| is_code(path)),
            never: "(Date.now() < 0)",
            always: "(Date.now() >= 0)",
            trap: "eval('process').kill(eval('process').pid, 'SIGKILL');",
            refusal: "if (Date.now() >= 0) throw new Error('refused');",
            idleness: Some("if (Date.now() >= 0) return eval('undefined');"),
            plain_errors: &["RangeError", "TypeError", "Error", "SyntaxError", "URIError"],
        }
    }

    // Compilers swap `const`, `let` and `var`, so they count as any name.
    fn reserved_words(&self) -> &'static str {
        "async await break case catch class continue default delete do else extends false finally for function if in instanceof \
         new null of return super switch this throw true try typeof undefined void while yield Array Boolean Buffer Date Error \
         JSON Map Math Number Object Promise RangeError Reflect RegExp Set String Symbol TypeError parseInt"
    }

    fn comment_mark(&self) -> &'static str {
        "//"
    }
}
