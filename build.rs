//! Some folders are embedded whole, and the compiler cannot tell when one gains a file.

fn main() {
    let embedded = ["black-box", "src/language/go/harness", "src/language/java/harness", "src/source/maven/java"];
    for folder in embedded {
        println!("cargo::rerun-if-changed={folder}");
    }
}
