//! The Rust adapter.

mod install;
mod layout;
mod plan;
mod runner;
mod stubs;
mod syntax;
mod targets;
mod test_syntax;

use std::ops::Range;

use super::{Dialect, Language, Segment, SourceRules};
use crate::record::Layout;
use crate::sandbox::Image;
use crate::tree::Tree;

pub struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn recognises(&self, tree: &Tree) -> bool {
        tree.has(targets::MANIFEST)
    }
}

impl SourceRules for Rust {
    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>> {
        self.is_code(path).then(|| syntax::segments(bytes))?
    }

    fn is_test_file(&self, path: &str, bytes: &[u8]) -> bool {
        self.is_code(path) && layout::holds_tests(path, bytes)
    }

    fn test_definition(&self, bytes: &[u8], id: &str) -> Option<Range<usize>> {
        test_syntax::find(bytes, id)
    }

    fn test_names(&self, _path: &str, bytes: &[u8]) -> Vec<String> {
        test_syntax::names(bytes)
    }

    fn without_test(&self, bytes: &[u8], id: &str) -> Option<Vec<u8>> {
        test_syntax::find(bytes, id).map(|lines| super::syntax::without_lines(bytes, lines, b""))
    }

    fn with_control(&self, bytes: &[u8], id: &str, name: &str) -> Option<(Vec<u8>, String)> {
        test_syntax::add_control(bytes, id, name)
    }

    // Not `target`, which is also a name for modules. Ours is called otherwise.
    fn litter(&self) -> &'static [&'static str] {
        &[install::TARGET, "Cargo.lock", "*.rs.bk", "*.rs.orig", "*.rej", "*.swp", ".DS_Store"]
    }

    fn refusal(&self, path: &str, layout: &Layout, _image: &Image) -> Option<&'static str> {
        layout::refusal(path, layout)
    }

    fn is_code(&self, path: &str) -> bool {
        path.ends_with(".rs")
    }

    fn embeds_tests(&self) -> bool {
        true
    }

    fn dialect(&self) -> &'static Dialect {
        &Dialect {
            parse: |path, bytes| syntax::parse(bytes).filter(|_| path.ends_with(".rs")),
            never: "line!() == 0",
            always: "line!() > 0",
            trap: "if line!() > 0 { extern crate std as outside; outside::process::abort() }",
            refusal: "if line!() > 0 { panic!(\"refused\") }",
            idleness: None,
            plain_errors: &[],
        }
    }

    fn reserved_words(&self) -> &'static str {
        "as async await break const continue dyn else false fn for if impl in let loop match move mut ref return self Self static \
         true unsafe where while Some None Ok Err Option Result Vec String Box bool char str u8 u16 u32 u64 usize i32 i64 isize"
    }

    fn comment_mark(&self) -> &'static str {
        "//"
    }
}
