"""Records the call site of each command of redis-py and valkey-py for `respscope run`.

The record format is in doc/call-sites.md. This file must load in every Python 3.7 or later.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # avoids importing typing
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from types import CodeType, FrameType, ModuleType
    from typing import Any

MAX_FRAMES = 5
MAX_RECORD_SIZE = 4096
COMMANDS_PER_RECORD = 32
MAX_CACHED_CODE_OBJECTS = 20_000
DIGESTED_BYTES = 200
DIGEST_MODULUS = 4294967291

# What a frame means to the stack walk.
LIBRARY, USER, DJANGO_CACHE, TEST_PHASE, TEST_RUNNER = range(5)
# These end the application's part of a stack: a request or job, a task, a thread pool's work item.
ENTRY_POINT, USER_ENTRY_POINT, EVENT_LOOP, THREAD_POOL = range(5, 9)

CONNECTION_MODULES = {
    "redis.connection": "redis-py",
    "valkey.connection": "redis-py",
    "redis.asyncio.connection": "redis.asyncio",
    "valkey.asyncio.connection": "redis.asyncio",
}
# The functions of unittest that call into a test, by name.
UNITTEST_PHASES = {
    "_callTestMethod": "call",
    "_callSetUp": "setup",
    "_handleClassSetUp": "setup",
    "_handleModuleFixture": "setup",
    "_callTearDown": "teardown",
    "_callCleanup": "teardown",
    "_tearDownPreviousClass": "teardown",
    "_handleModuleTearDown": "teardown",
}
# The functions of pytest that call a test or a fixture. The many frames beyond them are its own.
PYTEST_RUNNERS = ("pytest_pyfunc_call", "call_fixture_func")
# The end of the file name and the role of library functions that run one task or job.
TASK_RUNNERS = {
    "_run": ("/asyncio/events.py", EVENT_LOOP),
    "run": ("/concurrent/futures/thread.py", THREAD_POOL),
    "trace_task": ("/celery/app/trace.py", ENTRY_POINT),
    "perform_job": ("/rq/worker.py", ENTRY_POINT),
}
HOOK_DIRECTORY = os.path.dirname(__file__)
LIBRARY_PREFIXES = (
    "<",
    os.path.dirname(os.__file__) + "/",
    HOOK_DIRECTORY + "/",
    os.path.join(sys.prefix, "bin/"),
    os.path.expanduser("~/.local/bin/"),
)
CONTROL_CHARACTERS = dict.fromkeys(range(32), " ")

# Bound now, because tests mock these and gevent replaces them.
open_descriptor = os.open
write_descriptor = os.write
# The dictionary behind os.environ, whose own lookups are ten times slower.
encoded_environment = getattr(os.environ, "_data", os.environb)


def clean_field(text: str, max_size: int) -> str:
    """Returns the last `max_size` bytes of `text`, without control characters."""
    encoded = text.translate(CONTROL_CHARACTERS).encode("utf-8", "replace")
    return encoded[-max_size:].decode("utf-8", "ignore")


def classify_code(code: CodeType) -> tuple[int, str, str, CodeType]:
    """Returns the role, file and function name of `code`, and `code` to keep its id in use."""
    path = code.co_filename
    role = USER
    if path.startswith(LIBRARY_PREFIXES) or "/site-packages/" in path or "/dist-packages/" in path:
        role = LIBRARY
    parameters = code.co_varnames[: code.co_argcount]
    # Other functions, such as those that read settings, have a parameter `environ` too.
    is_wsgi = "environ" in parameters and ("start_response" in parameters or "/django/" in path)
    if is_wsgi or parameters[-3:] == ("scope", "receive", "send"):
        role = USER_ENTRY_POINT if role == USER else ENTRY_POINT  # WSGI or ASGI
    elif "/django_redis/" in path or "/django/core/cache/" in path:
        role = DJANGO_CACHE
    elif "/unittest/" in path and code.co_name in UNITTEST_PHASES:
        role = TEST_PHASE
    elif code.co_name in PYTEST_RUNNERS and "/_pytest/" in path:
        role = TEST_RUNNER
    elif code.co_name in TASK_RUNNERS and path.endswith(TASK_RUNNERS[code.co_name][0]):
        role = TASK_RUNNERS[code.co_name][1]
    return role, clean_field(os.path.abspath(path), 300), clean_field(code.co_name, 80), code


def describe_command(arguments: Sequence[Any]) -> str:
    """Returns the name of a command and the digest of its first argument."""
    name = arguments[0] if isinstance(arguments[0], str) else bytes(arguments[0]).decode()
    value = arguments[1] if len(arguments) > 1 else b""
    if " " in name:
        name, value = name.split(" ")[:2]
    if name.upper() == "AUTH":
        value = b""
    elif isinstance(value, str):
        value = value[:DIGESTED_BYTES].encode("utf-8", "replace")
    elif not isinstance(value, (bytes, bytearray, memoryview)):
        value = repr(value).encode() if isinstance(value, (int, float)) else b""
    return f"{name[:32]} {int.from_bytes(value[:DIGESTED_BYTES], 'big') % DIGEST_MODULUS}"


def get_local_port(connection: Any) -> int:
    """Returns 0 if `connection` is not connected over TCP."""
    try:
        writer = getattr(connection, "_writer", None)
        if writer:
            address = writer.get_extra_info("sockname")
        else:
            socket, address = getattr(connection, "_respscope_address", (None, None))
            if socket is not connection._sock:
                address = connection._sock.getsockname()
                connection._respscope_address = (connection._sock, address)
    except (AttributeError, OSError):
        return 0
    return address[1] if isinstance(address, tuple) else 0


class InvocationMarker:
    """Identifies one execution of a frame, whose id() is reused as soon as it returns.

    It is stored as the frame's trace function, which holds no reference to the frame's variables.
    """

    def __init__(self) -> None:
        self.token = os.urandom(6).hex()

    def __call__(self, *_arguments: object) -> None:
        return None


def get_invocation_token(frame: FrameType | None) -> str:
    """Returns "" if there is no frame, or a debugger or coverage tool traces it."""
    if frame is None:
        return ""
    if frame.f_trace is None:
        frame.f_trace = InvocationMarker()
    marker = frame.f_trace
    return marker.token if isinstance(marker, InvocationMarker) else ""


def is_awaited_with_timeout() -> bool:
    """Returns whether wait_for() made the current task, so that its caller is another task."""
    asyncio = sys.modules["asyncio"]
    task = asyncio.current_task() if asyncio._get_running_loop() else None
    return any(
        getattr(getattr(callback, "func", None), "__name__", "") == "_release_waiter"
        for callback, _ in getattr(task, "_callbacks", None) or ()
    )


class Recorder:
    """Writes the records of one process."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.is_enabled = True
        self.code_cache: dict[int, tuple[int, str, str, CodeType]] = {}
        self.pytest_variable = b""
        self.pytest_fields = "\t"
        self.reset_process()
        os.register_at_fork(after_in_child=self.reset_process)

    def reset_process(self) -> None:
        """A forked child opens its own descriptor, since a daemon closes the inherited ones."""
        self.descriptor = -1
        self.process = str(os.getpid())

    def write_record(self, record: str) -> None:
        encoded = record.encode("utf-8", "replace")
        try:
            if self.descriptor < 0:
                # O_NONBLOCK makes this fail instead of wait if respscope has ended.
                self.descriptor = open_descriptor(self.path, os.O_WRONLY | os.O_NONBLOCK)
                os.set_blocking(self.descriptor, True)
            write_descriptor(
                self.descriptor, encoded if len(encoded) <= MAX_RECORD_SIZE else b"oversized\n"
            )
        except OSError:
            self.is_enabled = False

    def report_failure(self, reason: str) -> None:
        self.write_record(f"failure\t{clean_field(reason, 200)}\n")

    def get_pytest_fields(self) -> str:
        """Returns the phase and the test, from a value such as "a.py::test_b (setup)"."""
        variable = encoded_environment.get(b"PYTEST_CURRENT_TEST", b"")
        if variable != self.pytest_variable:
            test, _, phase = os.fsdecode(variable).rpartition(" (")
            self.pytest_fields = f"{clean_field(phase[:-1], 10)}\t{clean_field(test[:300], 400)}"
            self.pytest_variable = variable
        return self.pytest_fields

    def describe_caller(self, frame: FrameType | None, library: str) -> str:
        """Returns the fields of a record from the process on. `frame` is the innermost one."""
        frames: list[str] = []
        invocation = None
        is_inside_entry_point = True
        test_fields = self.get_pytest_fields()
        code_cache = self.code_cache
        while frame is not None:
            try:
                entry = code_cache[id(frame.f_code)]
            except KeyError:
                if len(code_cache) >= MAX_CACHED_CODE_OBJECTS:
                    code_cache.clear()
                entry = code_cache[id(frame.f_code)] = classify_code(frame.f_code)
            role = entry[0]
            if not role:
                pass
            elif role == TEST_RUNNER:
                break
            elif role == TEST_PHASE:
                test_fields = describe_unittest(frame, test_fields)
                break
            elif is_inside_entry_point:
                if role == DJANGO_CACHE:
                    library = "django"
                elif role in (USER, USER_ENTRY_POINT):
                    invocation = frame
                    if len(frames) < MAX_FRAMES:
                        frames.append(f"{entry[1]}\t{frame.f_lineno or 0}\t{entry[2]}")
                elif role == ENTRY_POINT:
                    invocation = frame
                elif role == THREAD_POOL or is_awaited_with_timeout():
                    invocation = None  # the caller is whoever waits for the result
                is_inside_entry_point = role < ENTRY_POINT
            frame = frame.f_back
        caller = get_invocation_token(invocation)
        return "\t".join((self.process, caller, test_fields, library, *frames))

    def record_commands(
        self, connection: Any, commands: Sequence[Sequence[Any]], library: str
    ) -> None:
        if not self.is_enabled:
            return
        try:
            port = get_local_port(connection)
            caller = self.describe_caller(sys._getframe(2), library)
            if len(commands) == 1:
                self.write_record(f"commands\t{port}\t{describe_command(commands[0])}\t{caller}\n")
                return
            for start in range(0, len(commands), COMMANDS_PER_RECORD):
                names = map(describe_command, commands[start : start + COMMANDS_PER_RECORD])
                self.write_record(f"commands\t{port}\t{' '.join(names)}\t{caller}\n")
        except Exception as error:
            self.report_failure(f"{type(error).__name__} in the Python hook")


