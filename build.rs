//! The starter recipes are embedded, and the compiler cannot tell when a folder gains a file.

fn main() {
    println!("cargo::rerun-if-changed=recipes");
}
