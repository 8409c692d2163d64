//! The names of Java's tools and files.

use crate::language::ecosystem::Ecosystem;

pub fn describe() -> Ecosystem {
    Ecosystem {
        interpreters: &["jshell"],
        package_managers: &["mvnw?", "gradlew?", "coursier"],
        decompilers: &["javap", "cfr", "procyon", "fernflower", "jadx"],
        fetching_arguments: &[r"dependency:(get|copy|unpack|sources)", "fetch"],
        path_options: &["-pl", "--projects"],
        // A jar is named after its artifact, without the group.
        name_prefixes: &[r"[\w.-]+:"],
        leftover_endings: &["class", "jar"],
        build_folders: &["target/classes"],
        package_stores: &[r"\.m2/", r"\.gradle/caches"],
        store_roots: &[r"\.m2(/repository)?"],
        build_settings_files: &[r"pom\.xml", r"(build|settings)\.gradle"],
        http_calls: &["HttpURLConnection", r"\.openStream\("],
        test_code: &[r"org\.junit"],
        ..Ecosystem::default()
    }
}
