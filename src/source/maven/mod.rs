//! Maven repositories, through Maven's own resolver, which knows the user's mirrors, proxies and credentials.

mod client;
mod registry;
mod toolchain;
mod versions;

pub use client::{MavenClient, ModuleModel, Resolved};
pub use registry::Maven;
pub use toolchain::{JAVA_VERSIONS, install_jdk, solve_jdk};
