"""Runs the muster binary against a Cloud, as a user would."""

import json
import os
import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BASKETS = ROOT / "examples"
PATIENCE = float(os.environ.get("RIG_PATIENCE", 300))  # seconds for one command


class Shortfall(Exception):
    """The product did not do what the check asks."""


def expect(condition, message):
    if not condition:
        raise Shortfall(message)


class Muster:
    """One operator: a home folder and a state database of their own."""

    def __init__(self, cloud):
        self.cloud = cloud
        self.binary = Path(os.environ.get("MUSTER", ROOT / "build/muster")).resolve()
        expect(self.binary.is_file(), "muster is not built")
        self.home = Path(tempfile.mkdtemp())
        weakref.finalize(self, shutil.rmtree, self.home, ignore_errors=True)
        inherited = {
            name: value for name, value in cloud.environment().items() if not name.startswith(("XDG_", "MUSTER_"))
        }
        self.environment = inherited | {"HOME": str(self.home), "MUSTER_STATE": str(self.home / "state.db")}

    def command(self, *words):
        return [str(self.binary), *map(str, words)]

    def start(self, *words):
        return subprocess.Popen(
            self.command(*words),
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def attempt(self, *words, timeout=PATIENCE):
        """Returns (exit status, stdout, stderr)."""
        process = self.start(*words)
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            process.kill()
            errors = process.communicate()[1]
            raise Shortfall(f"`muster {words[0]}` still ran after {timeout} s: {errors[-500:]}") from None
        return process.returncode, output, errors

    def run(self, *words):
        status, output, errors = self.attempt(*words)
        expect(status == 0, f"`muster {words[0]}` exited {status}: {' '.join((errors or output).split())[-300:]}")
        return output

    def json(self, *words):
        return json.loads(self.run(*words, "--json"))