def describe_unittest(frame: FrameType, pytest_fields: str) -> str:
    """Returns the phase and the test of a frame in UNITTEST_PHASES. pytest's name has priority."""
    test = pytest_fields.partition("\t")[2]
    if not test and frame.f_code.co_name.startswith("_call"):
        test = clean_field(frame.f_locals["self"].id(), 400)
    return f"{UNITTEST_PHASES[frame.f_code.co_name]}\t{test}"


def patch_connection_module(module: ModuleType, recorder: Recorder) -> None:
    library = CONNECTION_MODULES[module.__name__]
    connection_class = getattr(module, "AbstractConnection", None) or module.Connection
    # The method that every single command passes. The asyncio cluster bypasses send_command().
    single_name = "send_command" if library == "redis-py" else "pack_command"
    original_single = getattr(connection_class, single_name)
    original_batch = connection_class.pack_commands

    def record_single(self: Any, *arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if sys._getframe(1).f_code.co_name != "pack_commands":
            recorder.record_commands(self, (arguments,), library)
        return original_single(self, *arguments, **options)

    def record_batch(self: Any, commands: Iterable[Sequence[Any]]) -> Any:
        __tracebackhide__ = True
        commands = list(commands)
        recorder.record_commands(self, commands, library)
        return original_batch(self, commands)

    wraps = sys.modules["functools"].wraps
    setattr(connection_class, single_name, wraps(original_single)(record_single))
    connection_class.pack_commands = wraps(original_batch)(record_batch)


class PatchingLoader:
    """Runs a module with its own loader, then patches it."""

    def __init__(self, loader: Any, recorder: Recorder) -> None:
        self.loader = loader
        self.recorder = recorder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        try:
            patch_connection_module(module, self.recorder)
        except Exception:
            self.recorder.report_failure(f"this version of {module.__name__} is not supported")


class PatchingFinder:
    """Gives the modules in CONNECTION_MODULES a PatchingLoader."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in CONNECTION_MODULES:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec:
                spec.loader = PatchingLoader(spec.loader, self.recorder)
                return spec
        return None


def install_hook(records_path: str) -> None:
    sys.meta_path.insert(0, PatchingFinder(Recorder(records_path)))
