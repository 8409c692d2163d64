//! What a solver gets to see, and what it must not.

pub mod view;
