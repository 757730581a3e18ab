"""Install fs6d-edge for a GPU, in a virtual environment.

python3 deploy/install.py jetson|rtx [--venv FOLDER] [--train]

pip cannot do this alone: extras only add packages, and these machines need some left out.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
TEGRA_RELEASE = Path("/etc/nv_tegra_release")
_JETPACK_6_L4T = 36  # its major release of Linux for Tegra
# An extra's requirements have a marker, after a semicolon.
_PRINT_REQUIREMENTS = """
from importlib.metadata import requires
for requirement in requires("fs6d-edge"):
    if ";" not in requirement:
        print(requirement)
"""
_START_AFRESH = "Delete the virtual environment, and run this again."


def run(*command: object) -> None:
    """Show a command and run it. Its failure ends the install."""
    print("+", *command, flush=True)
    done = subprocess.run([str(word) for word in command])
    if done.returncode:
        sys.exit("error: The command above failed. Mend what it reports, and run this again.")


def ask(python: Path, program: str) -> str | None:
    """What the program prints, or None if it fails."""
    done = subprocess.run(
        [python, "-c", program], capture_output=True, text=True, cwd=python.parent
    )
    return None if done.returncode else done.stdout.strip()


def make_environment(venv: Path, *options: str) -> Path:
    """A virtual environment with a recent pip. Returns its Python."""
    run(sys.executable, "-m", "venv", *options, venv)
    python = venv / "bin/python"
    # Ubuntu 22.04's pip lets the system's setuptools into a build. That one cannot read
    # pyproject.toml, and installs an empty package called UNKNOWN without complaint.
    run(python, "-m", "pip", "install", "--upgrade", "pip")
    return python


def requirements(python: Path) -> list[str]:
    """What the installed fs6d-edge needs, without its extras."""
    answer = ask(python, _PRINT_REQUIREMENTS)
    if not answer:
        sys.exit(f"error: pip did not install fs6d-edge. {_START_AFRESH}")
    return answer.splitlines()


def l4t_release() -> int | None:
    """The major release of Linux for Tegra, or None if this is not a Jetson."""
    if not TEGRA_RELEASE.exists():
        return None
    release = re.search(r"R(?P<major>\d+)", TEGRA_RELEASE.read_text())
    return int(release["major"]) if release else None


def install_jetson(venv: Path) -> None:
    """TensorRT, OpenCV and the numpy that OpenCV was built for stay JetPack's."""
    release = l4t_release()
    if release is None or release < _JETPACK_6_L4T:
        sys.exit("error: This is not a Jetson with JetPack 6 or 7. Flash one, or install with pip.")
    python = make_environment(venv, "--system-site-packages")
    if ask(python, "import tensorrt") is None:
        sys.exit("error: This Python has no TensorRT. Run `sudo apt install nvidia-jetpack`.")
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", CHECKOUT)
    wanted = requirements(python)
    # OpenCV before 4.7 lacks the board detector. Then pip's goes in the environment, beside it.
    if ask(python, "import cv2; cv2.aruco.CharucoDetector") is not None:
        wanted = [requirement for requirement in wanted if not requirement.startswith("opencv")]
    numpy_major = int(ask(python, "import numpy; print(numpy.__version__[0])") or 1)
    cuda_major = 12 if release == _JETPACK_6_L4T else 13
    wanted += [f"numpy<{numpy_major + 1}", f"cuda-bindings=={cuda_major}.*"]
    run(python, "-m", "pip", "install", "--only-binary", ":all:", *wanted)


def install_rtx(venv: Path, train: bool) -> None:
    """TensorRT for RTX, and ONNX Runtime's GPU build in place of its CPU one."""
    python = make_environment(venv)
    pip = [python, "-m", "pip"]
    extras = "tensorrt-rtx,train" if train else "tensorrt-rtx"
    run(*pip, "install", f"{CHECKOUT}[{extras}]")
    # The two overwrite each other's files, so both go before one comes back.
    run(*pip, "uninstall", "-y", "onnxruntime", "onnxruntime-gpu")
    run(*pip, "install", "onnxruntime-gpu[cuda,cudnn]")


def check_command(venv: Path) -> None:
    """pip's word is not enough: the command must be there, and start."""
    command = venv / "bin/fs6d-edge"
    if not command.exists():
        sys.exit(f"error: pip made no {command}. {_START_AFRESH}")
    done = subprocess.run([command, "--help"], capture_output=True, text=True)
    if done.returncode:
        _, _, last_line = done.stderr.strip().rpartition("\n")
        cause = last_line or f"status {done.returncode}"
        sys.exit(f"error: {command} does not start ({cause}). {_START_AFRESH}")


def main(arguments: list[str]) -> None:
    """Install for the machine that the arguments name."""
    parser = argparse.ArgumentParser(description="Install fs6d-edge for a GPU.")
    parser.add_argument("machine", choices=["jetson", "rtx"])
    parser.add_argument("--venv", type=Path, default=CHECKOUT / ".venv")
    parser.add_argument("--train", action="store_true", help="add the training extra (rtx only)")
    options = parser.parse_args(arguments)
    venv = options.venv.resolve()
    if options.machine == "rtx":
        install_rtx(venv, options.train)
    elif options.train:
        parser.error("train on another machine, and copy the bundle to the Jetson")
    else:
        install_jetson(venv)
    check_command(venv)
    print(f"Installed. Next: . {venv}/bin/activate && fs6d-edge doctor")


if __name__ == "__main__":
    main(sys.argv[1:])
