"""Every use of TensorRT in our source, against the real bindings of 10.3, 11 and RTX.

Those of 10.3 and 11 are imported over empty stand-ins for NVIDIA's libraries, so only their
signatures are read. `.ci/run` unpacks their wheels in build/tensorrt.
"""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ("export/engines.py", "runtime/backends/tensorrt.py")
OWNERS = {
    "trt": "",
    "self._trt": "",
    "builder": "Builder.",
    "parser": "OnnxParser.",
    "parser.get_error(0)": "ParserError.",
    "profile": "IOptimizationProfile.",
    "config": "IBuilderConfig.",
    "self._runtime": "Runtime.",
    "engine": "ICudaEngine.",
    "self._engine": "ICudaEngine.",
    "self._config": "IRuntimeConfig.",
    "self._cache": "IRuntimeCache.",
    "serialised": "IHostMemory.",
    "self._engines[graph]": "ICudaEngine.",
    "context": "IExecutionContext.",
}
DESCRIBE = """
import importlib, inspect, json, operator, sys
trt = importlib.import_module(sys.argv.pop(1))
def doc(name):
    thing = operator.attrgetter(name)(trt)
    if inspect.isfunction(thing):
        return f"f{inspect.signature(thing)} -> x"
    return (thing.__init__ if inspect.isclass(thing) else thing).__doc__
print(json.dumps({name: doc(name) for name in sys.argv[1:]}))
"""


def uses(paths):
    """Each dotted name, with its number of arguments if it is called."""
    found = {}
    for path in paths:
        nodes = list(ast.walk(ast.parse((ROOT / path).read_text())))
        calls = {node.func: node.args for node in nodes if isinstance(node, ast.Call)}
        for node in (node for node in nodes if isinstance(node, ast.Attribute)):
            text = ast.unparse(node)
            if owner := max((o for o in OWNERS if text.startswith(f"{o}.")), key=len, default=None):
                # The one starred argument is the least, usual and greatest shape.
                count = sum(3 if isinstance(a, ast.Starred) else 1 for a in calls.get(node, ()))
                found[OWNERS[owner] + text[len(owner) + 1 :]] = count if node in calls else None
    return found


def accepts(doc, count):
    for line in (line for line in doc.splitlines() if ") -> " in line):
        parameters = [
            p
            for p in line[line.index("(") + 1 : line.rindex(") -> ")].split(", ")
            if p and not p.startswith("self")
        ]
        if sum(" = " not in p for p in parameters) <= count <= len(parameters):
            return True
    return False


def refused(module, used, environment):
    """The calls that `module` does not accept. A name that it lacks fails here."""
    command = [sys.executable, "-c", DESCRIBE, module, *used]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    docs = json.loads(done.stdout)
    return [n for n, count in used.items() if count is not None and not accepts(docs[n], count)]


def test_tensorrt_for_rtx_has_every_name_and_takes_our_arguments():
    pytest.importorskip("tensorrt_rtx")
    used = uses([*SHARED, "runtime/backends/tensorrt_rtx.py"])
    assert {"IRuntimeCache.deserialize", "IExecutionContext.is_stream_capturable"} < used.keys()
    assert refused("tensorrt_rtx", used, {}) == []


@pytest.mark.parametrize("version", ["10", "11"])
def test_every_name_exists_and_takes_our_arguments(tmp_path, version):
    folder = ROOT / "build/tensorrt" / version
    if not folder.is_dir():
        assert not os.environ.get("CI")
        pytest.skip("needs TensorRT's bindings in build/tensorrt, as .ci/run unpacks them")
    needed = subprocess.check_output(
        ["nm", "-D", folder / "tensorrt_bindings/tensorrt.so"], text=True
    )
    source = "".join(
        f"void {name}() {{}}" for name in re.findall(r" U (?!_?Py)(\w+)$", needed, re.M)
    )
    for name in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        compiler = ["gcc", "-shared", "-xc", "-", "-o", tmp_path / f"lib{name}.so.{version}"]
        subprocess.run(compiler, input=source, text=True, check=True)
    used = uses(SHARED)
    paths = {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": str(tmp_path)}
    assert len(used) > 28
    assert refused("tensorrt_bindings", used, paths) == []
