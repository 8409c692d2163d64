package auraforge;

import java.util.StringJoiner;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.UniqueId;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the tests that are written for JUnit 5 or later. */
public final class JUnit5Runner implements TestClass.Runner {
    private final Launcher launcher = LauncherFactory.create();

    @Override
    public void run(TestClass tests, Report report) {
        PostDiscoveryFilter isSelected = descriptor -> {
            String id = methodId(tests, descriptor.getSource().orElse(null));
            return FilterResult.includedIf(id == null || tests.isMethodWanted.test(id));
        };
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectClass(tests.type))
                .filters(EngineFilter.includeEngines("junit-jupiter"), isSelected)
                .configurationParameter("junit.jupiter.execution.parallel.enabled", "false");
        launcher.execute(request.build(), new Listener(tests, report));
    }

    /** Null for anything but a method. */
    private static String methodId(TestClass tests, TestSource source) {
        if (!(source instanceof MethodSource)) {
            return null;
        }
        return tests.idOf(((MethodSource) source).getClassName(), ((MethodSource) source).getMethodName());
    }

    private static final class Listener implements TestExecutionListener {
        private final TestClass tests;
        private final Report report;
        private TestPlan plan;

        Listener(TestClass tests, Report report) {
            this.tests = tests;
            this.report = report;
        }

        /** Null for a container, and for a test that is not wanted. */
        private String wantedId(TestIdentifier test) {
            // A test that a factory made may name any source, so the outermost method is the one that counts.
            String method = null;
            for (TestIdentifier holder = test; holder != null; holder = plan.getParent(holder).orElse(null)) {
                String id = methodId(tests, holder.getSource().orElse(null));
                method = id == null ? method : id;
            }
            StringJoiner numbers = new StringJoiner(".", "[", "]").setEmptyValue("");
            for (UniqueId.Segment segment : UniqueId.parse(test.getUniqueId()).getSegments()) {
                if (segment.getValue().startsWith("#")) {
                    numbers.add(segment.getValue().substring(1));
                }
            }
            return method != null && test.isTest() && tests.isWanted.test(method + numbers) ? method + numbers : null;
        }

        @Override
        public void testPlanExecutionStarted(TestPlan plan) {
            this.plan = plan;
        }

        @Override
        public void executionStarted(TestIdentifier test) {
            if (wantedId(test) == null) {
                report.send("event", "progress");
            } else {
                report.start(wantedId(test));
            }
        }

        @Override
        public void executionSkipped(TestIdentifier test, String reason) {
            endAll(test, "skipped", "");
        }

        @Override
        public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            String id = wantedId(test);
            Throwable error = result.getThrowable().orElse(new AssertionError("it failed"));
            if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
                endAll(test, "skipped", "");
            } else if (result.getStatus() == TestExecutionResult.Status.SUCCESSFUL) {
                if (id != null) {
                    report.end(id, "passed", "");
                }
            } else if (id != null) {
                report.fail(id, error);
            } else if (test.isContainer()) {
                endAll(test, "errored", Report.describe(error));
            }
        }

        /** Ends a test, or those in a container that have not ended yet. */
        private void endAll(TestIdentifier test, String outcome, String message) {
            if (wantedId(test) != null) {
                report.end(wantedId(test), outcome, message);
            }
            plan.getChildren(test).forEach(child -> endAll(child, outcome, message));
        }
    }
}
