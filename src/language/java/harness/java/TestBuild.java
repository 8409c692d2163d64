package auraforge;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.lang.model.element.Modifier;

/**
 * Compiles test files, with the helpers that they use. A test that does not compile, as when it uses a name that only the
 * fix defines, would take all the others with it. So it is left out.
 */
final class TestBuild {
    /** Leaving code out can make more code fail to compile, so the build is tried this often. */
    private static final int MAX_BUILDS = 8;

    /** The files that compiled, in the order in which they were asked for. */
    final Map<Path, String> sources = new LinkedHashMap<>();
    /** Why each of the other files did not. */
    final Map<Path, String> unbuiltFiles = new LinkedHashMap<>();
    /** Why each test that was left out did not compile, by its id. */
    final Map<String, String> unbuiltTests = new LinkedHashMap<>();

    private final Settings settings;
    private final Javac javac;

    TestBuild(Settings settings, Javac javac, String classPath, List<Path> files) throws IOException {
        this.settings = settings;
        this.javac = javac;
        files.forEach(file -> sources.put(file, settings.read(file)));
        for (int attempt = 1; !sources.isEmpty(); attempt++) {
            List<Javac.Fault> faults = javac.compile(sources, classPath, settings.testSources, settings.testClasses);
            if (faults.isEmpty()) {
                break;
            }
            System.err.println(Javac.describe(faults));
            if (attempt == MAX_BUILDS || !leaveOut(faults)) {
                compileOneByOne(classPath);
                break;
            }
        }
        Settings.copyResources(settings.testResources, settings.testClasses);
    }

    /** An error in a helper does not say which of the files need that helper. */
    private void compileOneByOne(String classPath) throws IOException {
        for (Path file : new ArrayList<>(sources.keySet())) {
            Map<Path, String> alone = Collections.singletonMap(file, sources.get(file));
            List<Javac.Fault> faults = javac.compile(alone, classPath, settings.testSources, settings.testClasses);
            if (!faults.isEmpty()) {
                giveUp(file, faults);
            }
        }
    }

    private void giveUp(Path file, List<Javac.Fault> faults) {
        sources.remove(file);
        unbuiltFiles.put(file, new Javac.BuildFailed(faults).getMessage());
    }

    /** Blanks what the errors are in, or else gives their files up. It returns false if none is in a file that was asked for. */
    private boolean leaveOut(List<Javac.Fault> faults) throws IOException {
        boolean hasChanged = false;
        for (Path file : new ArrayList<>(sources.keySet())) {
            List<Javac.Fault> own = new ArrayList<>(faults);
            own.removeIf(fault -> !file.equals(fault.file));
            if (!own.isEmpty() && !blank(file, own)) {
                giveUp(file, own);
            }
            hasChanged |= !own.isEmpty();
        }
        return hasChanged;
    }

    private boolean blank(Path file, List<Javac.Fault> faults) throws IOException {
        JavacTask parser = javac.parser(Collections.singletonMap(file, sources.get(file)));
        CompilationUnitTree unit = parser.parse().iterator().next();
        SourcePositions positions = Trees.instance(parser).getSourcePositions();
        Map<Tree, String> removable = new LinkedHashMap<>();
        unit.getImports().forEach(statement -> removable.put(statement, null));
        unit.getTypeDecls().forEach(type -> addRemovable(removable, type, settings.workspace.relativize(file) + "::"));

        char[] text = sources.get(file).toCharArray();
        for (Javac.Fault fault : faults) {
            Tree holder = removable.keySet().stream().filter(tree -> positions.getStartPosition(unit, tree) <= fault.offset
                    && fault.offset < positions.getEndPosition(unit, tree)).findFirst().orElse(null);
            // After a clash of names, the tests would go on with the patch's class in place of the imported one.
            boolean isMissingName = fault.code.matches("compiler.err.(cant.resolve.*|doesnt.exist|import.static.not.found)");
            if (holder == null || holder.getKind() == Tree.Kind.IMPORT && !isMissingName) {
                return false;
            }
            for (long offset = positions.getStartPosition(unit, holder); offset < positions.getEndPosition(unit, holder); offset++) {
                text[(int) offset] = text[(int) offset] == '\n' ? '\n' : ' ';
            }
            if (removable.get(holder) != null) {
                unbuiltTests.putIfAbsent(removable.get(holder), "it does not build: " + fault.message);
            }
        }
        sources.put(file, new String(text));
        return true;
    }

    /** Adds the tests, each with its id, and the private helpers. Without any other member, a test could pass wrongly. */
    private static void addRemovable(Map<Tree, String> removable, Tree type, String idPrefix) {
        if (!(type instanceof ClassTree)) {
            return;
        }
        for (Tree member : ((ClassTree) type).getMembers()) {
            if (member instanceof ClassTree) {
                addRemovable(removable, member, idPrefix + ((ClassTree) member).getSimpleName() + ".");
            } else if (member instanceof MethodTree && ((MethodTree) member).getReturnType() != null) {
                MethodTree method = (MethodTree) member;
                String annotations = method.getModifiers().getAnnotations().toString();
                if (annotations.matches("(?s).*@[\\w.]*Test\\b.*") || annotations.isEmpty() && method.getName().toString().startsWith("test")) {
                    removable.put(method, idPrefix + method.getName());
                } else if (annotations.isEmpty() && method.getModifiers().getFlags().contains(Modifier.PRIVATE)) {
                    removable.put(method, null);
                }
            }
        }
    }
}
