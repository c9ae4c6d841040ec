#!/usr/bin/env python3
"""Records the sample captures: real clients and a real server, each host in a network namespace.

usage: record.py [NAME...]

Needs root, iproute2, tcpdump, redis-server, redis-py 5 or later and, for the shop, Node.js with
ioredis and redis on NODE_PATH. The programs that it records are in programs.py and programs.js.
"""

import collections
import contextlib
import fcntl
import gzip
import multiprocessing
import os
import select
import signal
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SERVER = 1  # hosts are 192.0.2.N
ONE_WAY_DELAY = 0.0004

# name: (the host that captures, {host: its program})
SAMPLES = {
    **{name: (10, {10: f"programs.py {name}"})
       for name in ("loop-slow", "loop-fixed", "batch-slow", "batch-fixed",
                    "sequence-slow", "sequence-fixed")},
    "shop": (SERVER, {11: "programs.py storefront", 12: "programs.py storefront",
                      21: "programs.js checkout", 31: "programs.js mailer",
                      41: "programs.py nightly"}),
}
SAMPLES["peak"] = (SERVER, {**SAMPLES["shop"][1], 13: "programs.py search"})


def name_of(host):
    """Of the host's namespace, and of its interface."""
    return f"rs{os.getpid()}-{host}"


def on(host, *command):
    return ["ip", "netns", "exec", name_of(host), *command]


def program(host, line):
    file, name = line.split()
    return on(host, "node" if file.endswith(".js") else sys.executable, HERE / file, name, str(host))


def open_tap(name):
    TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TAP | IFF_NO_PI))
    return tap


def switch(taps):
    """Forwards frames after a delay. The last byte of a hardware address is its host."""
    waiting = collections.deque()
    while True:
        timeout = max(waiting[0][0] - time.monotonic(), 0) if waiting else None
        for tap in select.select(taps.values(), [], [], timeout)[0]:
            waiting.append((time.monotonic() + ONE_WAY_DELAY, os.read(tap, 2048)))
        while waiting and waiting[0][0] <= time.monotonic():
            frame = waiting.popleft()[1]
            if frame[0] == 2:  # not a multicast
                os.write(taps[frame[5]], frame)


def build_network(stack, hosts):
    taps = {host: open_tap(name_of(host)) for host in hosts}
    for host, tap in taps.items():
        stack.callback(os.close, tap)
        name = name_of(host)
        subprocess.run(["ip", "netns", "add", name], check=True)
        stack.callback(subprocess.run, ["ip", "netns", "del", name])
        subprocess.run(["ip", "link", "set", name, "netns", name], check=True)
        setup = [f"link set {name} address 02:00:00:00:00:{host:02x} txqueuelen 10000 up",
                 f"addr add 192.0.2.{host}/24 dev {name}",
                 *(f"neigh add 192.0.2.{peer} lladdr 02:00:00:00:00:{peer:02x} dev {name}"
                   for peer in hosts if peer != host)]
        subprocess.run(["ip", "-n", name, "-batch", "-"], input="\n".join(setup) + "\n", text=True,
                       check=True)
    forwarder = multiprocessing.get_context("fork").Process(target=switch, args=[taps])
    forwarder.start()
    stack.callback(forwarder.join)
    stack.callback(forwarder.terminate)


@contextlib.contextmanager
def running(command, ready):
    """Runs a command from when it prints `ready` to the end of the block."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True) as process:
        try:
            if not any(ready in line for line in process.stdout):
                sys.exit(f"{command[4]} did not start")
            yield
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def record(name):
    observer, programs = SAMPLES[name]
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        build_network(stack, [SERVER, *programs])
        stack.enter_context(running(
            on(SERVER, "redis-server", "--save", "", "--protected-mode", "no", "--dir", scratch,
               "--unixsocket", scratch / "socket"), "Ready to accept"))
        subprocess.run([sys.executable, HERE / "programs.py", "fill", scratch / "socket"], check=True)
        with running(on(observer, "tcpdump", "-Z", "root", "-B", "32768", "-i", name_of(observer),
                        "-w", scratch / "capture", "tcp"), "listening on"):
            clients = [subprocess.Popen(program(*entry)) for entry in programs.items()]
            if any([client.wait() for client in clients]):
                sys.exit(f"a client of {name} failed")
            time.sleep(1.2)  # tcpdump holds packets back for a second
        capture = (scratch / "capture").read_bytes()
    (HERE / f"{name}.pcap.gz").write_bytes(gzip.compress(capture, mtime=0))


if __name__ == "__main__":
    if not SAMPLES.keys() >= set(sys.argv[1:]):
        sys.exit(f"{__doc__}\nNAME is one of: {' '.join(SAMPLES)}")
    for sample in sys.argv[1:] or SAMPLES:
        record(sample)
