package auraforge;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Compiles and runs the selected tests, and reports each as events. Usage: RunTests JOB_FILE */
public final class RunTests {
    private static final Pattern PACKAGE = Pattern.compile("(?m)^\\s*package\\s+([\\w.]+)\\s*;");

    private RunTests() {
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] arguments) throws IOException {
        Map<String, Object> job = Settings.readJson(Paths.get(arguments[0]));
        // The fields are those of src/language/selection.rs.
        Map<String, Collection<String>> selection = (Map<String, Collection<String>>) job.get("selection");
        PrintStream pipe = new PrintStream(new FileOutputStream((String) job.get("events"), true));
        Report report = new Report(event -> {
            pipe.print(Json.write(event) + "\n");
            pipe.flush();
        });
        report.send("event", "progress");

        Set<String> skipped = new HashSet<>(selection.get("skip"));
        Set<String> only = selection.get("only") == null ? null : new HashSet<>(selection.get("only"));
        Set<String> methods = new HashSet<>();
        if (only != null) {
            only.stream().filter(id -> !skipped.contains(id)).forEach(id -> methods.add(withoutParameters(id)));
        }
        List<String> files = new ArrayList<>(selection.get("files"));
        files.removeAll(selection.get("skip_files"));
        Predicate<String> isWanted = id -> !skipped.contains(id) && (only == null || only.contains(id));
        // One set of parameters cannot be left out alone, and the one that was skipped may hang again.
        Set<String> begun = new HashSet<>();
        skipped.forEach(id -> begun.add(withoutParameters(id)));
        Predicate<String> isMethodWanted = id -> !begun.contains(id) && (only == null || methods.contains(id));

        Map<String, String> unbuilt = run(new Settings(), files, isWanted, isMethodWanted, report);
        for (String id : only == null ? unbuilt.keySet() : only) {
            if (isWanted.test(id) && unbuilt.containsKey(withoutParameters(id))) {
                report.end(id, "errored", unbuilt.get(withoutParameters(id)));
            }
        }
        int status = report.hasFailures ? 1 : 0;
        report.send("event", "finish", "status", status);
        exit(status);
    }

    /** Ends the JVM without waiting for the threads and hooks that tests have left. */
    static void exit(int status) {
        System.out.flush();
        Runtime.getRuntime().halt(status);
    }

    private static String withoutParameters(String id) {
        int bracket = id.indexOf('[', id.indexOf("::"));
        return bracket < 0 ? id : id.substring(0, bracket);
    }

    /** Runs the tests in these files. It returns why each of the tests that were left out does not compile, by its id. */
    static Map<String, String> run(Settings settings, List<String> files, Predicate<String> isWanted,
            Predicate<String> isMethodWanted, Report report) throws IOException {
        Javac javac = new Javac(settings);
        List<Path> paths = new ArrayList<>();
        files.stream().map(settings.workspace::resolve).filter(Files::isRegularFile).forEach(paths::add);
        TestBuild build;
        try {
            String classPath = MainBuild.compile(settings, javac);
            report.send("event", "progress");
            build = new TestBuild(settings, javac, classPath, paths);
        } catch (Javac.BuildFailed error) {
            files.forEach(file -> report.uncollected(file, error.getMessage()));
            return Collections.emptyMap();
        }
        build.unbuiltFiles.forEach((path, why) -> report.uncollected(settings.workspace.relativize(path).toString(), why));

        List<TestClass.Runner> runners = runners();
        build.sources.forEach((path, text) -> {
            report.send("event", "progress");
            String file = settings.workspace.relativize(path).toString();
            Matcher declaration = PACKAGE.matcher(text);
            String name = (declaration.find() ? declaration.group(1) + "." : "") + path.getFileName().toString().replace(".java", "");
            try {
                Class<?> type = Class.forName(name, false, ClassLoader.getSystemClassLoader());
                runners.forEach(runner -> runner.run(new TestClass(type, file, isWanted, isMethodWanted), report));
            } catch (ClassNotFoundException | LinkageError | RuntimeException error) {
                report.uncollected(file, Report.describe(error));
            }
        });
        return build.unbuiltTests;
    }

    /** Each runner is compiled only if the project has its version of JUnit. */
    private static List<TestClass.Runner> runners() {
        List<TestClass.Runner> runners = new ArrayList<>();
        for (String name : new String[] {"JUnit4Runner", "JUnit5Runner"}) {
            try {
                // Only the harness's own folder counts, since a patch could supply a class of this name.
                URL harness = RunTests.class.getProtectionDomain().getCodeSource().getLocation();
                if (Files.exists(Paths.get(harness.getPath(), "auraforge", name + ".class"))) {
                    runners.add((TestClass.Runner) Class.forName("auraforge." + name).getConstructor().newInstance());
                }
            } catch (ReflectiveOperationException error) {
                throw new IllegalStateException(error);
            }
        }
        if (runners.isEmpty()) {
            System.err.println("the project does not depend on JUnit, and no other kind of test can be run");
        }
        return runners;
    }
}
