//! A call that a project's own test makes with constant arguments. A driver can repeat it with any of them replaced.

/// A call of one of the project's functions.
#[derive(Clone, Debug, PartialEq)]
pub struct KnownCall {
    /// What the test imports, in a form that the adapter's derived driver can load.
    pub module: String,
    /// The names that lead from the module to the function. There are none if the module is the function.
    pub members: Vec<String>,
    pub arguments: Vec<Argument>,
}

/// A constant argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// The code that makes its value.
    pub code: String,
    pub kind: ArgumentKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArgumentKind {
    Text,
    List,
    Mapping,
    Other,
}

/// The file of a black-box driver that an adapter writes itself. It has these functions:
///
/// - `load(path)` loads a source file of the tree.
/// - `arguments(n)` returns the arguments of the known call with that index.
/// - `call(n, replacements)` makes that call, with each `[position, value]` in place of an argument. It returns the
///   result, and then the arguments as the call left them.
pub struct DerivedDriver {
    /// One of the adapter's `driver_names`.
    pub name: &'static str,
    pub code: String,
}
