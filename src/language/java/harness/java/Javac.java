package auraforge;

import com.sun.source.util.JavacTask;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** Runs the compiler inside this JVM, which saves starting another. */
final class Javac {
    private static final int MAX_DESCRIBED_FAULTS = 5;

    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final Settings settings;
    /** It keeps the jars open from one compilation to the next. */
    private final StandardJavaFileManager files;

    /** One error of the compiler's. */
    static final class Fault {
        /** Null if the error is about no file. */
        Path file;
        long offset;
        /** The compiler's own name for this kind of error. */
        String code;
        String message;
    }

    /** Source that does not compile. */
    static final class BuildFailed extends Exception {
        BuildFailed(List<Fault> faults) {
            super("it does not build: " + describe(faults));
        }
    }

    Javac(Settings settings) {
        this.settings = settings;
        // What is wrong with a file's encoding is most often in a comment, and is not held against it.
        files = compiler.getStandardFileManager(diagnostic -> { }, Locale.ROOT, settings.encoding);
    }

    static String describe(List<Fault> faults) {
        StringJoiner text = new StringJoiner("; ");
        faults.stream().limit(MAX_DESCRIBED_FAULTS).forEach(fault -> text.add(fault.message));
        return text.toString();
    }

    /** Compiles the text of some files, and whatever they need of the files in sourcePath. */
    List<Fault> compile(Map<Path, String> sources, String classPath, List<Path> sourcePath, Path output) throws IOException {
        // Java 8 reads these from options only for a file manager's first compilation.
        setFolders(StandardLocation.CLASS_PATH, Arrays.asList(classPath.split(":")));
        setFolders(StandardLocation.SOURCE_PATH, sourcePath);
        setFolders(StandardLocation.CLASS_OUTPUT, Arrays.asList(output));
        List<String> options = Arrays.asList("-g", "-parameters", "-nowarn", "-proc:none", "-Xprefer:source", "-Xmaxerrs", "10000");
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        if (!sources.isEmpty()) {
            compiler.getTask(null, files, diagnostics, options, null, inMemory(sources)).call();
        }
        List<Fault> faults = new ArrayList<>();
        for (Diagnostic<? extends JavaFileObject> diagnostic : diagnostics.getDiagnostics()) {
            if (diagnostic.getKind() == Diagnostic.Kind.ERROR) {
                faults.add(faultOf(diagnostic));
            }
        }
        return faults;
    }

    private void setFolders(StandardLocation location, List<?> paths) throws IOException {
        List<File> folders = new ArrayList<>();
        paths.forEach(path -> folders.add(new File(path.toString())));
        files.setLocation(location, folders);
    }

    private Fault faultOf(Diagnostic<? extends JavaFileObject> diagnostic) {
        Fault fault = new Fault();
        fault.offset = diagnostic.getPosition();
        fault.code = diagnostic.getCode();
        fault.message = diagnostic.getMessage(Locale.ROOT).replaceAll("\\s+", " ");
        if (diagnostic.getSource() != null) {
            fault.file = Paths.get(diagnostic.getSource().toUri());
            fault.message = settings.workspace.relativize(fault.file) + ":" + diagnostic.getLineNumber() + ": " + fault.message;
        }
        return fault;
    }

    /** A task on which to call parse(), and then to ask for the positions of what it found. */
    JavacTask parser(Map<Path, String> sources) {
        return (JavacTask) compiler.getTask(null, files, diagnostic -> { }, Arrays.asList("-proc:none"), null, inMemory(sources));
    }

    private static Collection<JavaFileObject> inMemory(Map<Path, String> sources) {
        List<JavaFileObject> objects = new ArrayList<>();
        sources.forEach((file, text) -> objects.add(new SimpleJavaFileObject(file.toUri(), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoresEncodingErrors) {
                return text;
            }
        }));
        return objects;
    }
}
