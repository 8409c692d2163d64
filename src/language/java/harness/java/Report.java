package auraforge;

import java.net.UnknownHostException;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Turns what JUnit says into the events of src/language/report.rs. */
final class Report {
    private static final int MAX_MESSAGE_LENGTH = 900;
    private static final int MAX_STACK_LINES = 12;

    private final Consumer<Map<String, Object>> events;
    private final Set<String> endedIds = new HashSet<>();
    private String runningId;
    private long startedAt;
    boolean hasFailures;

    Report(Consumer<Map<String, Object>> events) {
        this.events = events;
    }

    void send(Object... keysAndValues) {
        events.accept(Json.object(keysAndValues));
    }

    /** Of two tests with one id, only the first is reported. */
    synchronized void start(String id) {
        if (id.equals(runningId) || endedIds.contains(id)) {
            return;
        }
        if (runningId != null) {
            send("event", "pause");
        }
        runningId = id;
        startedAt = System.nanoTime();
        send("event", "start", "id", id, "file", id.substring(0, id.indexOf("::")));
        send("event", "call");
    }

    synchronized void end(String id, String outcome, String message) {
        start(id);
        if (!endedIds.add(id)) {
            return;
        }
        runningId = null;
        hasFailures |= outcome.equals("failed") || outcome.equals("errored");
        double seconds = (System.nanoTime() - startedAt) / 1e9;
        send("event", "result", "id", id, "outcome", outcome, "seconds", seconds, "message", shortened(message));
    }

    /** A class that does not load and a host that cannot be found say nothing about the code under test. */
    void fail(String id, Throwable error) {
        boolean couldNotRun = error instanceof LinkageError;
        Throwable cause = error;
        for (int depth = 0; cause != null && depth < MAX_STACK_LINES; depth++, cause = cause.getCause()) {
            couldNotRun |= cause instanceof UnknownHostException;
        }
        end(id, couldNotRun ? "errored" : "failed", describe(error));
    }

    void uncollected(String file, String message) {
        System.err.println(file + ": " + message);
        send("event", "uncollected", "file", file, "message", shortened(message));
    }

    /** Prints an error with the top of its stack, and returns it on one line. */
    static String describe(Throwable error) {
        String text = error.getCause() == null ? error.toString() : error + ", caused by " + error.getCause();
        System.err.println(shortened(text));
        StackTraceElement[] stack = error.getStackTrace();
        for (int index = 0; index < Math.min(stack.length, MAX_STACK_LINES); index++) {
            System.err.println("    at " + stack[index]);
        }
        return text;
    }

    /** Half of a surrogate pair is no valid text in an event. */
    private static String shortened(String message) {
        String start = message.substring(0, Math.min(message.length(), MAX_MESSAGE_LENGTH));
        return start.replaceAll("\\s+", " ").replaceAll("\\p{Cs}", "?");
    }
}
