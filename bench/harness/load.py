"""Drives the load generator, which pauses around its measured part so the server can be read."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from .process import pinned
from .settings import BUILD, BenchError, Settings

PROGRAM = BUILD / "bench/bin/load"


class Load:
    """No wait here needs a limit: the generator gives up by itself."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout and process.stderr
        self.pid = process.pid
        self._process = process
        self._input = process.stdin
        self._output = process.stdout
        self._errors = process.stderr

    def await_pause(self) -> dict[str, float]:
        """Returns the generator's report, once it has no request under way."""
        line = self._output.readline()
        if not line:
            raise self._failure()
        return dict(json.loads(line))

    def run_phase(self) -> dict[str, float]:
        self.resume()
        return self.await_pause()

    def resume(self) -> None:
        with suppress(BrokenPipeError):
            self._input.write("\n")
            self._input.flush()

    def finish(self) -> None:
        """Lets the generator make its last checks."""
        self.resume()
        if self._process.wait() != 0:
            raise self._failure()

    def _failure(self) -> BenchError:
        return BenchError(self._errors.read().strip() or "the load generator died")


@contextmanager
def supervising(command: Sequence[str], settings: Settings) -> Iterator[Load]:
    """Gives a generator that has connected and warmed up. Each of its phases has to be run."""
    with pinned(command, settings.load_core) as process:
        load = Load(process)
        load.await_pause()
        yield load
        load.finish()


def loading(
    address: str, arguments: Sequence[str], settings: Settings
) -> AbstractContextManager[Load]:
    return supervising([str(PROGRAM), address, "--supervised", *arguments], settings)


@contextmanager
def holding(
    address: str, connections: int, settings: Settings, arguments: Sequence[str] = ()
) -> Iterator[None]:
    """Keeps connections open that have made one request each, and checks that they lasted."""
    idle = ["--idle", f"--connections={connections}", "--seconds=0"]
    with loading(address, [*idle, *arguments], settings) as load:
        yield
        load.run_phase()
