#!/usr/bin/env python3
"""Writes commands.def from what real servers say about their commands.

usage: generate.py SERVER_PROGRAM... > commands.def

Each program (redis-server, valkey-server) is started as a server and as a sentinel, and asked for
COMMAND and COMMAND DOCS through redis-cli 7 or later. table.c names the columns.
"""

import contextlib
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FLAGS = {"readonly": "READS", "write": "WRITES", "blocking": "BLOCKS", "admin": "ADMIN",
         "movablekeys": "MOVABLE", "pubsub": "PUBSUB"}
TYPES = {"generic": "ANY", "string": "STRING", "bitmap": "STRING", "hyperloglog": "STRING",
         "hash": "HASH", "list": "LIST", "set": "SET", "sorted-set": "SORTED_SET",
         "geo": "SORTED_SET", "stream": "STREAM"}

# What the servers do not say. A container is listed for the sake of its misspelt subcommands.
SCRIPTS = {"EVAL", "EVAL_RO", "EVALSHA", "EVALSHA_RO", "FCALL", "FCALL_RO"}
SECRETS = {"AUTH", "HELLO", "MIGRATE", "ACL", "ACL DELUSER", "ACL DRYRUN", "ACL GENPASS",
           "ACL GETUSER", "ACL LIST", "ACL SETUSER", "COMMAND GETKEYS", "COMMAND GETKEYSANDFLAGS",
           "COMMANDLOG GET", "CONFIG", "CONFIG GET", "CONFIG SET", "MODULE LOAD", "MODULE LOADEX",
           "SENTINEL", "SENTINEL CONFIG", "SENTINEL SET", "SLOWLOG GET"}
COUNTS = re.compile(r"num-?(keys|fields|ids)")


@contextlib.contextmanager
def running(program, *options):
    """Yields a function that sends one command to a fresh server."""
    with tempfile.TemporaryDirectory() as folder:
        socket, config = Path(folder, "socket"), Path(folder, "config")
        config.write_text(f"port 0\nunixsocket {socket}\ndir {folder}\n")
        server = subprocess.Popen([program, config, *options], stdout=subprocess.DEVNULL)
        try:
            while not socket.exists():
                if server.poll() is not None:
                    sys.exit(f"{program} did not start")
                time.sleep(0.05)
            yield lambda *words: json.loads(
                subprocess.check_output(["redis-cli", "-s", socket, "--json", *words]))
        finally:
            server.terminate()
            server.wait()


def has(argument, flag):
    return flag in argument.get("flags", ())


def width(argument):
    """The fewest words in one repeat of an argument, less its own token."""
    parts = argument.get("arguments", ())
    if argument["type"] == "oneof":
        return min(width(part) + ("token" in part) for part in parts)
    if argument["type"] == "block":
        return sum(width(part) + ("token" in part) for part in parts if not has(part, "optional"))
    return 0 if argument["type"] == "pure-token" else 1


def elements(arguments, position):
    """Where the repeating part starts when no option is given, and the words in each repeat."""
    for index, argument in enumerate(arguments):
        is_option = has(argument, "optional") and "token" in argument
        start = position + ("token" in argument)
        if has(argument, "multiple") and not is_option:
            # STREAMS has a list of keys and a list of ids, which grow together.
            lists = [part for part in arguments[index:]
                     if has(part, "multiple") and not has(part, "optional")]
            return start, sum(map(width, lists)) or width(argument) or 1
        if not has(argument, "optional"):
            if argument["type"] == "block" and any(found := elements(argument["arguments"], start)):
                return found
            position = start + width(argument)
    return 0, 0


def starts_with_word(argument):
    if "token" in argument:
        return True
    if argument["type"] == "oneof":
        return all(map(starts_with_word, argument["arguments"]))
    return argument["type"] == "block" and starts_with_word(argument["arguments"][0])


def choices(argument):
    """The forms that one argument may take, in the notation of options.c."""
    if argument["type"] == "oneof":
        parts = sorted(argument["arguments"], key=starts_with_word, reverse=True)
        forms = [form for part in parts for form in choices(part)]
    elif argument["type"] == "block":
        forms = [syntax(argument["arguments"])]
    elif argument["type"] == "pure-token":
        forms = [""]
    else:
        forms = ["#" if COUNTS.fullmatch(argument["name"]) else "_"]
    if has(argument, "multiple") and not has(argument, "multiple_token"):
        if all(re.fullmatch("[_ ]+", form) for form in forms):
            forms = [f"@{width(argument)}"]
        elif "token" in argument or not has(argument, "optional"):
            forms = [f"[{'|'.join(forms)}]"]
    if "token" not in argument:
        return forms
    token = argument["token"].upper()
    return [f"{token if token.strip(chr(34)) else '_'} {group(forms, '()')}".strip()]


