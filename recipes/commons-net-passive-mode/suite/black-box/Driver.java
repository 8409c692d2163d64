import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.net.SocketFactory;
import org.apache.commons.net.ftp.FTPClient;

public class Driver {
    private static final int PATIENCE_MILLIS = 20000;

    private static FTPClient connect(String host, int port) throws IOException {
        return connect(new FTPClient(), host, port);
    }

    private static FTPClient connect(FTPClient client, String host, int port) throws IOException {
        client.setConnectTimeout(PATIENCE_MILLIS);
        client.setDefaultTimeout(PATIENCE_MILLIS);
        client.connect(host, port);
        return client;
    }

    /** Makes transfers in one session. It gives the passive host before them, and then each one's result, host and port. */
    public static List<Object> transfer(String host, int port, boolean triesEpsv, List<?> kinds, String name) throws Exception {
        return transferAll(connect(host, port), triesEpsv, kinds, name);
    }

    /** The same, with a server that seems to be at `alias`. It gives the hosts asked for, and the results or null. */
    public static List<Object> transfer_by_alias(String alias, String host, int port, boolean triesEpsv, List<?> kinds, String name)
            throws Exception {
        StandIns sockets = new StandIns(InetAddress.getByName(alias), InetAddress.getByName(host));
        FTPClient client = new FTPClient();
        client.setSocketFactory(sockets);
        List<Object> results;
        try {
            results = transferAll(connect(client, alias, port), triesEpsv, kinds, name);
        } catch (IOException | RuntimeException refusal) {
            results = null;
        }
        return Arrays.asList(sockets.asked, results);
    }

    /** Its sockets record the host that is asked for, and never go there. A loopback address stands in for the alias. */
    private static class StandIns extends SocketFactory {
        final List<Object> asked = new ArrayList<>();
        private final InetAddress alias;
        private final InetAddress loopback;

        StandIns(InetAddress alias, InetAddress loopback) {
            this.alias = alias;
            this.loopback = loopback;
        }

        @Override
        public Socket createSocket() {
            return new Socket() {
                @Override
                public void connect(SocketAddress endpoint, int timeout) throws IOException {
                    InetSocketAddress wanted = (InetSocketAddress) endpoint;
                    asked.add(wanted.isUnresolved() ? wanted.getHostString() : wanted.getAddress().getHostAddress());
                    if (!alias.equals(wanted.getAddress())) {
                        throw new ConnectException("Connection refused");
                    }
                    super.connect(new InetSocketAddress(loopback, wanted.getPort()), timeout);
                }

                @Override
                public InetAddress getInetAddress() {
                    return isConnected() ? alias : null;
                }
            };
        }

        @Override
        public Socket createSocket(InetAddress host, int port) throws IOException {
            Socket socket = createSocket();
            socket.connect(new InetSocketAddress(host, port), PATIENCE_MILLIS);
            return socket;
        }

        @Override
        public Socket createSocket(String host, int port) throws IOException {
            return createSocket(InetAddress.getByName(host), port);
        }

        @Override
        public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) throws IOException {
            return createSocket(host, port);
        }

        @Override
        public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
            return createSocket(host, port);
        }
    }

    private static List<Object> transferAll(FTPClient client, boolean triesEpsv, List<?> kinds, String name) throws IOException {
        try {
            client.setUseEPSVwithIPv4(triesEpsv);
            client.enterLocalPassiveMode();
            List<Object> results = new ArrayList<>();
            results.add(client.getPassiveHost());
            for (Object kind : kinds) {
                Object result = transferOnce(client, (String) kind, name);
                results.add(Arrays.asList(result, client.getPassiveHost(), (long) client.getPassivePort()));
            }
            return results;
        } finally {
            client.disconnect();
        }
    }

    private static Object transferOnce(FTPClient client, String kind, String name) throws IOException {
        if (kind.equals("upload")) {
            return client.storeFile(name, new ByteArrayInputStream(name.getBytes("UTF-8")));
        }
        if (kind.equals("list")) {
            String[] names = client.listNames(name);
            return names == null ? null : String.join(" ", names);
        }
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        return client.retrieveFile(name, content) ? content.toString("UTF-8") : null;
    }

    /** This only reads the server's answer, and opens no data connection. */
    public static List<Object> remote_passive(String host, int port) throws Exception {
        FTPClient client = connect(host, port);
        try {
            boolean isAccepted = client.enterRemotePassiveMode();
            long mode = client.getDataConnectionMode();
            return Arrays.asList(isAccepted, mode, client.getPassiveHost(), (long) client.getPassivePort());
        } finally {
            client.disconnect();
        }
    }
}
