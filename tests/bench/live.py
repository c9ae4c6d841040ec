"""What capturing costs a server under load, and whether anything is missed."""
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import recorded


def count_server_calls(port):
    """The GETs and SETs that the server has run."""
    info = subprocess.run(["redis-cli", "-p", port, "info", "commandstats"], check=True, capture_output=True, text=True)
    return sum(int(calls) for calls in re.findall(r"^cmdstat_[gs]et:calls=(\d+)", info.stdout, re.M))


def time_load(port, arguments):
    start_time = time.perf_counter()
    recorded.run_benchmark(port, arguments)
    return time.perf_counter() - start_time


def read_peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def read_counts(output):
    """The packets that a report says were dropped, and the GETs and SETs in it."""
    output.seek(0)
    report = json.load(output)
    return report["capture"]["dropped"], sum(row["calls"] for row in report["commands"] if row["name"] in ("GET", "SET"))


def time_under_respscope(program, port, arguments):
    """Returns the load's seconds, packets dropped, commands missed and megabytes."""
    before = count_server_calls(port)
    with tempfile.TemporaryFile() as output:
        with recorded.start_sniffer(program, "report", "--format", "json", "-i", "lo", "--port", port,
                              stdout=output) as (process, _):
            seconds, megabytes = time_load(port, arguments), read_peak_megabytes(process)
        dropped, captured_count = read_counts(output)
    return seconds, dropped, count_server_calls(port) - before - captured_count, megabytes


def time_under_tcpdump(port, arguments):
    with recorded.start_sniffer("tcpdump", "-i", "lo", "-w", "/dev/null", f"tcp port {port}"):
        return time_load(port, arguments)


def measure_throughput(program, arguments, runs):
    with recorded.start_server() as port:
        time_load(port, arguments)  # fills the keys
        calls = count_server_calls(port)
        rounds = [(time_load(port, arguments), time_under_tcpdump(port, arguments),
                   *time_under_respscope(program, port, arguments)) for _ in range(runs)]
    alone, tcpdump, respscope, dropped, missed, megabytes = zip(*rounds)

    def compute_loss(times):
        return statistics.median(1 - base / seconds for base, seconds in zip(alone, times))

    return (f"{calls / statistics.median(alone):,.0f} commands/s alone; throughput lost: {compute_loss(respscope):.0%} "
            f"(tcpdump {compute_loss(tcpdump):.0%}); {sum(dropped)} packets dropped, {sum(missed)} commands missed, "
            f"{max(megabytes):.0f} MB")


def measure_soak(program, seconds, _run_count):
    """Samples the peak memory of one long capture, under unpipelined and pipelined load in turn."""
    with recorded.start_server() as port, tempfile.TemporaryFile() as output:
        peaks, end = [], time.monotonic() + seconds
        with recorded.start_sniffer(program, "report", "--format", "json", "-i", "lo", "--port", port,
                              stdout=output) as (process, _):
            while time.monotonic() < end:
                for depth in 1, 32:
                    recorded.run_benchmark(port, f"-t set,get -n {30_000 * depth} -c 50 -r 1000000 -d 64 -P {depth}")
                peaks.append(read_peak_megabytes(process))
        dropped, captured_count = read_counts(output)
        return (f"{seconds} s, {captured_count:,} commands; {peaks[len(peaks) // 10]:.1f} MB after a tenth, {peaks[-1]:.1f} MB "
                f"at the end; {dropped} packets dropped, {count_server_calls(port) - captured_count} commands missed")
