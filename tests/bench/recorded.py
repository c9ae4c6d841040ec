"""Captures of a real server on loopback. Recording needs root, tcpdump and redis-server."""
import contextlib
import signal
import socket
import ssl
import subprocess
import tempfile
import time

from synthetic import encode_command


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def wait_for_line(stream, text):
    lines = []
    for line in stream:
        if text in line:
            return
        lines.append(line)
    raise RuntimeError(f"no line contains {text!r}: {''.join(lines)}")


@contextlib.contextmanager
def start_server(port_option="--port", *options):
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory, subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", "0", port_option, port, "--save", "", "--dir", directory,
             *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_for_line(process.stdout, "eady to accept connections")
            yield port
        finally:
            process.kill()


@contextlib.contextmanager
def start_sniffer(*argv, stdout=subprocess.DEVNULL):
    """Yields the process, and a list that gets the rest of its standard error when it has ended."""
    final_messages = []
    with subprocess.Popen(argv, stdout=stdout, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for_line(process.stderr, "listening on")
            yield process, final_messages
        finally:
            process.send_signal(signal.SIGINT)
            final_messages.append(process.stderr.read())


@contextlib.contextmanager
def start_recording(file, port):
    with start_sniffer("tcpdump", "-B", "524288", "-i", "lo", "-w", "-", f"tcp port {port}", stdout=file) as (_, final_messages):
        yield
        time.sleep(1.2)  # tcpdump sees the last packets only when its buffer times out
    if "\n0 packets dropped by kernel" not in final_messages[0]:
        raise RuntimeError("tcpdump dropped packets while recording; try again")


def read_server_port(capture_path):
    """Returns the destination port of the first packet of a recording, which is a SYN."""
    offset = 24 + 16 + 14 + 20 + 2  # the file, record, Ethernet and IPv4 headers, and the source port
    with open(capture_path, "rb") as capture:
        return int.from_bytes(capture.read(offset + 2)[offset:], "big")


def run_benchmark(port, arguments):
    subprocess.run(["redis-benchmark", "-p", port, *arguments.split()], check=True, stdout=subprocess.DEVNULL)


def record_benchmark(file, arguments):
    with start_server() as port, start_recording(file, port):
        run_benchmark(port, arguments)


@contextlib.contextmanager
def start_tls_server():
    """Yields the port and the path of the certificate."""
    with tempfile.NamedTemporaryFile() as key, tempfile.NamedTemporaryFile() as certificate:
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost",
                        "-keyout", key.name, "-out", certificate.name], check=True, capture_output=True)
        with start_server("--tls-port", "--tls-key-file", key.name, "--tls-cert-file", certificate.name,
                          "--tls-auth-clients", "no") as port:
            yield port, certificate.name


def record_tls(file, key_log, count, value_size):
    with start_tls_server() as (port, certificate):
        context = ssl.create_default_context(cafile=certificate)
        context.keylog_filename = key_log
        with start_recording(file, port):
            plain = socket.create_connection(("127.0.0.1", port))
            with context.wrap_socket(plain, server_hostname="localhost") as client:
                if client.cipher()[0] != "TLS_AES_256_GCM_SHA384":
                    raise RuntimeError(f"the server chose {client.cipher()[0]}, not AES-256-GCM")
                for number in range(count):
                    client.sendall(encode_command(b"SET", b"user:%d" % number, b"v" * value_size))
                    client.recv(64)
