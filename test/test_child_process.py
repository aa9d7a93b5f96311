"""Work in a child process gives its result or one line, and never outlives its parent."""

import os
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from glass_perception.errors import GlassError
from glass_perception.inference.child_process import call_in_child

# No __main__ guard, as in a user's script.
SCRIPT = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
from glass_perception.inference.child_process import call_in_child
try:
    call_in_child("a nap", exec, "import os, time; print(os.getpid(), flush=True); time.sleep(200)")
except KeyboardInterrupt:
    pass
"""


def test_a_large_result_comes_back_and_printing_does_not_disturb_it(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit('a file of the user, in the working directory')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(filter(None, sys.path)))
    assert call_in_child("work", eval, "print('noise') or bytes(10**7)") == bytes(10**7)


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("raise ValueError('the cause\\na page of advice')", "the cause"),
        ("import os; os._exit(3)", "work ended with status 3"),
        ("import signal; signal.raise_signal(9)", "work ended by signal 9; is the memory full?"),
    ],
)
def test_a_failure_is_one_line(code, line, capfd):
    with pytest.raises(GlassError) as raised:
        call_in_child("work", exec, code)
    assert (str(raised.value), capfd.readouterr().err) == (line, "")


def test_a_missing_library_keeps_its_name():
    with pytest.raises(ModuleNotFoundError) as raised:
        call_in_child("work", import_module, "absent_library")
    assert raised.value.name == "absent_library"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_child_ends_silently_with_its_parent(tmp_path, number):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, script], env=environment, start_new_session=True, **pipes
    ) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        os.killpg(parent.pid, number)  # as a terminal sends Ctrl-C
        assert parent.communicate(timeout=60)[0] == b""  # the pipe stays open while the child lives
