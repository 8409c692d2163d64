package auraforge;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Where the project's files are, as install.rs wrote it down, and where its classes go. */
final class Settings {
    final Path workspace;
    final List<Path> sources;
    final List<Path> resources;
    /** The first is that of the module whose tests are run. */
    final List<Path> testSources;
    final List<Path> testResources;
    final Charset encoding;
    /** The dependencies, as a class path that ends with a colon. */
    final String jars;
    /** The folder that BaseClasses fills. */
    final Path base = Paths.get(System.getProperty("harness.base"));
    final Path classes;
    final Path testClasses;

    Settings() throws IOException {
        Map<String, Object> settings = readJson(Paths.get(System.getProperty("harness.settings")));
        Map<?, ?> project = (Map<?, ?>) settings.get("project");
        workspace = Paths.get((String) settings.get("workspace"));
        sources = folders(project.get("sources"));
        resources = folders(project.get("resources"));
        testSources = folders(project.get("test_sources"));
        testResources = folders(project.get("test_resources"));
        encoding = Charset.forName((String) project.get("encoding"));
        jars = (String) settings.get("jars");
        classes = Paths.get((String) settings.get("build"), "classes");
        testClasses = Paths.get((String) settings.get("build"), "test-classes");
    }

    private List<Path> folders(Object lines) {
        List<Path> folders = new ArrayList<>();
        for (String line : ((String) lines).split("\n")) {
            if (!line.isEmpty()) {
                folders.add(workspace.resolve(line));
            }
        }
        return folders;
    }

    static Map<String, Object> readJson(Path file) throws IOException {
        return Json.readObject(new String(Files.readAllBytes(file), StandardCharsets.UTF_8));
    }

    String read(Path sourceFile) {
        try {
            return new String(Files.readAllBytes(sourceFile), encoding);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static List<Path> filesIn(Path folder) throws IOException {
        List<Path> files = new ArrayList<>();
        if (Files.isDirectory(folder)) {
            try (Stream<Path> paths = Files.walk(folder)) {
                paths.filter(Files::isRegularFile).sorted().forEach(files::add);
            }
        }
        return files;
    }

    /** A module's descriptor is left out, since everything is compiled for the class path. */
    static List<Path> javaFilesIn(List<Path> folders) throws IOException {
        List<Path> files = new ArrayList<>();
        for (Path folder : folders) {
            files.addAll(filesIn(folder));
        }
        files.removeIf(file -> !file.toString().endsWith(".java") || file.endsWith("module-info.java"));
        return files;
    }

    /** Puts resources beside the classes, as Maven does. Of two with the same name, the first stays. */
    static void copyResources(List<Path> folders, Path destination) throws IOException {
        for (Path folder : folders) {
            for (Path file : filesIn(folder)) {
                Path copy = destination.resolve(folder.relativize(file));
                if (!file.toString().endsWith(".java") && !Files.exists(copy)) {
                    Files.createDirectories(copy.getParent());
                    Files.copy(file, copy);
                }
            }
        }
    }
}
