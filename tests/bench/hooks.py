"""What the call-site hooks cost a program, and what their records cost respscope."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import recorded
import tracing

PROJECTS = Path(__file__).resolve().parents[1] / "attribution/projects"
# Nearly all the work of these suites is Redis commands, so they give an upper bound.
SUITES = {
    "pytest": ("python", "/usr/bin/python3 -B -m pytest -q -p no:cacheprovider"),
    "node:test": ("node", "env LIBRARY=ioredis node --test suite.mjs"),
    "RSpec": ("ruby", "rspec shop_spec.rb"),
}

# Each program sends argv[2] GETs to port argv[1], and prints its CPU seconds for them.
PROGRAMS = {
    "redis-py": (
        "/usr/bin/python3",
        "loop.py",
        """import os, sys, time, redis
client, start = redis.Redis(port=int(sys.argv[1])), time.process_time()
for index in range(int(sys.argv[2])):
    if index % 100 == 0:
        os.environ["PYTEST_CURRENT_TEST"] = f"tests/test_shop.py::test_list[{index}] (call)"
    client.get(f"user:{index}")
print(time.process_time() - start)
""",
    ),
    "ioredis": (
        "node",
        "loop.cjs",
        """const client = new (require("ioredis"))(Number(process.argv[2]));
(async () => {
  const start = process.cpuUsage();
  for (let index = 0; index < process.argv[3]; index++) await client.get(`user:${index}`);
  const { user, system } = process.cpuUsage(start);
  console.log((user + system) / 1e6);
  client.disconnect();
})();
""",
    ),
    "redis-rb": (
        "ruby",
        "loop.rb",
        """require "redis"
client = Redis.new(port: ARGV[0].to_i)
start = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
ARGV[1].to_i.times { |index| client.get("user:#{index}") }
puts Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - start
""",
    ),
}
# Runs a command, then prints the heap of respscope, the shell's parent, without the capture ring.
WITH_MEMORY = ["sh", "-c", '"$@" && grep RssAnon /proc/$PPID/status', "-"]


def run_program(
    respscope: str, port: str, command: list[str], report: Path, has_hooks: bool
) -> tuple[float, float]:
    """Returns the CPU seconds of `command`, and respscope's megabytes."""
    options = ["-i", "lo", "--port", port, "-o", str(report), f"--call-sites={int(has_hooks)}"]
    words = subprocess.run(
        [respscope, "run", *options, "--", *WITH_MEMORY, *command],
        check=True,
        capture_output=True,
        text=True,
    ).stdout.split()
    findings = json.loads(report.read_text())["findings"]
    if has_hooks and findings and not findings[0]["call_sites"]:
        raise RuntimeError(f"no call site for {command[0]}")
    return float(words[0]), int(words[2]) / 1024


def measure_commands(respscope: str, command_count: int, run_count: int) -> str:
    results = []
    with recorded.start_server() as port, tempfile.TemporaryDirectory() as directory:
        report = Path(directory, "report.json")
        for library, (runtime, name, source) in PROGRAMS.items():
            Path(directory, name).write_text(source)
            command = [runtime, f"{directory}/{name}", port]
            if subprocess.run(["env", *command, "1"], capture_output=True).returncode != 0:
                results.append(f"{library} is not installed")
                continue
            command.append(str(command_count))
            costs, sizes = [], []
            for _ in range(run_count):
                baseline, _ = run_program(respscope, port, command, report, has_hooks=False)
                seconds, megabytes = run_program(respscope, port, command, report, has_hooks=True)
                costs.append((seconds - baseline) / command_count * 1e6)
                sizes.append(megabytes)
            results.append(
                f"{library} {statistics.median(costs):.1f} us a command, {max(sizes):.0f} MB"
            )
    return "; ".join(results)


def measure_suites(respscope: str, _size: int, run_count: int) -> str:
    results = []
    with recorded.start_server() as port:
        for name, (project, line) in SUITES.items():
            settings = ["-C", str(PROJECTS / project), f"REDIS_URL=redis://127.0.0.1:{port}"]
            command = ["env", *settings, *line.split()]
            if subprocess.run(command, capture_output=True).returncode != 0:
                results.append(f"{name} or its libraries are not installed")
                continue
            runner = [respscope, "run", "-i", "lo", "--port", port, "-o", os.devnull]
            shares = [
                tracing.measure_cpu_seconds([*runner, "--"], command)
                / tracing.measure_cpu_seconds([*runner, "--call-sites=no", "--"], command)
                - 1
                for _ in range(run_count)
            ]
            results.append(f"{name} {statistics.median(shares):+.1%} CPU time")
    return "; ".join(results)
