"""Times respscope as a multiple of a baseline, which is a bare libpcap read unless the line names another.

The two are run in turn, and the median ratios of CPU time (user and system, all threads) and of wall time are printed.
Inputs are created once and kept in the cache directory: about 4 GB for all cases. Recorded and live cases need root,
tcpdump and redis-server; peak memory needs GNU time.
"""
import argparse
import os
import resource
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import hooks
import interactive
import live
import recorded
import synthetic
import tracing

SOURCE = Path(__file__).resolve().parents[2]
REPORT = "{respscope} report --format json -r {input}"
BARE_READ = ("bare read", "{bare_read} {input}")
TCPDUMP = ("tcpdump", "tcpdump -nr {input} -T resp")
TSHARK = ("tshark", "tshark -nr {input} -d tcp.port==1-65535,resp -T fields -e resp.bulk_string.value")
# redis-benchmark's requests for each of SET and GET, and its other arguments.
LOADS = {
    "single": (500_000, "-c 50 -r 1000000 -d 64"),
    "pipelined": (2_000_000, "-c 50 -r 1000000 -d 64 -P 32"),
    "large-values": (15_000, "-c 10 -r 1000 -d 16000"),
    "fastest": (5_000_000, "-c 50 -P 32"),
    "tenth": (50_000, "-c 50 -r 1000000 -d 64"),
}


@dataclass
class Case:
    input: str
    command: str = REPORT
    baseline: tuple = BARE_READ
    peers: tuple = ()
    compares_with_cipher: bool = False


@dataclass
class Measurement:
    cpu_s: float
    wall_s: float
    memory_mb: float


def get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def format_ratios(runs, baselines):
    cpu_ratio = statistics.median(run.cpu_s / baseline.cpu_s for run, baseline in zip(runs, baselines))
    wall_ratio = statistics.median(run.wall_s / baseline.wall_s for run, baseline in zip(runs, baselines))
    return f"{cpu_ratio:6.2f}x CPU {wall_ratio:6.2f}x wall {max(run.memory_mb for run in runs):5.0f} MB"


def format_times(runs):
    return (f"{statistics.median(run.cpu_s for run in runs) * 1000:.0f} ms CPU, "
            f"{statistics.median(run.wall_s for run in runs) * 1000:.0f} ms wall")


def create_compressed_case(tool):
    return Case(tool, baseline=(f"{tool} -d | bare read", tool + " -dc {input} | {bare_read} -"))


def measure_cipher_seconds(size):
    """How long OpenSSL alone takes to decrypt `size` bytes."""
    output = subprocess.run("openssl speed -mr -seconds 1 -bytes 16384 -decrypt -evp aes-256-gcm".split(), check=True,
                          capture_output=True, text=True).stdout
    return size / float(output.rpartition(":")[2])


def create_dump_case(output_format):
    return Case("single", "{respscope} dump -r {input} --format " + output_format, TCPDUMP)


def create_diff_case(input_name):
    return Case(input_name, "{respscope} diff {input} {input}", ("two bare reads", "{bare_read} {input}; {bare_read} {input}"))


