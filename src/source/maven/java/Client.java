import com.google.gson.Gson;
import java.io.File;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.eclipse.aether.RepositoryException;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.resolution.VersionRangeRequest;
import org.eclipse.aether.resolution.VersionRangeResult;
import org.eclipse.aether.version.Version;

/** Answers one request with {"value": ...} or {"error": MESSAGE}. Usage: Client REQUEST_FILE */
public final class Client {
    /** A request, as JSON has it. */
    static final class Request {
        /** "versions" reads name, "fetch" reads coordinates, and "resolve" reads all from coordinates on. */
        String command;
        String localRepository;
        /** A file of PEM certificates to trust. */
        String certificates;
        String home;
        String name;
        List<String> coordinates;
        String tree;
        String folder;
        boolean hasTests;
    }

    public static void main(String[] arguments) throws Exception {
        // Maven's libraries log to the standard output.
        PrintStream replies = new PrintStream(System.out, true, "UTF-8");
        System.setOut(System.err);
        Gson json = new Gson();
        String text = new String(Files.readAllBytes(Paths.get(arguments[0])), StandardCharsets.UTF_8);
        Request request = json.fromJson(text, Request.class);
        Object reply;
        try {
            reply = Collections.singletonMap("value", answer(request, new Repository(request)));
        } catch (RepositoryException error) {
            reply = Collections.singletonMap("error", Repository.describe(error));
        }
        replies.println(json.toJson(reply));
        System.exit(0);
    }

    private static Object answer(Request request, Repository repository) throws Exception {
        switch (request.command) {
            case "versions":
                return versions(request.name, repository);
            case "fetch":
                List<Artifact> artifacts = new ArrayList<>();
                for (String coordinates : request.coordinates) {
                    artifacts.add(new DefaultArtifact(coordinates));
                }
                return repository.download(artifacts);
            default:
                return new Project(new File(request.tree), repository).resolve(request);
        }
    }

    private static List<String> versions(String name, Repository repository) throws RepositoryException {
        VersionRangeRequest request = new VersionRangeRequest(new DefaultArtifact(name + ":(,)"), repository.remotes, null);
        VersionRangeResult result = repository.system.resolveVersionRange(repository.session, request);
        List<String> versions = new ArrayList<>();
        for (Version version : result.getVersions()) {
            versions.add(version.toString());
        }
        if (versions.isEmpty() && !result.getExceptions().isEmpty()) {
            List<Exception> errors = result.getExceptions();
            throw new RepositoryException("no version is listed", errors.get(errors.size() - 1));
        }
        return versions;
    }
}
