#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
exec venv/bin/python -P -m grader.cli.platforms.gradescope . --sandbox require
