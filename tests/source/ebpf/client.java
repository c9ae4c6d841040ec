import java.net.Socket;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/** Client PORT: sends 100 GETs through JSSE, one at a time. It accepts any certificate. */
class Client implements X509TrustManager {
    public void checkClientTrusted(X509Certificate[] chain, String type) {}

    public void checkServerTrusted(X509Certificate[] chain, String type) {}

    public X509Certificate[] getAcceptedIssuers() {
        return new X509Certificate[0];
    }

    public static void main(String[] arguments) throws Exception {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, new TrustManager[] {new Client()}, null);
        Socket socket = context.getSocketFactory().createSocket("127.0.0.1", Integer.parseInt(arguments[0]));
        for (int index = 0; index < 100; index++) {
            socket.getOutputStream().write(String.format("*2\r\n$3\r\nGET\r\n$8\r\nuser:%03d\r\n", index).getBytes());
            socket.getInputStream().read(new byte[64]);
        }
    }
}
