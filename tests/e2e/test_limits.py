"""Input past a limit is refused, in little memory and little work."""

import resource
import subprocess

import pytest

HEAD = "appname: a\nnotifiers: [{name: n}]\n"


def doubling(first, rest, count=40):
    return (
        HEAD
        + "values:\n"
        + first
        + "".join(rest.replace("THIS", str(n + 1)).replace("LAST", str(n)) for n in range(count))
    )


CASES = {
    "size": {"basket.yaml": HEAD + "#" * (17 << 20)},
    "nesting": {"basket.yaml": HEAD + "values: {a: " + "[" * 500_000},
    "many values": {"basket.yaml": HEAD + "values: {a: [" + "1," * 7_000_000 + "]}"},
    "many nulls on a line": {"basket.yaml": HEAD + "values: {a: [" + "{a: ~}," * 600_000 + "]}"},
    "aliases": {"basket.yaml": doubling("  v0: &v0 [x, x]\n", "  vTHIS: &vTHIS [*vLAST, *vLAST]\n")},
    "nested aliases": {"basket.yaml": doubling("  v0: &v0 [x]\n", "  vTHIS: &vTHIS [*vLAST]\n", 200)},
    "growing text": {"basket.yaml": doubling("  v0: xxxxxxxx\n", "  vTHIS: ${{ values.vLAST + values.vLAST }}\n")},
    "growing lists": {"basket.yaml": doubling("  v0: [1]\n", "  vTHIS: ${{ [values.vLAST, values.vLAST] }}\n")},
    "deepening lists": {
        "basket.yaml": doubling("  v0: 1\n", "  vTHIS: ${{ " + "[" * 90 + "values.vLAST" + "]" * 90 + " }}\n", 2000)
    },
    "parentheses": {"basket.yaml": HEAD + "outputs:\n  a: ${{ " + "(" * 500_000},
    "operators": {"basket.yaml": HEAD + "outputs:\n  a: ${{ " + "1+" * 500_000 + "1 }}"},
    "entries": {
        "basket.yaml": HEAD + "msg_queues:\n" + "- {name: 'q${{ each.key }}', for_each: '${{ range(150000) }}'}\n" * 2
    },
    "modules": {"basket.yaml": HEAD + "modules: [{name: a, source: basket.yaml}, {name: b, source: basket.yaml}]"},
    "wide modules": {
        "basket.yaml": HEAD
        + "modules: [{name: 'm${{ each.key }}', for_each: '${{ range(1000) }}', source: part.yaml}]",
        "part.yaml": "notifiers: [{name: 'n${{ each.key }}', for_each: '${{ range(1000) }}'}]",
    },
    "includes": {"basket.yaml": HEAD + "<%= include('basket.yaml') %>"},
    "branching includes": {"basket.yaml": HEAD + "<%= include('0.inc') %>", "30.inc": ""}
    | {f"{n}.inc": f"<%= include('{n + 1}.inc') %>" * 2 for n in range(30)},
    "templates": {"basket.yaml": HEAD + "outputs:\n  a: ${{ template('t') }}", "t": "${{ template('t') }}"},
}


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize("name", CASES)
def test_refused(muster, name):
    for path, text in CASES[name].items():
        (muster.home / path).write_text(text)
    command = muster.command("validate", muster.home / "basket.yaml")
    done = subprocess.run(command, env=muster.environment, capture_output=True, text=True, preexec_fn=confine)
    assert done.returncode == 1
    assert any(word in done.stderr for word in ("limit", "nested more than")), done.stderr[:300]
