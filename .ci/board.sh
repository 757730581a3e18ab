# Sourced by .ci/jetpack and .ci/arm: a look-alike of JetPack 6's system Python, in $board.
export ORT_DISABLE_TELEMETRY=1
board=$(mktemp -d)
trap 'rm -rf "$board"' EXIT
library=$board/system/lib/python3.10

# make_system PLATFORM [PIP OPTION...]: Python 3.10, numpy 1.26, OpenCV 4.8, an empty module called
# tensorrt, and Ubuntu 22.04's pip and setuptools, both in the system and for new environments.
make_system() {
  local old_tools=(pip==22.0.2 setuptools==59.6.0)
  micromamba create -q -y -p "$board/system" --platform "$1" -c conda-forge python=3.10 libstdcxx >/dev/null
  rm -rf "$library"/site-packages/* "$library"/ensurepip/_bundled/*.whl
  python3 -m pip install -q --no-compile --no-warn-conflicts --root-user-action ignore \
    --target "$library/site-packages" --python-version 3.10 --only-binary :all: \
    "${old_tools[@]}" numpy==1.26.4 opencv-python-headless==4.8.1.78 "${@:2}"
  python3 -m pip download -q -d "$library/ensurepip/_bundled" "${old_tools[@]}"
  sed -i -e 's/^_PIP_VERSION = .*/_PIP_VERSION = "22.0.2"/' \
    -e 's/^_SETUPTOOLS_VERSION = .*/_SETUPTOOLS_VERSION = "59.6.0"/' "$library/ensurepip/__init__.py"
  echo '__version__ = "10.3.0"' >"$library/site-packages/tensorrt.py"
  echo "# R36 (release), REVISION: 4.3" >"$board/release"
}

# Runs the Jetson installer into $board/venv, and checks that it kept the system's libraries.
# It works in a copy of the tree, since pip builds in place and other checks run at the same time.
install_on_board() {
  mkdir "$board/checkout"
  git ls-files -z --cached --others --exclude-standard -- . ':!weights' |
    tar -c --null --files-from - --ignore-failed-read | tar -x -C "$board/checkout"
  PIP_QUIET=1 env -C "$board/checkout" "$board/system/bin/python" -c "
import ensurepip
from deploy import install
assert ensurepip.version() == '22.0.2'
install.TEGRA_RELEASE = install.Path('$board/release')
install.main(['jetson', '--venv', '$board/venv'])"
  "$board/venv/bin/python" -c "
from importlib.metadata import version
found = [version(name) for name in ('numpy', 'opencv-python-headless', 'onnxruntime')]
assert found == ['1.26.4', '4.8.1.78', '1.23.2'], found"
}
