"""The installer's commands, recorded and not run. `.ci/jetpack` runs the Jetson's for real."""

import sys
from pathlib import Path

import pytest

from deploy import install

# What a JetPack's Python prints, by a piece of the program that it is given.
ANSWERS = {
    "requires": "numpy>=1.26\nopencv-python-headless>=4.8\nonnx",
    "numpy.__version__": "1",
}


@pytest.fixture
def commands(monkeypatch):
    recorded = []

    def record(*words):
        recorded.append(" ".join(map(str, words)))

    def answer(python, program):
        for piece, printed in ANSWERS.items():
            if piece in program:
                return printed
        return ""

    monkeypatch.setattr(install, "run", record)
    monkeypatch.setattr(install, "ask", answer)
    monkeypatch.setattr(install, "check_command", lambda venv: None)
    return recorded


@pytest.mark.parametrize(("release", "cuda"), [("R36", 12), ("R39", 13)])
def test_a_jetson_keeps_its_own_opencv_numpy_and_tensorrt(
    commands, tmp_path, monkeypatch, release, cuda
):
    (tmp_path / "release").write_text(f"# {release} (release), REVISION: 4.3")
    monkeypatch.setattr(install, "TEGRA_RELEASE", tmp_path / "release")
    install.main(["jetson"])
    make_environment, upgrade_pip, install_package, install_requirements = commands
    assert "--system-site-packages" in make_environment
    assert upgrade_pip.endswith("--upgrade pip")
    assert "--no-deps" in install_package
    assert install_requirements.endswith(f"numpy>=1.26 onnx numpy<2 cuda-bindings=={cuda}.*")


def test_another_machine_is_not_taken_for_a_jetson(commands, tmp_path, monkeypatch):
    monkeypatch.setattr(install, "TEGRA_RELEASE", tmp_path / "none")
    with pytest.raises(SystemExit, match="not a Jetson"):
        install.main(["jetson"])
    assert not commands


def test_rtx_removes_both_onnx_runtimes_before_installing_one(commands):
    install.main(["rtx", "--train"])
    *_, install_package, remove_runtimes, install_runtime = commands
    assert install_package.endswith("[tensorrt-rtx,train]")
    assert remove_runtimes.endswith("uninstall -y onnxruntime onnxruntime-gpu")
    assert "install onnxruntime-gpu" in install_runtime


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


def test_the_requirements_leave_out_the_extras():
    requirements = install.requirements(Path(sys.executable))
    assert any(requirement.startswith("numpy") for requirement in requirements)
    assert not any(requirement.startswith("torch") for requirement in requirements)
