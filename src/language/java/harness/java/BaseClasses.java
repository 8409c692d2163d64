package auraforge;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The classes of the project before any patch, with the source that they were made from. Usage: BaseClasses FOLDER
 *
 * That source is the workspace's, unless FOLDER/source is there already.
 */
public final class BaseClasses {
    /** Leaving a file out can make others fail to compile, so the build is tried this often. */
    private static final int MAX_BUILDS = 12;
    private static final String INDEX = "index.json";

    final Path classes;
    private final Path folder;
    private final Settings settings;
    /** The source files, each with whether it compiled. */
    private final Map<String, Object> index;

    public static void main(String[] arguments) throws IOException {
        Settings settings = new Settings();
        build(settings, new Javac(settings), Paths.get(arguments[0]));
    }

    /** Builds them first, if that has not been done. */
    BaseClasses(Settings settings, Javac javac) throws IOException {
        this.settings = settings;
        folder = settings.base;
        classes = folder.resolve("classes");
        if (!Files.exists(folder.resolve(INDEX))) {
            build(settings, javac, folder);
        }
        index = Settings.readJson(folder.resolve(INDEX));
    }

    /** Files that do not compile are left out. A pom often excludes some, or has a plugin generate what they need. */
    private static void build(Settings settings, Javac javac, Path folder) throws IOException {
        Path classes = Files.createDirectories(folder.resolve("classes"));
        Map<Path, String> sources = new TreeMap<>();
        Map<String, Object> index = new TreeMap<>();
        Path copies = folder.resolve("source");
        if (!Files.isDirectory(copies)) {
            for (Path file : Settings.javaFilesIn(settings.sources)) {
                Path copy = copyOf(settings, folder, file);
                Files.createDirectories(copy.getParent());
                Files.write(copy, Files.readAllBytes(file));
            }
        }
        for (Path root : settings.sources) {
            for (Path copy : Settings.javaFilesIn(Collections.singletonList(copyOf(settings, folder, root)))) {
                Path file = settings.workspace.resolve(copies.relativize(copy));
                sources.put(file, settings.read(copy));
                index.put(file.toString(), false);
            }
        }
        for (int attempt = 1; attempt <= MAX_BUILDS; attempt++) {
            List<Javac.Fault> faults = javac.compile(sources, settings.jars + classes, Collections.emptyList(), classes);
            if (faults.isEmpty()) {
                sources.keySet().forEach(file -> index.put(file.toString(), true));
                break;
            }
            System.err.println("left out: " + Javac.describe(faults));
            faults.stream().filter(fault -> fault.file != null).forEach(fault -> sources.remove(fault.file));
            for (Path unfinished : Settings.filesIn(classes)) {
                Files.delete(unfinished);
            }
        }
        Files.write(folder.resolve(INDEX), Json.write(index).getBytes(StandardCharsets.UTF_8));
    }

    private static Path copyOf(Settings settings, Path folder, Path file) {
        return folder.resolve("source").resolve(settings.workspace.relativize(file));
    }

    /** Null for a file that is new. */
    String textOf(Path file) {
        return index.containsKey(file.toString()) ? settings.read(copyOf(settings, folder, file)) : null;
    }

    boolean hasCompiled(Path file) {
        return Boolean.TRUE.equals(index.get(file.toString()));
    }

    List<Path> files() {
        List<Path> files = new ArrayList<>();
        index.keySet().forEach(name -> files.add(Paths.get(name)));
        return files;
    }
}
