//! Reads from a failed build or import which compilers and libraries it lacks.

use regex::Regex;

pub const COMPILERS: [&str; 3] = ["gcc", "gxx", "make"];

/// How builds say that something is missing, each with conda-forge's packages for it.
const PACKAGES_BY_ERROR: [(&str, &[&str]); 11] = [
    (
        r"command '\S*(cc|g\+\+|c\+\+)' failed: No such file|unable to execute '\S*(cc|\+\+)'|No such file or directory: '(gcc|cc|g\+\+|make)'",
        &COMPILERS,
    ),
    (r"pg_config", &["libpq"]),
    (r"mysql_config|mariadb_config|mysqlclient", &["mysql-devel", "pkg-config"]),
    (r"libxml2|xslt-config", &["libxml2-devel", "libxslt"]),
    (r"\bgmp\.h", &["gmp"]),
    (r"\bffi\.h", &["libffi"]),
    (r"\byaml\.h", &["yaml"]),
    (r"\bzlib\.h|could not be found for zlib", &["zlib"]),
    (r"lber\.h|ldap\.h", &["openldap"]),
    (r"jpeglib\.h|could not be found for jpeg", &["libjpeg-turbo"]),
    (r"pkg-config: (command )?not found|No such file or directory: 'pkg-config'", &["pkg-config"]),
];

/// How an import says that a shared library is missing, each with conda-forge's package for it. Wheels count on the
/// system to have these.
const PACKAGE_BY_IMPORT_ERROR: [(&str, &str); 10] = [
    ("libX11.so", "xorg-libx11"),
    ("libXext.so", "xorg-libxext"),
    ("libXrender.so", "xorg-libxrender"),
    ("libGL.so", "libgl"),
    ("libglib-2.0.so", "libglib"),
    ("libgthread-2.0.so", "libglib"),
    ("libgomp.so", "libgomp"),
    ("libstdc++.so", "libstdcxx"),
    ("libpq.so", "libpq"),
    ("libodbc.so", "unixodbc"),
];

/// The packages with the shared libraries that some tests could not load.
pub fn lacking_libraries(runner_output: &str) -> Vec<String> {
    let mut lacking = Vec::new();
    for line in runner_output.lines().filter(|line| line.contains("cannot open shared object file")) {
        for (library, package) in PACKAGE_BY_IMPORT_ERROR {
            if line.contains(library) && !lacking.iter().any(|known| known == package) {
                lacking.push(package.to_owned());
            }
        }
    }
    lacking
}

/// The packages that a build's error asks for, other than those that it `had`. Whatever links to a library needs a
/// compiler too.
pub fn lacking_packages(explanation: &str, had: &[String]) -> Vec<String> {
    let mut lacking = Vec::new();
    for (error, packages) in PACKAGES_BY_ERROR {
        if Regex::new(error).expect("the patterns are valid").is_match(explanation) {
            lacking.extend(packages.iter().chain(&COMPILERS).map(|name| (*name).to_owned()));
        }
    }
    lacking.sort();
    lacking.dedup();
    lacking.retain(|name| !had.contains(name));
    lacking
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_that_an_import_lacks_needs_no_compiler() {
        let error = "E   ImportError: libX11.so.6: cannot open shared object file: No such file or directory\n";
        assert_eq!(lacking_libraries(&error.repeat(2)), ["xorg-libx11"]);
        assert!(lacking_libraries("AssertionError: libX11.so.6 is not in the list").is_empty());
    }

    #[test]
    fn what_a_build_lacks_is_asked_for_only_once() {
        let error = "error: command 'gcc' failed: No such file or directory";
        let compilers = lacking_packages(error, &[]);
        assert_eq!(compilers, COMPILERS);
        assert!(lacking_packages(error, &compilers).is_empty());
        assert_eq!(lacking_packages("Error: pg_config executable not found.", &compilers), ["libpq"]);
        assert!(lacking_packages("Because a needs b<2 and c needs b>2", &[]).is_empty());
    }
}
