"""The manual's commands and code are run, and its links and its map of the tree are checked."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from fs6d_edge.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "weights/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        words[1:]
        for line in lines
        if (words := shlex.split(line, comments=True))[:1] == ["fs6d-edge"]
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_code_runs_and_links_lead_somewhere(page, tmp_path):
    group = typer.main.get_command(app)
    for name, *arguments in commands(page):
        assert group.commands[name].make_context(name, arguments).params
    for code in blocks(page, "python"):
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
        )
        assert "demo" in done.stdout, done.stderr
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readmes_commands_run(cli, tmp_path, demo, clip, camera):
    """With a stream for the camera, and the demo's bundle for the one that takes 40 minutes."""
    import trimesh

    from fs6d_edge.cameras.camera_store import stored_path
    from fs6d_edge.cameras.sources.secrets import without_credentials
    from tests.live.servers import Run, Server

    trimesh.creation.box((30, 50, 90)).export(tmp_path / "bracket.stl")
    demo.save(tmp_path / "parts.fs6d")
    (server := Server("http", tmp_path)).start(clip[0])
    camera.save(stored_path(without_credentials(server.url), (640, 480)))
    try:
        for name, *arguments in commands(ROOT / "README.md"):
            arguments = [server.url if word == "/dev/video0" else word for word in arguments]
            if name == "run":
                run = Run(tmp_path, *arguments, "--port", 0)
                try:
                    assert run.wait_for(lambda line: line["poses"])["poses"][0]["T_camera_object"]
                finally:
                    assert run.stop() == 0
            elif name != "onboard" and "--camera" not in arguments:  # those have their own tests
                cli(name, *arguments)
    finally:
        server.kill()


def test_the_architecture_page_names_every_folder_of_source():
    folders = {path.parent.relative_to(ROOT).as_posix() for path in ROOT.glob("[a-z]*/**/*.py")}
    folders = {name for name in folders if not name.startswith(("tests", "build"))}
    named = set(re.findall(r"`([a-z_/]+)/`", (ROOT / "docs/architecture.md").read_text()))
    assert named == folders