CASES = {
    **{name: Case(name, peers=(TSHARK, TCPDUMP)) for name in ("applications", "single", "pipelined", "large-values")},
    "pcapng": Case("pcapng"),
    "gzip": create_compressed_case("gzip"),
    "zstd": create_compressed_case("zstd"),
    "pipe": Case("single", "cat {input} | {respscope} report --format json -r -",
                 ("cat | bare read", "cat {input} | {bare_read} -")),
    "tls-decrypted": Case("tls", REPORT + " --keylog {input}.keys"),
    "tls-large-values": Case("tls-large", REPORT + " --keylog {input}.keys", compares_with_cipher=True),
    "tls-inferred": Case("tls", REPORT + " --port {port}"),
    "monitor-log": Case("monitor-log", baseline=("wc", "LC_ALL=C wc {input}")),
    "text": Case("single", "{respscope} report -r {input}"),
    "html": Case("single", "{respscope} report --format html -r {input}"),
    **{name: Case("applications", "{respscope} report -r {input} --format " + name) for name in ("sarif", "markdown")},
    **{f"{name}-small": Case("small", "{respscope} report -r {input} --format " + name) for name in ("sarif", "markdown")},
    "diff": create_diff_case("applications"),
    "diff-small": create_diff_case("small"),
    "diff-json": Case("report", "{respscope} diff {input} {input}",
                      ("python3 -m json.tool", "python3 -m json.tool {input}")),
    **{f"dump-{output_format}": create_dump_case(output_format) for output_format in ("text", "jsonl", "csv")},
    **{name: Case(name) for name in ("connections", "churn", "distinct-keys", "distinct-patterns", "mixed-keys",
                                     "shop", "huge-arrays", "loss", "mostly-other")},
    "ten-times": Case("single", baseline=("a tenth of it", "{respscope} report --format json -r {tenth}")),
    "small": Case("small"),
}
LIVE_CASES = {"live-single": "single", "live-pipelined": "pipelined", "live-fastest": "fastest"}
INTERACTIVE_CASES = {"tui": interactive.measure_tui, "export": interactive.measure_export}
# A function of the program, a size and the number of runs; and that size: commands, requests or seconds.
SCALED_CASES = {
    "hooks": (hooks.measure_commands, 20_000),
    "hooks-suite": (hooks.measure_suites, 1),
    "tracing": (tracing.measure_commands, 100_000),
    "tracing-other": (tracing.measure_other_io, 200_000),
    "tracing-web": (tracing.measure_web_application, 1_500),
    "soak": (live.measure_soak, 600),
    "tracing-soak": (tracing.measure_soak, 600),
}


