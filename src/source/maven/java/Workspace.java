import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.maven.model.Model;
import org.apache.maven.model.Parent;
import org.apache.maven.model.io.xpp3.MavenXpp3Reader;
import org.codehaus.plexus.util.xml.pull.XmlPullParserException;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.repository.WorkspaceReader;
import org.eclipse.aether.repository.WorkspaceRepository;

/** The poms in a project's tree. The resolver takes a module from here in place of a release of the same version. */
final class Workspace implements WorkspaceReader {
    private final WorkspaceRepository repository = new WorkspaceRepository();
    private final List<Module> modules = new ArrayList<>();
    /** Why each pom that is no module could not be read. */
    final List<String> faults = new ArrayList<>();

    static final class Module {
        String folder;
        File pom;
        Artifact artifact;
    }

    Workspace(File tree) throws IOException {
        try (Stream<Path> paths = Files.walk(tree.toPath())) {
            for (Path pom : (Iterable<Path>) paths.filter(Files::isRegularFile).sorted()::iterator) {
                Module module = new Module();
                module.folder = tree.toPath().relativize(pom.getParent()).toString();
                module.pom = pom.toFile();
                try (InputStream input = Files.newInputStream(pom)) {
                    module.artifact = artifactOf(new MavenXpp3Reader().read(input, false));
                    modules.add(module);
                } catch (XmlPullParserException | IOException error) {
                    faults.add(tree.toPath().relativize(pom) + ": " + error.getMessage());
                }
            }
        }
    }

    private static Artifact artifactOf(Model model) {
        Parent parent = model.getParent() == null ? new Parent() : model.getParent();
        String group = model.getGroupId() == null ? parent.getGroupId() : model.getGroupId();
        String version = model.getVersion() == null ? parent.getVersion() : model.getVersion();
        return new DefaultArtifact(group, model.getArtifactId(), "pom", version);
    }

    /** Null if the folder has no pom that can be read. */
    Module inFolder(String folder) {
        return modules.stream().filter(module -> module.folder.equals(folder)).findFirst().orElse(null);
    }

    /** Null if the artifact is a release. */
    Module find(Artifact artifact) {
        for (Module module : modules) {
            String version = module.artifact.getVersion();
            // A version such as ${revision} is given only when Maven is started.
            boolean isSameVersion = version.equals(artifact.getBaseVersion()) || version.contains("${");
            if (isSameVersion && Repository.nameOf(module.artifact).equals(Repository.nameOf(artifact))) {
                return module;
            }
        }
        return null;
    }

    @Override
    public WorkspaceRepository getRepository() {
        return repository;
    }

    @Override
    public File findArtifact(Artifact artifact) {
        Module module = find(artifact);
        return module != null && artifact.getExtension().equals("pom") ? module.pom : null;
    }

    @Override
    public List<String> findVersions(Artifact artifact) {
        List<String> versions = new ArrayList<>();
        for (Module module : modules) {
            if (Repository.nameOf(module.artifact).equals(Repository.nameOf(artifact))) {
                versions.add(module.artifact.getVersion());
            }
        }
        return versions;
    }
}
