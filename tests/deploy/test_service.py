import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_service_makes_a_private_token_once_and_reads_it(tmp_path):
    unit = (ROOT / "deploy/fs6d-edge.service").read_text()
    unit = unit.replace("%h/fs6d-edge", str(ROOT)).replace("%h", str(tmp_path))
    _, script, file = re.search("^ExecStartPre=(.*)", unit, re.M)[1].split()
    assert f"EnvironmentFile=-{file}\n" in unit
    tokens = set()
    for _ in range(2):
        subprocess.run([sys.executable, script, file], check=True)
        tokens.add(Path(file).read_text())
    (token,) = tokens
    assert re.fullmatch(r"FS6D_EDGE_TOKEN=[\w-]{32}\n", token)
    assert Path(file).stat().st_mode & 0o777 == 0o600
