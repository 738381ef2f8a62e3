"""What `./dev bench --json` makes of the lines that it prints."""

import json
import subprocess
import sys
from pathlib import Path

PRINTED = """\
Small records; the target is 55%
  socket, GB/s: 9.5 (8 to 1e+01)
    % of it:   -0.25; target 30

  the best library: Grain
Large records
  workers: 2
"""


def test_each_figure_is_saved_under_its_heading(tmp_path):
    tool = Path(__file__).parents[2] / "tools" / "save_figures.py"
    command = [sys.executable, tool, tmp_path / "saved"]
    assert subprocess.check_output(command, input=PRINTED, text=True) == PRINTED
    assert json.loads((tmp_path / "saved").read_text()) == {
        "Small records": {
            "socket, GB/s": {"median": 9.5, "low": 8, "high": 10, "% of it": {"median": -0.25}},
            "the best library": {"text": "Grain"},
        },
        "Large records": {"workers": {"median": 2}},
    }
