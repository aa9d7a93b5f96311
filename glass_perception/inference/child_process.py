"""Calls a function in a fresh Python, so that the libraries and memory that it needs end with it."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from glass_perception.errors import GlassError, first_line

Result = TypeVar("Result")

# Not multiprocessing, which would run the user's script a second time.
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import _serve; _serve(int(sys.argv[1]))"


def call_in_child(job: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """`job` names the work in the error for a child that dies. No file is written."""
    reading, writing = os.pipe()
    with open(reading, "rb") as answers:  # noqa: PTH123
        try:
            # In a session of its own, Ctrl-C reaches only this process, which then ends the child.
            child = subprocess.Popen(
                [sys.executable, "-c", _START, str(writing), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                bufsize=0,
                pass_fds=[writing],
                start_new_session=True,
            )
        finally:
            os.close(writing)
        with child:
            try:
                assert child.stdin is not None
                pickle.dump((function, arguments), child.stdin)
                result, error = pickle.load(answers)
            except (BrokenPipeError, EOFError, pickle.UnpicklingError):
                status = child.wait()
                how = f"by signal {-status}; is the memory full?" if status < 0 else f"with status {status}"
                raise GlassError(f"{job} ended {how}") from None
            finally:
                child.kill()
                child.wait()
    if error is not None:
        raise error
    return cast(Result, result)


def _serve(writing: int) -> None:
    answer: tuple[Any, Exception | None]
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        answer = function(*arguments), None
    except ModuleNotFoundError as error:
        answer = None, ModuleNotFoundError(first_line(error), name=error.name)
    except ImportError as error:
        answer = None, ImportError(first_line(error))
    except Exception as error:
        answer = None, GlassError(first_line(error))
    try:
        with open(writing, "wb") as answers:
            pickle.dump(answer, answers)
    finally:
        os._exit(0)  # also where the parent has gone, which is worth no traceback


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent ends, even by SIGKILL
    os._exit(1)
