import configparser
import re
import shlex
import subprocess
import sys
from pathlib import Path

import typer.main

from fs6d_edge.cli.main import app

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "deploy/fs6d-edge.service"


def test_the_service_makes_a_private_token_once_and_reads_it(tmp_path):
    unit = UNIT.read_text().replace("%h/fs6d-edge", str(ROOT)).replace("%h", str(tmp_path))
    (before_start,) = re.findall("^ExecStartPre=(.*)", unit, re.M)
    _, script, file = before_start.split()
    assert f"EnvironmentFile=-{file}\n" in unit
    tokens = set()
    for _ in range(2):
        subprocess.run([sys.executable, script, file], check=True)
        tokens.add(Path(file).read_text())
    (token,) = tokens
    assert re.fullmatch(r"FS6D_EDGE_TOKEN=[\w-]{32}\n", token)
    assert Path(file).stat().st_mode & 0o777 == 0o600


def test_the_service_gives_options_that_run_has():
    unit = configparser.ConfigParser(interpolation=None, strict=False)  # systemd repeats keys
    unit.read(UNIT)
    service = unit["Service"]
    _, _, default_arguments = service["Environment"].strip('"').partition("=")
    _, name, *arguments = shlex.split(f"{service['ExecStart']} {default_arguments}")
    given = {word for word in arguments if word.startswith("--")}
    command = typer.main.get_command(app).commands[name]
    known = {option for parameter in command.params for option in parameter.opts}
    assert given == {"--serve", "--quiet", "--camera"}
    assert given <= known
