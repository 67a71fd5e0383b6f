"""Times muster beside OpenTofu on the same stack. Usage: bench.py SCENARIO [NAME=VALUE ...]

SCENARIO is web, workshop or wide. Each tool gets a fresh emulated account with 50 ms added to every
call. OpenTofu runs at -parallelism=100, ten times its default. TOFU_ENV names a conda environment
holding opentofu and terraform-provider-aws. A tool that is absent is left out.
"""

import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from census import census
from cloud import Cloud, isolate
from product import BASKETS, Muster, Shortfall

LATENCY = 0.05
PLAN_RUNS = 3


def tree_peak(pid):
    """Peak resident bytes of a process and its live descendants, added up."""
    try:
        own = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    except OSError:
        return 0
    return (int(own[1]) * 1024 if own else 0) + sum(map(tree_peak, children.split()))


def measure(cloud, command, environment, folder):
    """Wall and CPU seconds, peak memory of the process tree, and calls."""
    calls, before, start, peak = len(cloud.calls), os.times(), time.monotonic(), 0
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, tree_peak(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command[:2]} exited {process.returncode}: {log.read().decode()[-600:]}")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return {"wall_s": time.monotonic() - start, "cpu_s": cpu, "peak_mb": peak / 1e6, "calls": len(cloud.calls) - calls}


def cycle(cloud, environment, folder, up, plan, down):
    figures = {"up": measure(cloud, up, environment, folder)}
    plans = [measure(cloud, plan, environment, folder) for _ in range(PLAN_RUNS)]
    figures["plan"] = {name: statistics.median(run[name] for run in plans) for name in plans[0]}
    figures["down"] = measure(cloud, down, environment, folder)
    return figures


def time_muster(cloud, scenario, values):
    muster, basket = Muster(cloud), BASKETS / f"{scenario}.yaml"
    given = [word for value in values for word in ("-p", value)]
    return cycle(
        cloud,
        muster.environment,
        muster.home,
        muster.command("up", basket, *given, "--yes"),
        muster.command("plan", basket, *given, "--detailed-exitcode"),
        muster.command("down", basket, "--yes"),
    )


def time_tofu(cloud, scenario, values):
    if "TOFU_ENV" not in os.environ:
        raise Shortfall("TOFU_ENV is not set")
    prefix, environment = Path(os.environ["TOFU_ENV"]), cloud.environment()
    tofu = str(prefix / "bin/tofu")
    flags = ["-parallelism=100", "-no-color", *(f"-var={value}" for value in values)]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(Path(__file__).parent / "peer" / scenario / "main.tf", folder)
        measure(cloud, [tofu, "init", f"-plugin-dir={prefix / 'plugins'}"], environment, folder)
        return cycle(
            cloud,
            environment,
            folder,
            [tofu, "apply", "-auto-approve", *flags],
            [tofu, "plan", *flags],
            [tofu, "destroy", "-auto-approve", *flags],
        )


def main(scenario, *values):
    isolate()
    cloud, results = Cloud(LATENCY), {}
    for tool, timer in (("muster", time_muster), ("opentofu", time_tofu)):
        cloud.reset()
        census(cloud)  # loads the emulator's services, so that neither tool pays for it
        try:
            results[tool] = timer(cloud, scenario, values)
        except Shortfall as absent:
            print(f"{tool} left out: {absent}")
    for tool, steps in results.items():
        for step, figures in steps.items():
            print(f"{tool:9}{step:5}", *(f"{name} {value:8.2f}" for name, value in figures.items()), sep="  ")
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
