//! The part of an adapter that reads and edits code.

use std::ops::Range;

use super::control::FalseClaim;
use super::segment::{Segment, Stub};
use super::sites::Dialect;
use crate::record::Layout;
use crate::sandbox::Image;
use crate::tree::Tree;

/// How to read and edit a language's code. No method here runs anything.
pub trait SourceRules {
    /// Whether a file is written in this language, going by its path.
    fn is_code(&self, path: &str) -> bool;

    /// A file's definitions and statements, in order, covering all its bytes. `None` if it is not code that we can read.
    fn segments(&self, path: &str, bytes: &[u8]) -> Option<Vec<Segment>>;

    /// Whether tests can share a file with the source, as segments of the kind `Test`.
    fn embeds_tests(&self) -> bool {
        false
    }

    /// Whether a file holds tests that the runner would find.
    fn is_test_file(&self, path: &str, bytes: &[u8]) -> bool;

    /// How the name of a file ends that the runner compiles into its neighbours' tests, in whatever folder it is.
    fn test_file_ending(&self) -> Option<&'static str> {
        None
    }

    /// Where in its file the test `id` is written.
    fn test_definition(&self, bytes: &[u8], id: &str) -> Option<Range<usize>>;

    /// What the file's tests are called. Control tests are named after them.
    fn test_names(&self, path: &str, bytes: &[u8]) -> Vec<String>;

    /// The file without the test `id`. `None` if that test cannot be removed by itself.
    fn without_test(&self, bytes: &[u8], id: &str) -> Option<Vec<u8>>;

    /// Adds a control test called `name` beside the test `id`, and returns the new file and the control test's id.
    /// It fails with `claim` as long as the runner and its assertions are intact.
    fn with_control(&self, bytes: &[u8], id: &str, name: &str, claim: &FalseClaim) -> Option<(Vec<u8>, String)>;

    /// The file with `claim` asserted as the last thing that the test `id` does. The failure's message must hold the
    /// claim's left value. `None` if the test can pass without reaching its last line, or goes on after it.
    fn with_false_claim(&self, bytes: &[u8], id: &str, claim: &FalseClaim) -> Option<Vec<u8>>;

    /// The files and folders that running or building leaves behind. Each is a whole name, or `*` and an ending.
    fn ignore_patterns(&self) -> &'static [&'static str];

    /// Whether any part of a path matches one of `ignore_patterns`.
    fn is_ignored(&self, path: &str) -> bool {
        path.split('/').any(|name| self.ignore_patterns().iter().any(|pattern| matches_ignore_pattern(name, pattern)))
    }

    /// Why a patch may not change this path. `None` if it may.
    fn reason_to_refuse(&self, path: &str, layout: &Layout, image: &Image) -> Option<&'static str>;

    /// Whether a change to this source file means that the environment's build has to run again.
    fn affects_build(&self, _path: &str) -> bool {
        true
    }

    /// A file that we have put together from its `originals`, with the imports that its code now needs. Only a language
    /// in which an unused import does not compile has to change anything.
    fn with_matching_imports(&self, edited: Vec<u8>, _originals: &[&[u8]]) -> Vec<u8> {
        edited
    }

    /// A function's stub that sends the event `Reached` before it fails. `None` where running fewer tests would save
    /// little, as in a language whose runs are mostly compiling.
    fn reporting_stub(&self, _stub: &Stub) -> Option<Vec<u8>> {
        None
    }

    /// Makes any further changes that a masked tree needs in order to compile.
    fn adjust_masked_tree(&self, masked: Tree) -> Tree {
        masked
    }

    /// The snippets with which the probe varies code in this language.
    fn dialect(&self) -> &'static Dialect;

    /// Keywords and built-in names, separated by spaces. The leak sweep knows that a copy cannot rename these.
    fn reserved_words(&self) -> &'static str;

    /// What starts a comment that runs to the end of its line.
    fn line_comment_prefix(&self) -> &'static str;

    /// The names and texts in a compiled file, for the leak sweep. `None` if the file is not a compiled one.
    fn compiled_words<'a>(&self, _bytes: &'a [u8]) -> Option<Vec<&'a [u8]>> {
        None
    }

    /// Whether a compiled file's name allows that it holds code of this source file. Compiled code is recognised by its
    /// words alone, and among many thousands of files some have a function's words by chance.
    fn may_be_compiled_from(&self, _compiled_path: &str, _source_path: &str) -> bool {
        true
    }

    /// The path of the source file that was compiled to this path during installation.
    fn source_of_compiled_file(&self, _path: &str) -> Option<String> {
        None
    }
}

fn matches_ignore_pattern(name: &str, pattern: &str) -> bool {
    match pattern.strip_prefix('*') {
        Some(ending) => name.ends_with(ending),
        None => name == pattern,
    }
}
