"""The manual's commands and code are run, and its links and its map of the tree are checked.

So are the commands and code in release 0.1's manual, which its users have copied.
"""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from fs6d_edge import PoseEstimator
from fs6d_edge.cameras.camera_store import stored_path
from fs6d_edge.cameras.sources.secrets import without_credentials
from fs6d_edge.cli.main import app
from fs6d_edge.serving.recording import recording
from tests.helpers import INTRINSICS
from tests.live.servers import Run, Server

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [
    README,
    ROOT / "CONTRIBUTING.md",
    ROOT / "weights/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]
RELEASE_0_1 = "7beda3a"
# These need minutes, a dataset or a board in view. They are parsed here, and have their own tests.
SLOW_COMMANDS = {"onboard", "finetune", "samples", "label", "eval"}
SLOW_OPTIONS = {
    "calibrate": {"--camera", "--input"},
    "codebook": {"--views"},
    "doctor": {"--report"},
    "engines": {"--precision"},
}


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def shell_lines(text):
    """The words of each line of shell on a page."""
    script = "".join(blocks(text, "sh")).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in script.splitlines()]


def commands(text):
    """The words after `fs6d-edge`, for each use of it on a page."""
    found = []
    for words in shell_lines(text):
        if words[:1] in (["fs6d-edge"], ["torchrun"]):
            start = words.index("fs6d-edge") + 1
            found.append(tuple(words[start:]))
    return found


def check_commands_parse(text):
    group = typer.main.get_command(app)
    for name, *arguments in commands(text):
        assert group.commands[name].make_context(name, arguments).params


def check_code_runs(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "demo" in done.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def is_slow(command):
    name, *arguments = command
    return name in SLOW_COMMANDS or not SLOW_OPTIONS.get(name, set()).isdisjoint(arguments)


def module_exists(name):
    path = ROOT.joinpath(*name.removeprefix("fs6d_edge.").split("."))
    return path.with_suffix(".py").exists() or (path / "__main__.py").exists()


def git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=True)
    return done.stdout.decode()


@pytest.fixture(scope="module")
def released_pages():
    """The text of each page of release 0.1's manual, by its path."""
    try:
        paths = git("ls-tree", "-r", "--name-only", RELEASE_0_1).splitlines()
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and commit {RELEASE_0_1} in the history")
    return {path: git("show", f"{RELEASE_0_1}:{path}") for path in paths if path.endswith(".md")}


@pytest.fixture
def stream_url(tmp_path, clip, camera):
    """A calibrated stream that shows the demo object."""
    server = Server("http", tmp_path)
    try:
        assert server.start(clip[0])
        camera.save(stored_path(without_credentials(server.url), (640, 480)))
        yield server.url
    finally:
        server.close()


@pytest.fixture
def run_as_written(cli_here, tmp_path, clip, stream_url):
    """Runs a command among the files that the manual names, with a stream for its camera."""
    import trimesh

    trimesh.creation.box((30, 50, 90)).export(tmp_path / "bracket.stl")
    with recording(tmp_path / "clip.mp4", fps=15) as add_frame:
        for rgb in clip[:3]:
            add_frame(rgb)
    shutil.copy(INTRINSICS, tmp_path / "camera.yaml")

    def run_until_a_pose(arguments):
        arguments = [stream_url if word == "/dev/video0" else word for word in arguments]
        run = Run(tmp_path, *arguments, "--port", 0, "--max-age", "inf")
        try:
            line = run.wait_for(lambda line: line["poses"])
            assert line["poses"][0]["T_camera_object"]
        finally:
            assert run.stop() == 0

    def run(name, *arguments):
        if name == "run" and "--camera" in arguments:
            run_until_a_pose(arguments)
        elif name == "engines":
            # With no GPU it would build for every architecture, and one shows as much.
            cli_here(name, *arguments, "--architecture", "8.6")
        else:
            cli_here(name, *arguments)

    return run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_commands_parse_code_runs_and_links_lead_somewhere(page, tmp_path):
    text = page.read_text()
    check_commands_parse(text)
    for code in blocks(text, "python"):
        check_code_runs(code, tmp_path)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            assert anchor in anchors(path)


def test_the_readmes_commands_run(run_as_written, tmp_path, demo):
    """The demo's bundle stands for the one that `onboard` would make."""
    demo.save(tmp_path / "parts.fs6d")
    for command in commands(README.read_text()):
        if not is_slow(command):
            run_as_written(*command)


def test_the_architecture_page_names_every_folder_of_source():
    folders = {path.parent.relative_to(ROOT).as_posix() for path in ROOT.glob("[a-z]*/**/*.py")}
    folders = {name for name in folders if not name.startswith(("tests", "build"))}
    named = set(re.findall(r"`([a-z_/]+)/`", (ROOT / "docs/architecture.md").read_text()))
    assert named == folders


def test_release_0_1s_commands_parse_and_its_code_runs(released_pages, tmp_path):
    """Code that is still in the manual is run from there."""
    released = "\n".join(released_pages.values())
    check_commands_parse(released)
    released_code = set(blocks(released, "python"))
    assert released_code
    current = "\n".join(page.read_text() for page in PAGES)
    for code in released_code - set(blocks(current, "python")):
        check_code_runs(code, tmp_path)


def test_release_0_1s_commands_run(released_pages, released_bundle, run_as_written, tmp_path):
    """With its own bundle. Those that are still in the README are run from there."""
    shutil.copy(released_bundle, tmp_path / "parts.fs6d")
    (extrinsics,) = blocks(released_pages["docs/frames.md"], "yaml")
    (tmp_path / "hand_eye.yaml").write_text(extrinsics)
    released = set(commands("\n".join(released_pages.values())))
    others = released - set(commands(README.read_text()))
    quick = sorted(command for command in others if not is_slow(command))
    assert {"run", "export", "codebook", "doctor"} <= {name for name, *_ in quick}
    for command in quick:
        overwrite = ["--overwrite"] if command[0] == "export" else []  # each writes to `graphs`
        run_as_written(*command, *overwrite)


def test_release_0_1s_members_and_keywords_remain(released_pages, estimator):
    members, keywords, *_ = re.findall(r"(?:^\|.*\n)+", released_pages["docs/api.md"], re.M)
    first_column = re.compile(r"^\| `(\w+)", re.M)
    member_names = first_column.findall(members)
    keyword_names = first_column.findall(keywords)
    assert "skip" in member_names
    assert "smoothing" in keyword_names
    assert set(member_names) <= set(dir(estimator))
    assert set(keyword_names) <= set(inspect.signature(PoseEstimator).parameters)


def test_release_0_1s_scripts_and_targets_remain_or_the_changelog_names_them(released_pages):
    text = "\n".join(released_pages.values())
    scripts = re.findall(r"python3? (\S+\.py)", text)
    modules = re.findall(r"python -m ([\w.]+)", text)
    targets = [words[1] for words in shell_lines(text) if words[:1] == ["make"]]
    makefile = (ROOT / "Makefile").read_text()
    gone = {script for script in scripts if not (ROOT / script).exists()}
    gone |= {module for module in modules if not module_exists(module)}
    gone |= {f"make {target}" for target in targets if f"\n{target}:" not in makefile}
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert {name for name in gone if name not in changelog} == set()
