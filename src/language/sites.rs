//! Places at which code can be varied, in terms that fit any language.

use std::ops::Range;

use tree_sitter::Node;

use super::Segment;
use super::syntax::{descendants, indentation, line_start, newline, statements, text};
use crate::text::pattern;

/// A language's spelling of what the variations need.
pub struct Dialect {
    pub parse: fn(&str, &[u8]) -> Option<tree_sitter::Tree>,
    /// Conditions whose value no compiler can foresee, so that it finds no dead code to object to.
    pub never: &'static str,
    pub always: &'static str,
    /// Statements: one that ends the process and cannot be caught, one that raises, and one that returns nothing.
    pub trap: &'static str,
    pub refusal: &'static str,
    pub idleness: Option<&'static str>,
    /// The standard kinds of error. The first two stand in for the others, and for each other.
    pub plain_errors: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq)]
pub enum SiteKind {
    /// Literal text in an error.
    Message,
    /// A standard kind of error, where one is raised.
    ErrorKind,
    /// The condition of a branch.
    Guard {
        raises: bool,
    },
    Name {
        is_defined_here: bool,
    },
}

pub struct Site {
    pub kind: SiteKind,
    pub range: Range<usize>,
}

fn is_raising(bytes: &[u8], node: Node) -> bool {
    let callee = ["function", "constructor", "macro"].into_iter().find_map(|field| node.child_by_field_name(field));
    let makes_an_error = |callee| {
        pattern!(r"^[\w.:]*(Err(or)?|Exception|Warning|Invalid\w*|Bad\w*|panic|assert\w*)(::\w+)?$")
            .is_match(&text(bytes, callee))
    };
    matches!(node.kind(), "raise_statement" | "throw_statement") || callee.is_some_and(makes_an_error)
}

fn is_defining(node: Node) -> bool {
    let is_field_of =
        |node: Node, field: &str| node.parent().is_some_and(|parent| parent.child_by_field_name(field) == Some(node));
    let Some(parent) = node.parent() else { return false };
    let is_assigned = |node: Node| {
        is_field_of(node, "left") && node.parent().is_some_and(|parent| parent.kind().starts_with("assignment"))
    };
    let is_declared = pattern!("definition|declarat|_item$|parameter").is_match(parent.kind())
        && (is_field_of(node, "name") || is_field_of(node, "pattern"));
    is_declared
        || parent.kind().ends_with("parameters")
        || is_assigned(node)
        || (node.next_sibling().is_none() && is_assigned(parent))
}

impl Dialect {
    pub fn sites(&self, path: &str, bytes: &[u8]) -> Vec<Site> {
        let Some(tree) = (self.parse)(path, bytes) else { return Vec::new() };
        let (mut sites, mut raising_until) = (Vec::new(), 0);
        for node in descendants(tree.root_node()) {
            if is_raising(bytes, node) {
                raising_until = raising_until.max(node.end_byte());
            }
            let (is_in_error, mut add) = (node.start_byte() < raising_until, |kind, node: Node| {
                sites.push(Site { kind, range: node.byte_range() })
            });
            match node.kind() {
                // A single word may be a key or a code.
                "string_content" | "string_fragment" if is_in_error && text(bytes, node).contains(' ') => {
                    add(SiteKind::Message, node)
                }
                "identifier" if is_in_error && self.plain_errors.contains(&text(bytes, node).as_str()) => {
                    add(SiteKind::ErrorKind, node)
                }
                kind if kind.ends_with("identifier") && node.child_count() == 0 => {
                    add(SiteKind::Name { is_defined_here: is_defining(node) }, node)
                }
                "if_statement" | "elif_clause" | "if_expression" => {
                    let body = node.child_by_field_name("consequence");
                    let raises = body.is_some_and(|body| descendants(body).any(|inner| is_raising(bytes, inner)));
                    let condition =
                        node.child_by_field_name("condition").filter(|condition| !condition.kind().starts_with("let_"));
                    condition.into_iter().for_each(|condition| add(SiteKind::Guard { raises }, condition));
                }
                _ => {}
            }
        }
        sites
    }

    /// Where to put what, for a function to begin with `statement`.
    pub fn at_entry(&self, path: &str, bytes: &[u8], function: &Segment, statement: &str) -> Option<(usize, String)> {
        let tree = (self.parse)(path, bytes)?;
        let within =
            tree.root_node().descendant_for_byte_range(function.range.start, function.range.end.saturating_sub(1))?;
        let functions = descendants(within).filter(|node| {
            function.range.contains(&node.start_byte()) && pattern!("function|method").is_match(node.kind())
        });
        let body = functions
            .filter_map(|node| node.child_by_field_name("body"))
            .find(|body| body.kind().ends_with("block"))?;
        if bytes[body.start_byte()] == b'{' && body.child(0).is_some_and(|brace| brace.kind() == "{") {
            return Some((body.start_byte() + 1, format!(" {statement}")));
        }
        let (first, end) = (*statements(body).first()?, String::from_utf8_lossy(newline(bytes)));
        let indent = indentation(bytes, first);
        let is_on_own_line = line_start(bytes, first.start_byte()) + indent.len() == first.start_byte();
        Some((
            first.start_byte(),
            if is_on_own_line {
                format!("{statement}{end}{}", String::from_utf8_lossy(indent))
            } else {
                format!("{statement}; ")
            },
        ))
    }
}
