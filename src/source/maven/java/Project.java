import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.maven.model.Model;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.Resource;
import org.apache.maven.repository.internal.ArtifactDescriptorReaderDelegate;
import org.codehaus.plexus.util.xml.Xpp3Dom;
import org.eclipse.aether.DefaultRepositorySystemSession;
import org.eclipse.aether.RepositoryException;
import org.eclipse.aether.RepositorySystemSession;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.collection.CollectRequest;
import org.eclipse.aether.graph.Dependency;
import org.eclipse.aether.graph.DependencyNode;
import org.eclipse.aether.resolution.ArtifactDescriptorRequest;
import org.eclipse.aether.resolution.ArtifactDescriptorResult;
import org.eclipse.aether.util.graph.visitor.PreorderNodeListGenerator;
import org.eclipse.aether.util.repository.SimpleArtifactDescriptorPolicy;

/** Works out which modules and jars one module of a project needs. */
final class Project {
    /** Tests for JUnit 3 and 4 all run on the last release of 4, so that one runner serves them. */
    private static final String JUNIT_4 = "junit:junit:4.13.2";
    private static final String HAMCREST = "org.hamcrest:hamcrest-core:1.3";

    private final Repository repository;
    private final Workspace workspace;

    static final class Resolved {
        List<ModuleModel> modules;
        List<Repository.Download> jars;
    }

    /** ModuleModel in client.rs describes the fields. */
    static final class ModuleModel {
        String name;
        String folder;
        String sources;
        List<String> resources;
        String testSources;
        List<String> testResources;
        boolean hasNeededTests;
        int javaVersion;
        transient ArtifactDescriptorResult descriptor;
    }

    Project(File tree, Repository repository) throws IOException {
        this.repository = repository;
        workspace = new Workspace(tree);
        repository.session.setWorkspaceReader(workspace);
    }

    Resolved resolve(Client.Request request) throws RepositoryException {
        Workspace.Module own = workspace.inFolder(request.folder);
        if (own == null) {
            throw new RepositoryException("the pom cannot be read: " + String.join("; ", workspace.faults));
        }
        Map<String, ModuleModel> modules = new LinkedHashMap<>();
        ModuleModel root = modelOf(own);
        root.hasNeededTests = request.hasTests;
        modules.put(root.name, root);

        List<Dependency> direct = new ArrayList<>();
        for (String coordinates : request.coordinates) {
            direct.add(new Dependency(new DefaultArtifact(coordinates), "compile"));
        }
        List<Artifact> artifacts = new ArrayList<>();
        // The tests of another module are compiled with ours, and so need their own dependencies too.
        List<ModuleModel> pending = new ArrayList<>(Collections.singletonList(root));
        while (!pending.isEmpty()) {
            addDependencies(direct, pending.remove(0));
            artifacts = collect(direct, root);
            for (Artifact artifact : artifacts) {
                Workspace.Module module = workspace.find(artifact);
                if (module == null) {
                    continue;
                }
                if (!modules.containsKey(Repository.nameOf(artifact))) {
                    modules.put(Repository.nameOf(artifact), modelOf(module));
                }
                ModuleModel model = modules.get(Repository.nameOf(artifact));
                if (artifact.getClassifier().equals("tests") && !model.hasNeededTests) {
                    model.hasNeededTests = true;
                    pending.add(model);
                }
            }
        }
        // Other modules are compiled from source, so they need what they would not pass on to a user.
        for (ModuleModel model : modules.values()) {
            addDependencies(direct, model);
        }
        artifacts = withTestRunners(collect(direct, root), direct, root);

        // A released copy of the project may hold the fix, so it is never installed.
        artifacts.removeIf(artifact -> modules.containsKey(Repository.nameOf(artifact)) || workspace.find(artifact) != null);
        Resolved resolved = new Resolved();
        resolved.modules = new ArrayList<>(modules.values());
        resolved.jars = repository.download(artifacts);
        return resolved;
    }

    /** Adds a module's own dependencies, unless another version is there already. */
    private static void addDependencies(List<Dependency> direct, ModuleModel model) {
        for (Dependency dependency : model.descriptor.getDependencies()) {
            Artifact artifact = dependency.getArtifact();
            // A dependency of the scope "system" is a path on this machine.
            boolean isNeeded = !dependency.getScope().equals("system") && (model.hasNeededTests || !dependency.getScope().equals("test"));
            boolean isKnown = direct.stream().map(Dependency::getArtifact).anyMatch(other ->
                    Repository.nameOf(other).equals(Repository.nameOf(artifact)) && other.getClassifier().equals(artifact.getClassifier()));
            if (isNeeded && !isKnown) {
                direct.add(dependency);
            }
        }
    }

