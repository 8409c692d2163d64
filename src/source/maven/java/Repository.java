import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.apache.maven.repository.internal.MavenRepositorySystemUtils;
import org.apache.maven.settings.Mirror;
import org.apache.maven.settings.Server;
import org.apache.maven.settings.Settings;
import org.apache.maven.settings.building.DefaultSettingsBuilderFactory;
import org.apache.maven.settings.building.DefaultSettingsBuildingRequest;
import org.eclipse.aether.DefaultRepositoryCache;
import org.eclipse.aether.DefaultRepositorySystemSession;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.connector.basic.BasicRepositoryConnectorFactory;
import org.eclipse.aether.impl.DefaultServiceLocator;
import org.eclipse.aether.repository.Authentication;
import org.eclipse.aether.repository.LocalRepository;
import org.eclipse.aether.repository.Proxy;
import org.eclipse.aether.repository.RemoteRepository;
import org.eclipse.aether.repository.RepositoryPolicy;
import org.eclipse.aether.resolution.ArtifactRequest;
import org.eclipse.aether.resolution.ArtifactResolutionException;
import org.eclipse.aether.resolution.ArtifactResult;
import org.eclipse.aether.spi.connector.RepositoryConnectorFactory;
import org.eclipse.aether.spi.connector.transport.TransporterFactory;
import org.eclipse.aether.transport.file.FileTransporterFactory;
import org.eclipse.aether.transport.http.HttpTransporterFactory;
import org.eclipse.aether.util.repository.AuthenticationBuilder;
import org.eclipse.aether.util.repository.DefaultAuthenticationSelector;
import org.eclipse.aether.util.repository.DefaultMirrorSelector;
import org.eclipse.aether.util.repository.DefaultProxySelector;

/** The central repository, as the user's settings.xml has it reached. No repository that a pom names is ever asked. */
final class Repository {
    final RepositorySystem system;
    final DefaultRepositorySystemSession session = MavenRepositorySystemUtils.newSession();
    final List<RemoteRepository> remotes;

    /** The reply for one file. It has either the path of the download or an error. */
    static final class Download {
        String name;
        String version;
        String file;
        String error;
    }

    Repository(Client.Request request) throws Exception {
        if (request.certificates != null) {
            trust(request.certificates);
        }
        DefaultServiceLocator services = MavenRepositorySystemUtils.newServiceLocator();
        services.addService(RepositoryConnectorFactory.class, BasicRepositoryConnectorFactory.class);
        services.addService(TransporterFactory.class, HttpTransporterFactory.class);
        services.addService(TransporterFactory.class, FileTransporterFactory.class);
        system = services.getService(RepositorySystem.class);

        // The simple kind does not mind which mirror a file came from, and its hash is checked anyway.
        LocalRepository local = new LocalRepository(new File(request.localRepository), "simple");
        session.setLocalRepositoryManager(system.newLocalRepositoryManager(session, local));
        session.setCache(new DefaultRepositoryCache());
        session.setIgnoreArtifactDescriptorRepositories(true);
        // Profiles go by these. The environment is left out, or a pom could put it into the name of a file to ask for.
        for (String name : new String[] {"java.version", "java.home", "java.specification.version", "os.name", "os.arch"}) {
            session.setSystemProperty(name, System.getProperty(name));
        }
        applySettings(new File(request.home, ".m2/settings.xml"));

        String address = org.apache.maven.repository.RepositorySystem.DEFAULT_REMOTE_REPO_URL;
        RepositoryPolicy disabled = new RepositoryPolicy(false, null, null);
        RemoteRepository central = new RemoteRepository.Builder("central", "default", address).setSnapshotPolicy(disabled).build();
        remotes = system.newResolutionRepositories(session, Collections.singletonList(central));
    }

    /** Java has certificates of its own, which lack any that the system's administrator has added. */
    private static void trust(String bundle) throws Exception {
        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null);
        try (InputStream input = new FileInputStream(bundle)) {
            for (Certificate certificate : CertificateFactory.getInstance("X.509").generateCertificates(input)) {
                store.setCertificateEntry(Integer.toString(store.size()), certificate);
            }
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, factory.getTrustManagers(), null);
        SSLContext.setDefault(context);
    }

    private void applySettings(File file) throws Exception {
        DefaultSettingsBuildingRequest request = new DefaultSettingsBuildingRequest().setUserSettingsFile(file);
        Settings settings = new DefaultSettingsBuilderFactory().newInstance().build(request).getEffectiveSettings();

        DefaultMirrorSelector mirrors = new DefaultMirrorSelector();
        for (Mirror mirror : settings.getMirrors()) {
            mirrors.add(mirror.getId(), mirror.getUrl(), mirror.getLayout(), false, mirror.isBlocked(),
                    mirror.getMirrorOf(), mirror.getMirrorOfLayouts());
        }
        DefaultProxySelector proxies = new DefaultProxySelector();
        org.apache.maven.settings.Proxy proxy = settings.getActiveProxy();
        if (proxy != null) {
            Authentication login = login(proxy.getUsername(), proxy.getPassword());
            proxies.add(new Proxy(proxy.getProtocol(), proxy.getHost(), proxy.getPort(), login), proxy.getNonProxyHosts());
        }
        DefaultAuthenticationSelector logins = new DefaultAuthenticationSelector();
        for (Server server : settings.getServers()) {
            logins.add(server.getId(), login(server.getUsername(), server.getPassword()));
        }
        session.setMirrorSelector(mirrors).setProxySelector(proxies).setAuthenticationSelector(logins);
    }

    private static Authentication login(String user, String password) {
        return new AuthenticationBuilder().addUsername(user).addPassword(password).build();
    }

    List<Download> download(List<Artifact> artifacts) {
        List<ArtifactRequest> requests = new ArrayList<>();
        for (Artifact artifact : artifacts) {
            requests.add(new ArtifactRequest(artifact, remotes, null));
        }
        List<ArtifactResult> results;
        try {
            results = system.resolveArtifacts(session, requests);
        } catch (ArtifactResolutionException error) {
            results = error.getResults();
        }
        List<Download> downloads = new ArrayList<>();
        for (ArtifactResult result : results) {
            Artifact artifact = result.getRequest().getArtifact();
            Download download = new Download();
            download.name = nameOf(artifact);
            if (!artifact.getClassifier().isEmpty()) {
                download.name += ":" + artifact.getExtension() + ":" + artifact.getClassifier();
            }
            download.version = artifact.getVersion();
            if (result.isResolved()) {
                download.file = result.getArtifact().getFile().getPath();
            } else if (result.getExceptions().isEmpty()) {
                download.error = "the repository has no " + artifact;
            } else {
                download.error = describe(result.getExceptions().get(0));
            }
            downloads.add(download);
        }
        return downloads;
    }

    static String nameOf(Artifact artifact) {
        return artifact.getGroupId() + ":" + artifact.getArtifactId();
    }

    /** An error's message, with whatever those of its causes add. */
    static String describe(Throwable error) {
        String text = String.valueOf(error.getMessage());
        for (Throwable cause = error.getCause(); cause != null; cause = cause.getCause()) {
            if (cause.getMessage() != null && !text.contains(cause.getMessage())) {
                text += ": " + cause.getMessage();
            }
        }
        return text;
    }
}
