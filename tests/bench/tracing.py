"""What tracing costs the traced process, whether events are lost, and respscope's memory."""

import functools
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import recorded

PYTHON = "/usr/bin/python3"  # the one that sees Debian's packages
APPLICATIONS = str(Path(__file__).with_name("applications.py"))
PIPELINE_DEPTH = 8

Measurement = Callable[[str, int, int], str]


def get_tracer(respscope: str, report: str = os.devnull) -> list[str]:
    return [respscope, "run", "--trace", "--call-sites=no", "--format", "json", "-o", report, "--"]


def require_tracing(measure: Measurement) -> Measurement:
    @functools.wraps(measure)
    def measure_if_available(respscope: str, size: int, run_count: int) -> str:
        if subprocess.run([*get_tracer(respscope), "true"], capture_output=True).returncode != 0:
            return "tracing is not available"
        return measure(respscope, size, run_count)

    return measure_if_available


def measure_cpu_seconds(prefix: list[str], command: list[str]) -> float:
    """Returns the CPU time of `command` alone, which includes the BPF programs that it triggers."""
    script = 'TIMEFORMAT="%3U %3S"; { time "$@" >/dev/null 2>&1; } 2>&1'
    argv = [*prefix, "bash", "-c", script, "bash", *command]
    output = subprocess.run(argv, check=True, capture_output=True, text=True).stdout
    return sum(map(float, output.split()))


def measure_added_microseconds(tracer: list[str], command: list[str], run_count: int) -> float:
    return 1e6 * statistics.median(
        measure_cpu_seconds(tracer, command) - measure_cpu_seconds([], command)
        for _ in range(run_count)
    )


@require_tracing
def measure_commands(respscope: str, count: int, run_count: int) -> str:
    results = []
    with (
        recorded.start_server() as port,
        recorded.start_tls_server() as (tls_port, _),
        tempfile.NamedTemporaryFile() as report,
    ):
        tracer = get_tracer(respscope, report.name)
        for name, arguments, command_count in (
            ("TCP", f"-p {port}", count),
            ("TLS", f"-p {tls_port} --tls --insecure", count // 2),
            ("pipelined", f"-p {port} -P {PIPELINE_DEPTH}", count * PIPELINE_DEPTH // 2),
        ):
            command = f"redis-benchmark -t get -n {command_count} {arguments}".split()
            cost = measure_added_microseconds(tracer, command, run_count) / command_count
            capture = json.loads(Path(report.name).read_text())["capture"]
            results.append(
                f"{name} {cost:.1f} us a command, {capture['dropped']} events lost at "
                f"{command_count / capture['duration_s']:,.0f} commands/s"
            )
    return "; ".join(results)


@require_tracing
def measure_other_io(respscope: str, call_count: int, run_count: int) -> str:
    tracer = get_tracer(respscope)
    file_copy = f"dd if=/dev/zero of=/dev/null bs=64 count={call_count // 2}".split()
    socket_copy = [PYTHON, "-B", APPLICATIONS, "echo", str(call_count // 2)]
    file_cost = measure_added_microseconds(tracer, file_copy, run_count)
    socket_cost = measure_added_microseconds(tracer, socket_copy, run_count)
    untraced_costs = []
    for _ in range(run_count):
        baseline = measure_cpu_seconds([], file_copy)
        with recorded.start_sniffer(*tracer, "sleep", "600"):
            untraced_costs.append(1e6 * (measure_cpu_seconds([], file_copy) - baseline))
    return (
        f"a read or write: {file_cost / call_count:.2f} us on a file, "
        f"{socket_cost / call_count:.2f} us on another socket, "
        f"{statistics.median(untraced_costs) / call_count:.2f} us in an untraced process"
    )


def measure_request_seconds(prefix: list[str], url: str, request_count: int) -> float:
    """Returns the web application's CPU time per request, which is what limits its throughput."""
    command = [*prefix, PYTHON, "-B", APPLICATIONS, "serve", url, str(request_count)]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        port = int(server.stdout.readline())
        for index in range(request_count):
            with opener.open(f"http://127.0.0.1:{port}/{index}") as response:
                response.read()
        return float(server.stdout.readline()) / request_count


@require_tracing
def measure_web_application(respscope: str, request_count: int, run_count: int) -> str:
    if subprocess.run([PYTHON, "-c", "import django, redis"], capture_output=True).returncode != 0:
        return "Django or redis-py is not installed"
    results = []
    with recorded.start_server() as port, recorded.start_tls_server() as (tls_port, _):
        for name, url in (
            ("TCP", f"redis://127.0.0.1:{port}"),
            ("TLS", f"rediss://127.0.0.1:{tls_port}?ssl_cert_reqs=none"),
        ):
            runs = [
                [
                    measure_request_seconds(prefix, url, request_count)
                    for prefix in ([], get_tracer(respscope))
                ]
                for _ in range(run_count)
            ]
            loss = statistics.median(1 - alone / traced for alone, traced in runs)
            rate = 1 / statistics.median(alone for alone, _ in runs)
            results.append(f"{name} {loss:.1%} of {rate:,.0f} requests per CPU second lost")
    return "; ".join(results)


def read_usage(pid: int) -> str:
    """Returns the heap and the descriptors of `pid` and its helper processes."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    directories = [Path(f"/proc/{member}") for member in (pid, *children)]
    kilobytes = sum(
        int(re.search(r"RssAnon:\s*(\d+)", (directory / "status").read_text())[1])
        for directory in directories
    )
    descriptor_count = sum(len(os.listdir(directory / "fd")) for directory in directories)
    return f"{kilobytes / 1024:.1f} MB and {descriptor_count} descriptors"


@require_tracing
def measure_soak(respscope: str, seconds: int, _run_count: int) -> str:
    with recorded.start_tls_server() as (port, _), tempfile.TemporaryFile() as output:
        command = [PYTHON, "-B", APPLICATIONS, "fork", port]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as master:
            tracer = [respscope, "report", "--format", "json", "--pid", str(master.pid)]
            with recorded.start_sniffer(*tracer, stdout=output) as (process, _):
                master.stdin.write(b"\n")
                master.stdin.flush()
                usages = []
                for share in 0.1, 0.4, 0.5:
                    time.sleep(share * seconds)
                    usages.append(read_usage(process.pid))
                worker_count, command_count = map(int, master.communicate()[0].split())
        output.seek(0)
        report = json.load(output)
    missed_count = command_count - sum(row["calls"] for row in report["commands"])
    return (
        f"{seconds} s, {worker_count:,} workers, {missed_count} of {command_count:,} commands "
        f"missed; {usages[0]} after a tenth, {usages[1]} after half, {usages[2]} at the end"
    )