    /** The jars that Maven would choose, in the order of its class path. */
    private List<Artifact> collect(List<Dependency> direct, ModuleModel root) throws RepositoryException {
        CollectRequest request = new CollectRequest(direct, root.descriptor.getManagedDependencies(), repository.remotes);
        request.setRootArtifact(root.descriptor.getArtifact());
        PreorderNodeListGenerator nodes = new PreorderNodeListGenerator();
        repository.system.collectDependencies(repository.session, request).getRoot().accept(nodes);
        List<Artifact> artifacts = new ArrayList<>();
        for (DependencyNode node : nodes.getNodes()) {
            if (node.getArtifact().getExtension().equals("jar") && !node.getDependency().getScope().equals("system")) {
                artifacts.add(node.getArtifact());
            }
        }
        return artifacts;
    }

    /** Adds what Maven's test plugin would bring along by itself. */
    private List<Artifact> withTestRunners(List<Artifact> artifacts, List<Dependency> direct, ModuleModel root)
            throws RepositoryException {
        String jupiter = versionIn(artifacts, "org.junit.jupiter:junit-jupiter-api");
        String platform = versionIn(artifacts, "org.junit.platform:junit-platform-commons");
        if (jupiter != null && platform != null) {
            for (String runner : Arrays.asList(
                    "org.junit.jupiter:junit-jupiter-engine:" + jupiter, "org.junit.platform:junit-platform-launcher:" + platform)) {
                direct.add(new Dependency(new DefaultArtifact(runner), "test"));
            }
            artifacts = collect(direct, root);
        }
        if (artifacts.removeIf(artifact -> Repository.nameOf(artifact).matches("junit:junit(-dep)?"))) {
            artifacts.add(0, new DefaultArtifact(JUNIT_4));
            artifacts.removeIf(artifact -> artifact.toString().matches("org.hamcrest:hamcrest-core:jar:1.[012].*"));
            if (artifacts.stream().noneMatch(artifact -> Repository.nameOf(artifact).matches("org.hamcrest:hamcrest(-core)?"))) {
                artifacts.add(1, new DefaultArtifact(HAMCREST));
            }
        }
        return artifacts;
    }

    private static String versionIn(List<Artifact> artifacts, String name) {
        return artifacts.stream().filter(artifact -> Repository.nameOf(artifact).equals(name))
                .map(Artifact::getVersion).findFirst().orElse(null);
    }

    private ModuleModel modelOf(Workspace.Module module) throws RepositoryException {
        ModuleModel result = new ModuleModel();
        result.folder = module.folder;
        // Unlike a dependency's pom, the project's own has to be whole.
        DefaultRepositorySystemSession session = new DefaultRepositorySystemSession(repository.session);
        session.setArtifactDescriptorPolicy(new SimpleArtifactDescriptorPolicy(false, false));
        session.setConfigProperty(ArtifactDescriptorReaderDelegate.class.getName(), new ArtifactDescriptorReaderDelegate() {
            @Override
            public void populateResult(RepositorySystemSession session, ArtifactDescriptorResult descriptor, Model model) {
                super.populateResult(session, descriptor, model);
                result.name = model.getGroupId() + ":" + model.getArtifactId();
                result.sources = withinModule(module, model.getBuild().getSourceDirectory());
                result.resources = foldersOf(module, model.getBuild().getResources());
                result.testSources = withinModule(module, model.getBuild().getTestSourceDirectory());
                result.testResources = foldersOf(module, model.getBuild().getTestResources());
                result.javaVersion = javaVersionOf(model);
            }
        });
        ArtifactDescriptorRequest request = new ArtifactDescriptorRequest(module.artifact, repository.remotes, null);
        result.descriptor = repository.system.readArtifactDescriptor(session, request);
        return result;
    }

    private static String withinModule(Workspace.Module module, String folder) {
        Path own = module.pom.toPath().getParent();
        return own.relativize(own.resolve(folder).normalize()).toString();
    }

    /** Resources with a target path are left out. They are usually licences from the module's own folder. */
    private static List<String> foldersOf(Workspace.Module module, List<Resource> resources) {
        List<String> folders = new ArrayList<>();
        for (Resource resource : resources) {
            if (resource.getDirectory() != null && resource.getTargetPath() == null) {
                folders.add(withinModule(module, resource.getDirectory()));
            }
        }
        return folders;
    }

    /** The highest version that the compiler is told of, for source or for tests. */
    private static int javaVersionOf(Model model) {
        Plugin compiler = model.getBuild().getPluginsAsMap().get("org.apache.maven.plugins:maven-compiler-plugin");
        if (compiler == null && model.getBuild().getPluginManagement() != null) {
            compiler = model.getBuild().getPluginManagement().getPluginsAsMap().get("org.apache.maven.plugins:maven-compiler-plugin");
        }
        Xpp3Dom configuration = compiler == null ? null : (Xpp3Dom) compiler.getConfiguration();
        int highest = 0;
        for (String setting : Arrays.asList("release", "source", "testRelease", "testSource")) {
            Xpp3Dom element = configuration == null ? null : configuration.getChild(setting);
            String value = element == null ? model.getProperties().getProperty("maven.compiler." + setting) : element.getValue();
            if (value != null && value.trim().matches("(1\\.)?\\d{1,2}")) {
                highest = Math.max(highest, Integer.parseInt(value.trim().replaceFirst("^1\\.", "")));
            }
        }
        return highest;
    }
}
