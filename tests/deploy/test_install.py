"""The installer's commands, recorded and not run. `.ci/jetpack` runs the Jetson's for real."""

import configparser
import shlex
from pathlib import Path

import pytest
import typer.main

from deploy import install
from fs6d_edge.cli.main import app


@pytest.fixture
def commands(monkeypatch):
    ran, answers = [], {"requires": "numpy>=1.26\nopencv-python-headless>=4.8\nonnx", "numpy;": "1"}
    monkeypatch.setattr(install, "run", lambda *words: ran.append(" ".join(map(str, words))))
    monkeypatch.setattr(
        install, "ask", lambda _, code: next((a for k, a in answers.items() if k in code), "")
    )
    monkeypatch.setattr(install, "check_command", lambda venv: ran.append("check"))
    return ran


@pytest.mark.parametrize(("release", "cuda"), [("R36", 12), ("R39", 13)])
def test_a_jetson_keeps_its_own_opencv_numpy_and_tensorrt(
    commands, tmp_path, monkeypatch, release, cuda
):
    (tmp_path / "release").write_text(f"# {release} (release), REVISION: 4.3")
    monkeypatch.setattr(install, "TEGRA_RELEASE", tmp_path / "release")
    install.main(["jetson"])
    assert "--system-site-packages" in commands[0]
    assert commands[1].endswith("--upgrade pip") and "--no-deps" in commands[2]
    assert commands[3].endswith(f"numpy>=1.26 onnx numpy<2 cuda-bindings=={cuda}.*")


def test_another_machine_is_not_taken_for_a_jetson(commands, tmp_path, monkeypatch):
    monkeypatch.setattr(install, "TEGRA_RELEASE", tmp_path / "none")
    with pytest.raises(SystemExit, match="not a Jetson"):
        install.main(["jetson"])
    assert not commands


def test_rtx_removes_both_onnx_runtimes_before_installing_one(commands):
    install.main(["rtx", "--train"])
    assert commands[2].endswith("[tensorrt-rtx,train]")
    assert commands[3].endswith("uninstall -y onnxruntime onnxruntime-gpu")
    assert "install onnxruntime-gpu" in commands[4]


@pytest.mark.parametrize(
    ("script", "cause"),
    [(None, "pip made no"), ("echo 'No module named cv2' >&2; exit 1", "No module named cv2")],
)
def test_an_install_that_leaves_no_working_command_fails(tmp_path, monkeypatch, script, cause):
    monkeypatch.setattr(install, "run", lambda *_: None)
    if script:
        command = tmp_path / "bin/fs6d-edge"
        command.parent.mkdir()
        command.write_text(f"#!/bin/sh\n{script}\n")
        command.chmod(0o755)
    with pytest.raises(SystemExit, match=cause):
        install.main(["rtx", "--venv", str(tmp_path)])


def test_a_build_that_installs_another_package_fails(monkeypatch):
    monkeypatch.setattr(install, "ask", lambda *_: None)
    with pytest.raises(SystemExit, match="did not install fs6d-edge"):
        install.requirements(Path("python"))


def test_the_service_gives_options_that_run_has():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(Path(install.__file__).with_name("fs6d-edge.service"))
    words = shlex.split(
        unit["Service"]["ExecStart"] + " " + unit["Service"]["Environment"].strip('"').split("=")[1]
    )
    known = {
        name
        for option in typer.main.get_command(app).commands[words[1]].params
        for name in option.opts
    }
    assert (
        {word for word in words if word.startswith("--")}
        == {"--serve", "--quiet", "--camera"}
        <= known
    )
