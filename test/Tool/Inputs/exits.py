"""Runs `exits.py STATUS COMMAND...`, and fails unless the command ends with that status."""

import subprocess
import sys

expected, *command = sys.argv[1:]
status = subprocess.run(command, stderr=subprocess.STDOUT, check=False).returncode
if status != int(expected):
    sys.exit(f"expected exit status {expected}, found {status}")
