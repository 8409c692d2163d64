//! Rust's registry, through Cargo, which knows the user's mirror, proxy and credentials.

mod cargo;
mod lock;
mod registry;
mod toolchain;

pub use cargo::Cargo;
pub use lock::locked_packages;
pub use registry::Crates;
pub use toolchain::{DEFAULT_RUST_VERSION, install_toolchain, solve_toolchain};
