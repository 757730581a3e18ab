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


def dotted_name(attribute):
    """TensorRT's name for an attribute in our source, or None if it is not one of TensorRT's."""
    text = ast.unparse(attribute)
    owners = [owner for owner in OWNERS if text.startswith(f"{owner}.")]
    if not owners:
        return None
    owner = max(owners, key=len)
    return OWNERS[owner] + text.removeprefix(f"{owner}.")


def count_arguments(call):
    """The one starred argument is three: the least, usual and greatest shape."""
    return sum(3 if isinstance(argument, ast.Starred) else 1 for argument in call.args)


def uses(paths):
    """Each dotted name, with its number of arguments if it is called."""
    found = {}
    for path in paths:
        nodes = list(ast.walk(ast.parse((ROOT / path).read_text())))
        counts = {node.func: count_arguments(node) for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            name = dotted_name(node) if isinstance(node, ast.Attribute) else None
            if name:
                found[name] = counts.get(node)
    return found


def accepts(docstring, count):
    """Whether any of the signatures in a docstring takes so many arguments."""
    for signature in re.findall(r"\((.*)\) -> ", docstring):
        parameters = [text for text in signature.split(", ") if text]
        given = [text for text in parameters if not text.startswith("self")]
        required = [text for text in given if " = " not in text]
        if len(required) <= count <= len(given):
            return True
    return False


def refused(module, used, environment):
    """The calls that `module` does not accept. A name that it lacks fails here."""
    command = [sys.executable, "-c", DESCRIBE, module, *used]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    docstrings = json.loads(done.stdout)
    calls = {name: count for name, count in used.items() if count is not None}
    return [name for name, count in calls.items() if not accepts(docstrings[name], count)]


def build_empty_libraries(bindings, version, folder):
    """They have each function that `bindings` needs of NVIDIA's libraries."""
    symbols = subprocess.check_output(["nm", "-D", bindings], text=True)
    needed = re.findall(r" U (?!_?Py)(\w+)$", symbols, re.M)
    source = "".join(f"void {name}() {{}}" for name in needed)
    for name in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        compiler = ["gcc", "-shared", "-xc", "-", "-o", folder / f"lib{name}.so.{version}"]
        subprocess.run(compiler, input=source, text=True, check=True)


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
    build_empty_libraries(folder / "tensorrt_bindings/tensorrt.so", version, tmp_path)
    used = uses(SHARED)
    paths = {"PYTHONPATH": str(folder), "LD_LIBRARY_PATH": str(tmp_path)}
    assert len(used) > 28
    assert refused("tensorrt_bindings", used, paths) == []
