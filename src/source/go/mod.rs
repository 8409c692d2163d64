//! Go modules, through the `go` command, which knows the user's proxy and credentials.

mod client;
mod registry;
mod toolchain;

pub use client::{GoClient, ListedModule, ListedPackage};
pub use registry::GoModules;
pub use toolchain::{DEFAULT_GO_VERSION, install_toolchain, solve_toolchain};
