//! The starter recipes and the black-box library are embedded, and the compiler cannot tell when a folder gains a file.

fn main() {
    println!("cargo::rerun-if-changed=recipes");
    println!("cargo::rerun-if-changed=black-box");
}