class Bench:
    def __init__(self, options):
        self.options = options
        self.programs = {"respscope": options.build / "src/respscope",
                         "bare_read": options.build / "tests/bench/bare_read"}

    def scale_count(self, count):
        return max(1, round(count * self.options.scale))

    def get_load_arguments(self, name):
        requests, arguments = LOADS[name]
        return f"-t set,get -n {self.scale_count(requests)} {arguments}"

    def create_input(self, name, file, path):
        def write_output(*argv):
            subprocess.run(argv, stdout=file, check=True)

        n = self.scale_count
        writers = {
            "applications": lambda: synthetic.write_applications(file, n(1_000_000)),
            "pcapng": lambda: synthetic.convert_to_pcapng(file, self.get_input("single")),
            "gzip": lambda: write_output("gzip", "-c", self.get_input("single")),
            "zstd": lambda: write_output("zstd", "-qc", self.get_input("single")),
            "report": lambda: write_output(self.programs["respscope"], "report", "--format", "json", "-r",
                                           self.get_input("applications")),
            "small": lambda: write_output("gzip", "-dc", SOURCE / "samples/loop-slow.pcap.gz"),
            "tls": lambda: recorded.record_tls(file, f"{path}.keys", n(300_000), 64),
            "tls-large": lambda: recorded.record_tls(file, f"{path}.keys", n(20_000), 16_000),
            "monitor-log": lambda: synthetic.write_monitor_log(file, n(2_000_000)),
            "connections": lambda: synthetic.write_gets(file, n(1_000_000), connections=n(50_000)),
            "churn": lambda: synthetic.write_churn(file, n(250_000)),
            "distinct-keys": lambda: synthetic.write_distinct_keys(file, n(3_000_000), synthetic.create_numbered_key),
            "distinct-patterns": lambda: synthetic.write_distinct_keys(file, n(2_000_000), synthetic.create_word_key),
            "mixed-keys": lambda: synthetic.write_mixed_keys(file, n(1_000_000)),
            "shop": lambda: synthetic.write_shop(file, n(1_000_000)),
            "huge-arrays": lambda: synthetic.write_huge_arrays(file, n(100)),
            "loss": lambda: synthetic.write_gets(file, n(1_000_000), loss=0.1),
            "mostly-other": lambda: synthetic.write_mostly_other(file, n(1_000_000)),
        }
        writers.get(name, lambda: recorded.record_benchmark(file, self.get_load_arguments(name)))()

    def get_input(self, name):
        path = self.options.cache / f"{name}-x{self.options.scale:g}"
        if not path.exists():
            partial_path = path.with_name(path.name + ".part")
            with partial_path.open("wb") as file:
                self.create_input(name, file, path)
            partial_path.rename(path)
        return path

    def measure_command(self, template, case):
        paths = {**self.programs, "input": self.get_input(case.input)}
        if "{tenth}" in template:
            paths["tenth"] = self.get_input("tenth")
        if "{port}" in template:
            paths["port"] = recorded.read_server_port(paths["input"])
        line = template.format(**{name: shlex.quote(str(path)) for name, path in paths.items()})
        start_cpu_s, start_s = get_child_cpu_seconds(), time.perf_counter()
        result = subprocess.run(["time", "-f", "%M", "sh", "-c", line], stdout=subprocess.DEVNULL,
                                stderr=subprocess.PIPE, text=True)
        wall_s = time.perf_counter() - start_s
        if result.returncode:
            raise RuntimeError(f"{line}: {result.stderr[-500:]}")
        return Measurement(get_child_cpu_seconds() - start_cpu_s, wall_s, int(result.stderr.split()[-1]) / 1024)

    def measure(self, case):
        baseline_name, baseline = case.baseline
        self.measure_command(case.command, case)  # brings the input into the page cache
        baselines, runs = zip(*((self.measure_command(baseline, case), self.measure_command(case.command, case))
                                for _ in range(self.options.runs)))
        line = f"{format_ratios(runs, baselines)}  ({format_times(runs)}; {baseline_name} {format_times(baselines)})"
        if case.compares_with_cipher:
            cipher_s = measure_cipher_seconds(self.get_input(case.input).stat().st_size)
            cpu_s = statistics.median(run.cpu_s for run in runs)
            line += f"; {cpu_s / cipher_s:.2f}x the CPU time of openssl speed ({cipher_s * 1000:.0f} ms)"
        for name, template in case.peers if self.options.peers else ():
            if shutil.which(name):
                peer_runs = [self.measure_command(template, case)] * len(baselines)
                line += f"\n  {name:16}{format_ratios(peer_runs, baselines)}"
        return line

    def run_case(self, name):
        if name in LIVE_CASES:
            return live.measure_throughput(self.programs["respscope"], self.get_load_arguments(LIVE_CASES[name]), self.options.runs)
        if name in SCALED_CASES:
            measure, size = SCALED_CASES[name]
            return measure(str(self.programs["respscope"]), self.scale_count(size), self.options.runs)
        if name in INTERACTIVE_CASES:
            base = statistics.median(self.measure_command(BARE_READ[1], CASES["single"]).wall_s
                                     for _ in range(self.options.runs))
            return INTERACTIVE_CASES[name](self.programs["respscope"], self.get_input("single"), base, self.options.runs)
        return self.measure(CASES[name])


def main():
    # A background job inherits an ignored SIGINT, with which no child could be stopped.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    names = [*CASES, *INTERACTIVE_CASES, *LIVE_CASES, *SCALED_CASES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="all by default: " + " ".join(names))
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), required=True, help="the build directory")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / f"respscope-bench-{os.getuid()}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every input")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="leave out tshark and tcpdump")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(names):
        parser.error(f"no such case: {' '.join(unknown)}")
    options.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    if options.cache.stat().st_uid != os.getuid():
        parser.error(f"{options.cache} belongs to another user")

    bench, failures = Bench(options), 0
    for name in options.cases or names:
        try:
            print(f"{name:18}{bench.run_case(name)}", flush=True)
        except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
            print(f"{name:18}failed: {error}", flush=True)
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
