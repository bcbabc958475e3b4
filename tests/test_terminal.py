"""The command as a process: what it imports, pipes, terminals and Ctrl-C."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals and pseudo-terminals")

SIMULATE = ["simulate", "ou", "--params", "kappa=1,mu=0,sigma=1", "--x0", "0", "--dt", "1"]
ENDLESS = [*SIMULATE, "-n", "1000000", "--method", "euler", "--substeps", "100000"]  # in one call of compiled code
# Says when it is about to import or to replace what its first argument names, and stays there.
PAUSING = """
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background would ignore it
place = sys.argv.pop(1)
def watch(event, given):
    if event in ("import", "os.rename") and str(given[event != "import"]).endswith(place):
        print(flush=True); time.sleep(60)
sys.addaudithook(watch)
from lamperti.cli import main
sys.exit(main())
"""


def started(arguments, folder, program=("-m", "lamperti"), **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen([sys.executable, *program, *arguments], cwd=folder, **streams)


def test_help_imports_nothing_slow(python):
    program = "import sys; from lamperti.cli import parsers; parsers(); print(*sys.modules)"
    assert not {"numpy", "pandas", "sympy", "tqdm", "matplotlib", "importlib.metadata"} & {*python(program).split()}


def test_a_closed_pipe_is_quiet(tmp_path):
    with started([*SIMULATE, "-n", "100000"], tmp_path) as process:
        assert process.stdout.readline() == b"t,x\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 141)


def test_a_log_behind_dev_stdout_is_added_to(tmp_path):
    (tmp_path / "log").write_text("before\n")
    with (tmp_path / "log").open("a") as log:
        program = ("-c", "from lamperti.output.writing import write_file; write_file('/dev/stdout', b'after')")
        assert started([], tmp_path, program, stdout=log, stderr=None).wait(60) == 0
    assert (tmp_path / "log").read_text() == "before\nafter"


@pytest.mark.parametrize(("place", "code"), [("numpy", -signal.SIGINT), (".o", -signal.SIGINT), ("old.csv", 130)])
def test_ctrl_c_while_importing_compiling_and_writing(place, code, tmp_path, tmp_path_factory, monkeypatch):
    if place == ".o":
        monkeypatch.setenv("LAMPERTI_CACHE_DIR", str(tmp_path_factory.mktemp("cold")))
    (tmp_path / "old.csv").write_text("precious")
    with started([place, *SIMULATE, "-n", "9", "-o", "old.csv"], tmp_path, ("-c", PAUSING)) as process:
        assert process.stdout.readline() == b"\n"
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait(30)) == (b"", code)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_terminal_shows_progress_and_ctrl_c_stops_compiled_code(tmp_path):
    import pty
    import termios

    screen, line = pty.openpty()
    termios.tcsetwinsize(line, (24, 80))
    with started(["nowhere", *ENDLESS], tmp_path, ("-c", PAUSING), stderr=line) as process:
        os.close(line)
        try:
            shown = b""
            while b"simulating: 00:0" not in shown:
                shown += os.read(screen, 1000)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT and not process.stdout.read()
        finally:
            process.kill()
            os.close(screen)
