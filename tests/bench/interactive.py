"""How long the terminal interface and the exporter take to load a file, and then to answer."""
import os
import pty
import select
import statistics
import subprocess
import termios
import time
import urllib.request
from pathlib import Path

import recorded

POLL_INTERVAL_S = 0.002


def is_analyzing(process):
    try:
        return any(name.read_text() == "respscope-batch\n" for name in Path(f"/proc/{process.pid}/task").glob("*/comm"))
    except (FileNotFoundError, ProcessLookupError):  # a thread has just ended
        return True


def wait_for_load(process, start_time, pause):
    """Returns the seconds until the analyzer's thread has started and ended."""
    for expected in True, False:
        while is_analyzing(process) != expected and time.perf_counter() - start_time < (1 if expected else 600):
            pause()
    return time.perf_counter() - start_time


def format_summary(runs, base, request_name):
    loading = statistics.median(load for load, _ in runs)
    slowest = max(seconds for _, response_times in runs for seconds in response_times)
    return (f"{loading * 1000:7.0f} ms to load, {loading / base:.2f}x bare read ({base * 1000:.0f} ms); "
            f"slowest {request_name} {slowest * 1000:.1f} ms")


def time_tui(program, capture):
    terminal, device = pty.openpty()
    termios.tcsetwinsize(device, (50, 160))

    def drain(seconds):
        while select.select([terminal], [], [], seconds)[0]:
            os.read(terminal, 1 << 16)

    start_time, response_times = time.perf_counter(), []
    with subprocess.Popen(["setsid", "--ctty", program, "-r", capture], stdin=device, stdout=device, stderr=device,
                          env={**os.environ, "TERM": "xterm-256color"}) as process:
        loading = wait_for_load(process, start_time, lambda: drain(POLL_INTERVAL_S))
        for key in b"234561t":
            drain(0.3)
            start_time = time.perf_counter()
            os.write(terminal, bytes([key]))
            select.select([terminal], [], [], 5)
            response_times.append(time.perf_counter() - start_time)
        os.write(terminal, b"Q")
        drain(0.1)
    os.close(terminal)
    os.close(device)
    return loading, response_times


def time_export(program, capture):
    address, response_times = f"127.0.0.1:{recorded.find_free_port()}", []
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    start_time = time.perf_counter()
    with subprocess.Popen([program, "export", "-r", capture, "--listen", address], stderr=subprocess.PIPE,
                          text=True) as process:
        try:
            loading = wait_for_load(process, start_time, lambda: time.sleep(POLL_INTERVAL_S))
            recorded.wait_for_line(process.stderr, "serving")
            for _ in range(5):
                start_time = time.perf_counter()
                with opener.open(f"http://{address}/metrics") as page:
                    page.read()
                response_times.append(time.perf_counter() - start_time)
        finally:
            process.terminate()
    return loading, response_times


def measure_tui(program, capture, base, runs):
    return format_summary([time_tui(program, capture) for _ in range(runs)], base, "key")


def measure_export(program, capture, base, runs):
    return format_summary([time_export(program, capture) for _ in range(runs)], base, "scrape")
