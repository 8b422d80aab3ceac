#!/usr/bin/env bash
# Gradescope's harness needs the image's own python3, so the grader gets another Python beside it.
set -euo pipefail
cd "$(dirname "$0")"
# A notebook may be run as a user of its own, who must be able to read Python and not to change it.
umask 022
python3 -m pip --version || { apt-get update && apt-get install -y python3-pip; }
# libseccomp keeps notebooks off the network.
[[ $(/sbin/ldconfig -p) == *libseccomp.so* ]] || { apt-get update && apt-get install -y libseccomp2; }
python3 -m pip install --quiet --target ../uv uv
export UV_PYTHON_INSTALL_DIR="$PWD/../python"
../uv/bin/uv venv --quiet --python $python ../venv
../uv/bin/uv pip install --quiet --compile-bytecode --python ../venv -r requirements.txt
# Stops the image's build if a solution doesn't work here.
../venv/bin/grader build --course course
../venv/bin/python -P -m grader.cli.platforms.gradescope .. --prepare
