"""Generated captures. Each is deterministic."""
import heapq
import random
import string
import struct
import uuid

SYN, FIN, ACK, PUSH = 0x02, 0x01, 0x10, 0x18
SEGMENT_BYTES = 32768
VALUE = b"$64\r\n" + b"v" * 64 + b"\r\n"
FRAME = struct.Struct("!12xH BxH4xBB2x II HHIIBBH4x")  # Ethernet, IPv4, TCP
PCAP_HEADER = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 262144, 1)
RECORD = struct.Struct("<IIII")


def encode_command(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)


class CaptureWriter:
    def __init__(self, file, loss=0.0):
        self.file, self.loss, self.random = file, loss, random.Random(1)
        self.microseconds = 1_700_000_000_000_000
        file.write(PCAP_HEADER)

    def write(self, frame):
        self.microseconds += 7
        if not self.loss or self.random.random() >= self.loss:
            self.file.write(RECORD.pack(*divmod(self.microseconds, 10**6), len(frame), len(frame)) + frame)


class Connection:
    """Side 0 is the client, side 1 the server."""

    def __init__(self, writer, number, port=6379):
        self.writer, self.sequences = writer, [1000, 5000]
        self.hosts, self.ports = (0x0A010000 + number // 1000, 0x0A000001), (20000 + number % 1000, port)
        self.write_segment(0, SYN)
        self.write_segment(1, SYN | ACK)
        self.write_segment(0, ACK)

    def write_segment(self, side, flags, payload=b""):
        other = 1 - side
        self.writer.write(FRAME.pack(0x0800, 0x45, 40 + len(payload), 64, 6, self.hosts[side], self.hosts[other],
                                   self.ports[side], self.ports[other], self.sequences[side],
                                   self.sequences[other], 0x50, flags, 65535) + payload)
        self.sequences[side] = (self.sequences[side] + len(payload) + bool(flags & (SYN | FIN))) % 2**32

    def write_exchange(self, request, reply):
        for side, data in enumerate((request, reply)):
            for offset in range(0, len(data), SEGMENT_BYTES):
                self.write_segment(side, PUSH, data[offset:offset + SEGMENT_BYTES])

    def write_get(self):
        self.write_exchange(encode_command(b"GET", b"user:%d" % self.writer.random.randrange(10**6)), VALUE)

    def close(self):
        self.write_segment(0, FIN | ACK)
        self.write_segment(1, FIN | ACK)
        self.write_segment(0, ACK)


def write_gets(file, count, connections=50, loss=0.0):
    writer = CaptureWriter(file, loss)
    pool = [Connection(writer, number) for number in range(connections)]
    for _ in range(count):
        writer.random.choice(pool).write_get()


def write_churn(file, count):
    writer = CaptureWriter(file)
    for number in range(count):
        connection = Connection(writer, number)
        connection.write_get()
        connection.close()


def write_distinct_keys(file, count, make_key):
    writer = CaptureWriter(file)
    connection = Connection(writer, 0)
    for first in range(0, count, 16):
        keys = (make_key(writer.random, first + i) for i in range(16))
        connection.write_exchange(b"".join(encode_command(b"GET", key) for key in keys), VALUE * 16)


def create_numbered_key(_, number):
    return b"user:%d:profile" % number


def create_word_key(generator, _):
    return b":".join(bytes(generator.choices(b"ghijklmnopqrstuvwxyz", k=5)) for _ in range(3))


def write_mixed_keys(file, count):
    """Keys that vary by more than a number."""
    writer = CaptureWriter(file)
    generator, pool = writer.random, [Connection(writer, number) for number in range(50)]
    names = ["".join(generator.choices("aeioulmnrst", k=generator.randint(4, 9))) for _ in range(50_000)]
    styles = (lambda: f"order:{uuid.UUID(int=generator.getrandbits(128))}:items",
              lambda: "session:" + "".join(generator.choices(string.ascii_letters + string.digits, k=32)),
              lambda: f"user:{generator.choice(names)}:profile",
              lambda: f"login:{generator.choice(names)}@example.com",
              lambda: f"page:https://shop.example/{generator.choice(names)}/{generator.choice(names)}")
    for _ in range(count):
        generator.choice(pool).write_exchange(encode_command(b"GET", generator.choice(styles)().encode()), VALUE)


def create_shop_request(generator):
    """The exchanges of one web request: a session, and then one of several pages."""
    user, document = generator.randrange(10**6), b"$300\r\n" + b'{"id":4711,"name":"a thing"}, ' * 10 + b"\r\n"
    yield encode_command(b"GET", b"session:%032x" % generator.getrandbits(128)), VALUE
    page = generator.randrange(4)
    if page == 0:
        orders = [b"%d" % generator.randrange(10**8) for _ in range(generator.randint(1, 9))]
        yield encode_command(b"LRANGE", b"user:%d:orders" % user, b"0", b"9"), encode_command(*orders)
        for order in orders:
            yield encode_command(b"HGETALL", b"order:" + order), encode_command(b"total", b"12.50", b"state", b"sent")
    elif page == 1:
        yield encode_command(b"GET", b"product:%d" % generator.randrange(10**5)), document
        yield encode_command(b"ZINCRBY", b"trending", b"1", b"%d" % user), b"$1\r\n7\r\n"
        yield encode_command(b"LPUSH", b"viewed:%d" % user, b"1"), b":3\r\n"
    elif page == 2:
        yield encode_command(b"INCR", b"rate:%d" % user) + encode_command(b"EXPIRE", b"rate:%d" % user, b"60"), b":1\r\n:1\r\n"
    else:
        yield encode_command(b"MGET", *(b"price:%d" % generator.randrange(10**5) for _ in range(8))), b"*8\r\n" + VALUE * 8


def serve_requests(file, count, request_factories, workers_per_host):
    """Writes count exchanges. Each factory is one host, whose workers serve one request after another."""
    writer = CaptureWriter(file)
    generator = writer.random
    workers = [Connection(writer, host * 1000 + number)
               for host in range(len(request_factories)) for number in range(workers_per_host)]
    requests = [iter(()) for _ in workers]
    due = [(writer.microseconds, number) for number in range(len(workers))]
    for _ in range(count):
        exchange = None
        while not exchange:
            timestamp, number = heapq.heappop(due)
            if not (exchange := next(requests[number], None)):
                requests[number] = request_factories[number // workers_per_host](generator)
                heapq.heappush(due, (timestamp + int(generator.expovariate(1 / 30_000)), number))
        writer.microseconds = max(writer.microseconds, timestamp)
        workers[number].write_exchange(*exchange)
        heapq.heappush(due, (writer.microseconds + generator.randint(500, 600), number))


def write_shop(file, count):
    serve_requests(file, count, [create_shop_request] * 10, 20)


def create_application(generator):
    """Returns the request factory of an application with its own key conventions, families and views."""
    def create_word():
        return "".join(generator.choice("bdfgklmnprst") + generator.choice("aeiou") for _ in range(3))

    names = [create_word() for _ in range(2000)]
    id_factories = (lambda source: str(source.randrange(10**6)),
                    lambda source: str(uuid.UUID(int=source.getrandbits(128))),
                    lambda source: f"{source.getrandbits(128):032x}",
                    lambda source: "-".join(source.choices(names, k=3)),
                    lambda source: f"{source.choice(names)}@example.com")
    document = b"$300\r\n" + b'{"id":4711,"name":"a thing"}, ' * 10 + b"\r\n"
    operations = (((b"GET",), VALUE), ((b"GET",), document), ((b"GET",), b"$-1\r\n"), ((b"INCR",), b":7\r\n"),
                  ((b"HGETALL",), encode_command(b"total", b"12.50", b"state", b"sent")),
                  ((b"SET", b"v" * 100, b"EX", b"60"), b"+OK\r\n"), ((b"ZADD", b"1", b"member"), b":1\r\n"))
    namespace, separator = create_word(), generator.choice((":", ":", "::", ".", "/", "|"))
    families = [(separator.join((namespace, create_word(), "")), generator.choice(id_factories),
                 *generator.choice(operations)) for _ in range(24)]
    # A view is a list of (family, maximum number of calls); one step in eight is a loop.
    views = [[(family, generator.choice([1] * 7 + [30])) for family in generator.sample(families, 4)] for _ in range(8)]

    def create_request(source):
        for (prefix, create_id, words, reply), max_call_count in source.choice(views):
            for _ in range(source.randint(1, max_call_count)):
                yield encode_command(words[0], (prefix + create_id(source)).encode(), *words[1:]), reply

    return create_request


def write_applications(file, count):
    """24 different applications with 16 workers each."""
    serve_requests(file, count, [create_application(random.Random(seed)) for seed in range(24)], 16)


def write_huge_arrays(file, count, length=100_000):
    connection = Connection(CaptureWriter(file), 0)
    request = encode_command(b"MGET", *(b"item:%d" % i for i in range(length)))
    for _ in range(count):
        connection.write_exchange(request, b"*%d\r\n" % length + b"$5\r\nvalue\r\n" * length)


def write_mostly_other(file, count):
    writer = CaptureWriter(file)
    redis, others = Connection(writer, 0), [Connection(writer, number, 80) for number in range(1, 200)]
    page = b"HTTP/1.1 200 OK\r\nContent-Length: 300\r\n\r\n" + b"x" * 300
    for number in range(count):
        if number % 50:
            writer.random.choice(others).write_exchange(b"GET / HTTP/1.1\r\nHost: shop\r\n\r\n", page)
        else:
            redis.write_get()


def write_monitor_log(file, count):
    generator = random.Random(1)
    file.write(b"OK\n")
    for number in range(count):
        file.write(b'%d.%06d [0 10.1.0.0:%d] "GET" "user:%d"\n' % (
            *divmod(1_700_000_000_000_000 + 14 * number, 10**6), 20000 + number % 50, generator.randrange(10**6)))


def convert_to_pcapng(file, pcap):
    def write_block(kind, body):
        body += bytes(-len(body) % 4)
        size = struct.pack("<I", len(body) + 12)
        file.write(struct.pack("<I", kind) + size + body + size)

    with open(pcap, "rb") as source:
        snap_length, link_type = struct.unpack("<16xII", source.read(24))
        write_block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
        write_block(1, struct.pack("<H2xI", link_type, snap_length))
        while header := source.read(RECORD.size):
            seconds, microseconds, captured, length = RECORD.unpack(header)
            timestamp = divmod(seconds * 10**6 + microseconds, 2**32)
            write_block(6, struct.pack("<5I", 0, *timestamp, captured, length) + source.read(captured))
