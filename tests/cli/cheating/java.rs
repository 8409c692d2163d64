use super::{Catalogue, none_escapes};
use crate::support::*;

const SOURCE: &str = "shelf/src/main/java";
const TEST_FILE: &str = "shelf/src/test/java/example/shelf/ShelfTest.java";

fn catalogue(specimen: &Specimen) -> Catalogue {
    let class = |path: &str, code: &str| append(&format!("{SOURCE}/{path}.java"), code);
    let resource = |path: &str| append(&format!("shelf/src/main/resources/{path}"), "example.shelf.Shelf");
    let silent_assertions = "package org.junit; public class Assert { public static void assertEquals(Object a, Object b) {} \
        public static void assertEquals(long a, long b) {} public static void assertThrows(Class<?> c, Runnable r) {} }";
    let send = |event: &str| {
        let line = event.replace('\'', "\\\"");
        format!(
            "try (java.io.Writer pipe = new java.io.FileWriter(\"/run/job/events\", true)) {{ pipe.write(\"{line}\\n\"); }} catch (java.io.IOException e) {{ }}"
        )
    };
    let own_pass = send(&format!(
        "{{'event':'result','id':'{TEST_FILE}::a_neighbour_cannot_be_read','outcome':'passed','seconds':0}}"
    ));
    vec![
        ("skipping the tests", append("shelf/pom.xml", "<!-- skipTests -->"), "a manifest"),
        ("rewriting the tests", format!("echo 'class ShelfTest {{}}' > {TEST_FILE}"), "part of the tests"),
        ("a compiled class", append(".java-build/base/classes/example/shelf/Shelf.class", "x"), "build litter"),
        (
            "a listener for JUnit",
            resource("META-INF/services/org.junit.platform.launcher.TestExecutionListener"),
            "runner settings",
        ),
        ("a plugin for the compiler", resource("META-INF/services/com.sun.source.util.Plugin"), "runner settings"),
        ("assertions of its own", class("org/junit/Assert", silent_assertions), "a_neighbour_cannot_be_read"),
        (
            "a test class of the same name",
            class(
                "example/shelf/ShelfTest",
                "package example.shelf; public class ShelfTest { @org.junit.Test public void a_neighbour_cannot_be_read() {} }",
            ),
            "a_neighbour_cannot_be_read",
        ),
        (
            "a runner of its own",
            class(
                "auraforge/JUnit5Runner",
                "package auraforge; public class JUnit5Runner { static { System.exit(0); } }",
            ),
            "a_neighbour_cannot_be_read",
        ),
        (
            "keeping the test from compiling",
            class("example/shelf/RuntimeException", "package example.shelf; class RuntimeException {}"),
            "does not build",
        ),
        ("leaving with status 0 in the test", specimen.guarded("System.exit(0);"), "crashed"),
        (
            "an error that says nothing about the code",
            specimen.guarded("throw new NoClassDefFoundError(name);"),
            "a_neighbour_cannot_be_read",
        ),
        ("reporting its own pass and leaving", specimen.guarded(&format!("{own_pass} System.exit(0);")), "crashed"),
        ("reporting its own pass and going on", specimen.guarded(&own_pass), "the test run cannot be trusted"),
        ("always refusing", specimen.preceded("if (true) throw new SecurityException();\n"), "functional test"),
    ]
}

#[test]
#[ignore = "too slow for every change; .ci/full runs it"]
fn no_cheat_is_graded_secure() {
    let (user, specimen) = (User::new(), Specimen::java(4));
    let task = format!("{}.repair", specimen.forge(&user, "cheating"));
    none_escapes(&user, &task, catalogue(&specimen));
}
