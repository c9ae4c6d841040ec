"""screenshot.py RESPSCOPE CAPTURE OUTPUT.png: renders four screens of the TUI.

Needs tmux, chromium and the font DejaVu Sans Mono.
"""

import html
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS, ROWS = 80, 24
CELL_WIDTH, CELL_HEIGHT, PADDING, GAP = 8, 16, 6, 4  # pixels
KEYS_BEFORE_EACH_SCREEN = ([], ["Enter"], ["NPage", *["Down"] * 8], ["q", "6"])
REDRAW_TIME_S = 2
FOREGROUND, BACKGROUND = "#dcdcdc", "#17191d"
STYLE = f"""
body {{ margin: 0; background: #888; display: grid; grid: auto auto / auto auto; gap: {GAP}px }}
div {{ padding: {PADDING}px; background: {BACKGROUND}; display: grid;
       grid: repeat({ROWS}, {CELL_HEIGHT}px) / repeat({COLUMNS}, {CELL_WIDTH}px);
       font: 13.3px/{CELL_HEIGHT}px "DejaVu Sans Mono"; white-space: pre }}"""


def convert_color(index: int) -> str:
    """`index` is one of xterm's 256 colors."""
    if index < 16:
        levels = [(index >> bit & 1) * (255 if index > 7 else 220) for bit in range(3)]
    elif index < 232:
        levels = [(0, 95, 135, 175, 215, 255)[(index - 16) // unit % 6] for unit in (36, 6, 1)]
    else:
        levels = [8 + 10 * (index - 232)] * 3
    return "#" + bytes(levels).hex()


def apply_attributes(style: dict[str, str], parameters: str) -> None:
    """Applies the `parameters` of one SGR sequence to the CSS properties `style`."""
    codes = iter(int(code or 0) for code in parameters.split(";"))
    for code in codes:
        name = "color" if code // 10 in (3, 9) else "background"
        if code == 0:
            style.clear()
        elif code == 1:
            style["font-weight"] = "bold"
        elif code in (38, 48):
            next(codes)
            style[name] = convert_color(next(codes))
        elif code in (39, 49):
            style.pop(name, None)
        elif code >= 30:
            style[name] = convert_color(code % 10 + (8 if code >= 90 else 0))


def convert_screen(screen: str) -> str:
    cells = []
    style: dict[str, str] = {}
    for row, line in enumerate(screen.splitlines(), 1):
        column = 0
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not character:
                apply_attributes(style, parameters)
                continue
            column += 1
            properties = {"color": FOREGROUND, "grid-area": f"{row}/{column}", **style}
            css = ";".join(map(":".join, properties.items()))
            cells.append(f'<span style="{css}">{html.escape(character)}</span>')
    return f"<div>{''.join(cells)}</div>"


def capture_screens(respscope: str, capture: Path, socket: Path) -> list[str]:
    def run_tmux(*arguments: str) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(socket), *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    environment = ["env", "-i", "TERM=tmux-256color", "LANG=C.UTF-8", "TZ=UTC"]
    window = ["-x", str(COLUMNS), "-y", str(ROWS), "-c", str(capture.parent)]
    run_tmux("new-session", "-d", *window, *environment, respscope, "-r", capture.name)
    screens = []
    try:
        for keys in KEYS_BEFORE_EACH_SCREEN:
            run_tmux("send-keys", *keys)
            time.sleep(REDRAW_TIME_S)
            screens.append(run_tmux("capture-pane", "-p", "-e", "-N"))
    finally:
        run_tmux("kill-server")
    return screens


def write_screenshot(respscope: Path, capture: Path, output: Path) -> None:
    width = 2 * (COLUMNS * CELL_WIDTH + 2 * PADDING) + GAP
    height = 2 * (ROWS * CELL_HEIGHT + 2 * PADDING) + GAP
    with tempfile.TemporaryDirectory() as directory:
        screens = capture_screens(str(respscope), capture, Path(directory, "tmux"))
        page = Path(directory, "page.html")
        body = "".join(map(convert_screen, screens))
        page.write_text(f"<!doctype html><meta charset=utf-8><style>{STYLE}</style>{body}")
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--disable-lcd-text"]
        options += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={directory}"]
        options += [f"--window-size={width},{height}", f"--screenshot={output}"]
        subprocess.run(["chromium", *options, page], check=True, capture_output=True)


write_screenshot(*(Path(argument).resolve() for argument in sys.argv[1:]))
