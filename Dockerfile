# Grades on macOS and Windows, where student code can't be confined otherwise.
# See docs/how-to/grade-in-a-container.md.
#   docker build -t grader .
#   docker run --rm --network none -v "${PWD}:/private/course" grader grade download.zip
FROM python:3.13-slim

# libseccomp keeps notebooks off the network.
RUN apt-get update && apt-get install -y --no-install-recommends libseccomp2 && rm -rf /var/lib/apt/lists/*

# Other packages that your notebooks import, as in: --build-arg PACKAGES="seaborn sympy"
ARG PACKAGES=""
COPY . /opt/source
RUN python3 -m venv /opt/grader && /opt/grader/bin/pip install --no-cache-dir /opt/source $PACKAGES && rm -rf /opt/source

# Docker refuses namespaces, and may lack Landlock. The grader therefore stays root, and runs each notebook as a user of
# its own. Such a user can't enter /private, whatever the permissions of the folders that are mounted below it, and
# can't leave files for another in /tmp.
RUN mkdir -p /private/course && chmod 700 /private /root /opt/grader/lib/*/site-packages/grader/kit \
    && chmod o-w /tmp /var/tmp /run/lock

# Lists the fonts once, and not at every start.
RUN MPLCONFIGDIR=/root/.cache/grader-kit/matplotlib /opt/grader/bin/python -c "import matplotlib.font_manager"

WORKDIR /private/course
ENTRYPOINT ["/opt/grader/bin/grader"]
