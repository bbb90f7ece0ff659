import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import javax.net.ssl.*;

/**
 * Has a Java server and a Java client prove themselves to each other on loopback.
 * Each argument is a folder with keystore.p12, truststore.p12 and password.
 * It prints one line for each: "ok", or why the handshake failed.
 */
public class Handshake {
    public static void main(String[] folders) {
        for (String folder : folders) {
            try {
                handshake(contextOf(Path.of(folder)));
                System.out.println("ok");
            } catch (Exception e) {
                System.out.println(e.toString().replace('\n', ' '));
            }
        }
    }

    static SSLContext contextOf(Path folder) throws Exception {
        char[] password = Files.readString(folder.resolve("password")).toCharArray();
        KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keys.init(KeyStore.getInstance(folder.resolve("keystore.p12").toFile(), password), password);
        TrustManagerFactory roots = TrustManagerFactory.getInstance("PKIX");
        roots.init(KeyStore.getInstance(folder.resolve("truststore.p12").toFile(), password));
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), roots.getTrustManagers(), null);
        return context;
    }

    static void handshake(SSLContext context) throws Exception {
        InetAddress loopback = InetAddress.getByAddress("web.example.test", new byte[] {127, 0, 0, 1});
        try (SSLServerSocket listener = (SSLServerSocket) context.getServerSocketFactory().createServerSocket(0, 1, loopback)) {
            listener.setNeedClientAuth(true);
            Thread server = new Thread(() -> {
                try (java.net.Socket peer = listener.accept()) {
                    peer.getOutputStream().write(1);
                    peer.getInputStream().read();
                } catch (Exception e) {
                    // The client sees the failure too, and reports it.
                }
            });
            server.start();
            try (SSLSocket client = (SSLSocket) context.getSocketFactory().createSocket(loopback, listener.getLocalPort())) {
                SSLParameters parameters = client.getSSLParameters();
                parameters.setEndpointIdentificationAlgorithm("HTTPS");
                client.setSSLParameters(parameters);
                if (client.getInputStream().read() != 1) {
                    throw new SSLException("the server closed the connection");
                }
            }
            server.join();
        }
    }
}
