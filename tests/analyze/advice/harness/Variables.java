import java.util.*;
import java.util.stream.IntStream;

/** What the harnesses for the Java libraries share. See ../harness.h and ../cases.h. */
class Variables {
    interface Code {
        void run() throws Exception;
    }

    static class Item {
        long id, id2, increment, index;
        double score, longitude, latitude;
        String key, argument, entry, token, value, value2, value3, value4;
        String field, field2, field3, field4, member, member2, member3, member4;
        String[] args;
        Map<String, String> mapping;

        Item(int n) {
            score = longitude = latitude = id = id2 = increment = n;
            key = "k" + n;
            argument = "a" + n;
            entry = n + "-1";
            token = "t" + n;
            value = value2 = value3 = value4 = "v" + n;
            field = field2 = field3 = field4 = "f" + n;
            member = member2 = member3 = member4 = "m" + n;
            args = new String[] {field, value};
            mapping = Map.of(field, value);
        }
    }

    static final List<Item> items = IntStream.rangeClosed(1, 25).mapToObj(Item::new).toList();
    static long id = 7, increment = 7, seconds = 60, millis = 60000, limit = 3, start = 0, stop = 5;
    static double low = 0, low2 = 0, low3 = 0, high = 5, high2 = 5, high3 = 5;
    static int count = 5, database = 2, timeoutMillis = 60000;
    static int port = Integer.parseInt(System.getenv("PORT"));
    static String value = "v7", field = "f7", member = "m7", argument = "a7", entry = "7-1";
    static String token = "t7", pattern = "k*", change = "+", prefix = "node:", suffix = "";
    static String destination = "done", group = "workers", consumer = "c", host = "127.0.0.1";
    static String url = "redis://127.0.0.1:" + port, sha = System.getenv("SHA");
    static String source = "return redis.call('APPEND',KEYS[1],ARGV[1]..'!')";
    static Object replies = List.of();

    static String compute() {
        return "computed";
    }

    /** Prints {@code reply}, calling {@code handler} for its elements. */
    static void printReply(Object reply, java.util.function.Consumer<Object> handler) {
        if (reply instanceof Iterable<?> elements) elements.forEach(handler);
        else if (reply instanceof Map<?, ?> map) map.entrySet().forEach(handler);
        else if (reply instanceof Map.Entry<?, ?> e) handler.accept(List.of(e.getKey(), e.getValue()));
        else if (reply instanceof byte[] bytes) handler.accept(new String(bytes));
        else if (reply instanceof Boolean flag) handler.accept(flag ? 1 : 0);
        else if (reply instanceof Double number) handler.accept(number.longValue());
        else System.out.print(reply + " ");
        System.out.flush();
    }

    static void serveRequests(Code[] codes) {
        var input = new Scanner(System.in);
        try {
            for (System.out.println("END"); input.hasNextInt(); System.out.println("END"))
                codes[input.nextInt()].run();
        } catch (Throwable error) {
            error.printStackTrace();
        }
        System.exit(1); // the libraries' threads would keep the process alive
    }
}
