package auraforge;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Compiles the source files that differ from the base's, and any others that their changes can affect. */
final class MainBuild {
    private MainBuild() {
    }

    /** Returns the class path on which the result is found, with the dependencies first. */
    static String compile(Settings settings, Javac javac) throws IOException, Javac.BuildFailed {
        BaseClasses base = new BaseClasses(settings, javac);
        Map<Path, String> changed = new TreeMap<>();
        Map<Path, String> unchanged = new TreeMap<>();
        Set<String> affectedNames = new HashSet<>();
        List<Path> files = Settings.javaFilesIn(settings.sources);
        for (Path file : files) {
            String text = settings.read(file);
            String before = base.textOf(file);
            if (!text.equals(before)) {
                changed.put(file, text);
                affectedNames.addAll(affectedNames(javac, file, before, text));
            } else if (base.hasCompiled(file)) {
                unchanged.put(file, text);
            }
        }
        boolean affectsAll = affectedNames.contains(Outline.AFFECTS_ALL) || !new HashSet<>(files).containsAll(base.files());
        affectedNames.remove(Outline.AFFECTS_NONE);
        unchanged.forEach((file, text) -> {
            if (affectsAll || affectedNames.stream().anyMatch(text::contains)) {
                changed.put(file, text);
            }
        });

        String classPath = settings.jars + settings.classes + (affectsAll ? "" : ":" + base.classes);
        // With a file that the base lacks, the compiler is left to find what else it needs, and to say what is wrong.
        boolean isBaseEnough = changed.keySet().stream().allMatch(file -> base.hasCompiled(file) || base.textOf(file) == null);
        List<Path> sourcePath = isBaseEnough ? Collections.emptyList() : settings.sources;
        List<Javac.Fault> faults = javac.compile(changed, classPath, sourcePath, settings.classes);
        if (!faults.isEmpty()) {
            throw new Javac.BuildFailed(faults);
        }
        Settings.copyResources(settings.resources, settings.classes);
        return classPath;
    }

    /** The names that another file has to mention in order to be affected by a file's change. */
    private static Set<String> affectedNames(Javac javac, Path file, String before, String after) throws IOException {
        Set<String> names = new HashSet<>();
        if (before == null) {
            // A new class can hide one of the same name that other files import with a star.
            names.add(file.getFileName().toString().replace(".java", ""));
            return names;
        }
        Map<String, String> old = new Outline(javac, file, before).declarations;
        Map<String, String> added = new Outline(javac, file, after).declarations;
        if (!added.keySet().containsAll(old.keySet())) {
            names.add(Outline.AFFECTS_ALL);
        }
        added.keySet().removeAll(old.keySet());
        names.addAll(added.values());
        return names;
    }
}
