package auraforge;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.RunWith;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Runs the tests that are written for JUnit 3 or 4. */
public final class JUnit4Runner implements TestClass.Runner {
    @Override
    public void run(TestClass tests, Report report) {
        if (!hasTests(tests.type)) {
            return;
        }
        Listener listener = new Listener(tests, report);
        Request request = Request.aClass(tests.type).filterWith(new Filter() {
            @Override
            public boolean shouldRun(Description description) {
                // JUnit reports a class that it cannot use as a test of this name.
                return !listener.wantedIds(description).isEmpty() || "initializationError".equals(description.getMethodName());
            }

            @Override
            public String describe() {
                return "the selected tests";
            }
        });
        JUnitCore core = new JUnitCore();
        core.addListener(listener);
        core.run(request);
    }

    private static boolean hasTests(Class<?> type) {
        for (Method method : type.getMethods()) {
            if (method.isAnnotationPresent(org.junit.Test.class) || method.getName().equals("suite")) {
                return true;
            }
        }
        return junit.framework.Test.class.isAssignableFrom(type) || type.isAnnotationPresent(RunWith.class);
    }

    private static final class Listener extends RunListener {
        private final TestClass tests;
        private final Report report;
        /** The first thing that went wrong in each test that has not ended yet. */
        private final Map<Description, Throwable> errors = new HashMap<>();

        Listener(TestClass tests, Report report) {
            this.tests = tests;
            this.report = report;
        }

        /** The id of a test, or those of all the tests in a class or suite. */
        List<String> wantedIds(Description description) {
            List<String> ids = new ArrayList<>();
            description.getChildren().forEach(child -> ids.addAll(wantedIds(child)));
            if (description.isTest() && description.getMethodName() != null) {
                // The name of a set of parameters may hold an object's address, so a number at its start stands for it.
                String method = description.getMethodName().replaceFirst("(?s)\\[(\\d+)\\D.*\\]$", "[$1]");
                String id = tests.idOf(description.getClassName(), method);
                if (id != null && !method.equals("initializationError") && tests.isWanted.test(id)) {
                    ids.add(id);
                }
            }
            return ids;
        }

        @Override
        public void testStarted(Description description) {
            wantedIds(description).forEach(report::start);
        }

        @Override
        public void testFailure(Failure failure) {
            Description description = failure.getDescription();
            List<String> ids = wantedIds(description);
            if (description.isTest() && !ids.isEmpty()) {
                errors.putIfAbsent(description, failure.getException());
                return;
            }
            // JUnit says so when the filter leaves nothing to run.
            if (description.getTestClass() != Filter.class) {
                String message = Report.describe(failure.getException());
                ids.forEach(id -> report.end(id, "errored", message));
                if (ids.isEmpty()) {
                    report.uncollected(tests.file, message);
                }
            }
        }

        @Override
        public void testAssumptionFailure(Failure failure) {
            testIgnored(failure.getDescription());
        }

        @Override
        public void testIgnored(Description description) {
            wantedIds(description).forEach(id -> report.end(id, "skipped", ""));
        }

        @Override
        public void testFinished(Description description) {
            Throwable error = errors.remove(description);
            for (String id : wantedIds(description)) {
                if (error == null) {
                    report.end(id, "passed", "");
                } else {
                    report.fail(id, error);
                }
            }
        }
    }
}