def group(forms, brackets):
    forms = list(dict.fromkeys(forms))
    if len(forms) == 1 and brackets == "()":
        return forms[0]
    return brackets[0] + "|".join(forms) + brackets[1]


def syntax(arguments, outermost=False):
    items = []
    for named, run in itertools.groupby(arguments, starts_with_word):
        run = list(run)
        # Servers take neighbouring options, and the clauses that end a command, in any order.
        any_order = (all(has(argument, "optional") for argument in run)
                     or outermost and run[-1] is arguments[-1])
        if named and len(run) > 1 and any_order:
            items.append(group([form for argument in run for form in choices(argument)], "[]"))
        else:
            items += [group(choices(argument), "[]" if has(argument, "optional")
                            or has(argument, "multiple_token") else "()") for argument in run]
    return " ".join(items)


def option_syntax(arguments):
    """The syntax as far as its last fixed word."""
    text = re.sub(r"(^| )[][_#@\d ()|]*$", lambda tail: "" if balanced(tail[0]) else tail[0],
                  syntax(arguments, outermost=True))
    # The docs of the vector commands show a counted list of numbers as a single argument.
    text = re.sub(r"\((ELE\|)?FP32\|VALUES\) _", r"(ELE _|FP32 _|VALUES # @1)", text)
    # Nothing counts XCLAIM's ids, so they end where an option begins.
    return text if "#" in text else re.sub(r"@1 \[(.*)\]$", r"[\1|_]", text)


def balanced(text):
    return text.count("[") + text.count("(") == text.count("]") + text.count(")")


def key_columns(info):
    """First key, last key, step, and the position of a count of further keys."""
    first, last, step = info[3:6]
    count_at = 0
    for spec in info[8]:
        if "not_key" in spec["flags"]:
            return 0, 0, 0, 0
        if spec["find_keys"]["type"] == "keynum":
            count_at = spec["begin_search"]["spec"]["index"]
            step = spec["find_keys"]["spec"]["keystep"]
    return first, last, step, count_at


def describe(info, docs):
    """Yields a row for a command, and one for each of its subcommands."""
    name = info[0].upper().replace("|", " ")
    flags = [flag for word, flag in FLAGS.items() if word in info[2]]
    flags += ["CONTAINER"] * bool(info[9]) + ["SCRIPT"] * (name in SCRIPTS)
    flags += ["SECRETS"] * (name in SECRETS)
    keys = key_columns(info)
    has_keys = any(keys) or "MOVABLE" in flags
    data_type = TYPES.get(docs.get("group"), "OTHER") if has_keys else "NONE"
    arguments = docs.get("arguments", [])
    yield {"name": name, "arity": info[1], "flags": flags, "keys": keys,
           "elements": elements(arguments, len(name.split())),
           "type": "ANY" if name in SCRIPTS | {"WATCH"} else data_type,
           "syntax": option_syntax(arguments)}
    for subcommand in info[9]:
        yield from describe(subcommand, docs["subcommands"][subcommand[0]])


def merge(row, other):
    """Widens a row so that it also fits another server's form of the command."""
    if row["arity"] != other["arity"]:
        row["arity"] = -min(abs(row["arity"]), abs(other["arity"]))
    if "CONTAINER" in other["flags"] and "CONTAINER" not in row["flags"]:
        row["flags"].append("CONTAINER")
    row["syntax"] = max(row["syntax"], other["syntax"],
                        key=lambda text: len(set(re.findall("[A-Z]+", text))))


def line(row):
    columns = [re.sub(r"\W", "_", row["name"]), f'"{row["name"]}"', " | ".join(row["flags"]) or 0,
               row["arity"], *row["keys"], *row["elements"], row["type"], f'"{row["syntax"]}"']
    return f"COMMAND({', '.join(map(str, columns))})"


def main(programs):
    rows, versions = {}, []
    for program, mode in itertools.product(programs, ([], ["--sentinel"])):
        with running(program, *mode) as ask:
            docs = {name.lower(): entry for name, entry in ask("COMMAND", "DOCS").items()}
            for info in ask("COMMAND"):
                for row in describe(info, docs[info[0].lower()]):
                    merge(rows.setdefault(row["name"], row), row)
            if not mode:
                versions.append("{server} {version}".format(**ask("HELLO", "3")))
    print(f"/* Written by generate.py from {' and '.join(versions)}. Do not edit. */")
    print("\n".join(line(rows[name]) for name in sorted(rows)))


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
