package auraforge;

import java.util.function.Predicate;

/** The class of one test file, and the ids of its tests. */
final class TestClass {
    /** Runs a class's tests with one version of JUnit. It does nothing if they are written for another. */
    interface Runner {
        void run(TestClass tests, Report report);
    }

    final Class<?> type;
    /** The file's path from the tree's root. */
    final String file;
    /** Whether the test with an id is to run. */
    final Predicate<String> isWanted;
    /** Whether any test of the method with an id is to run. JUnit 5 finds a method's parameters only as it runs. */
    final Predicate<String> isMethodWanted;

    TestClass(Class<?> type, String file, Predicate<String> isWanted, Predicate<String> isMethodWanted) {
        this.type = type;
        this.file = file;
        this.isWanted = isWanted;
        this.isMethodWanted = isMethodWanted;
    }

    /** Null if the class is none of this file's, as when a suite lists other classes. */
    String idOf(String className, String method) {
        if (className.equals(type.getName())) {
            return file + "::" + method;
        }
        if (className.startsWith(type.getName() + "$")) {
            return file + "::" + className.substring(type.getName().length() + 1).replace('$', '.') + "." + method;
        }
        return null;
    }
}
