name: Grade notebooks
description: Runs `grader grade`, with a step summary, annotations and JUnit XML.
inputs:
  paths:
    description: Notebooks, folders or zips, one on each line.
    required: true
  course:
    description: The folder that holds solutions/. By default the working folder if it does, else the bundled kit.
    default: ""
  out:
    description: Where results, feedback and junit.xml go.
    default: grades
  min-score:
    description: Fail if a submission has less than this percentage of the automatic points.
    default: ""
  sandbox:
    description: If a protection is missing on the runner, auto and require refuse to grade, and partial goes on.
    default: auto
  requirements:
    description: A requirements file with other packages that the notebooks import.
    default: ""
  python-version:
    description: 3.11 or later.
    default: "3.13"
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
    - name: Install grader-kit
      shell: bash
      env:
        REQUIREMENTS: ${{ inputs.requirements }}
      # -P: no module in the checkout may stand in for ours.
      run: |
        python -P -m venv "$RUNNER_TEMP/grader"
        "$RUNNER_TEMP/grader/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.." ${REQUIREMENTS:+-r "$REQUIREMENTS"}
    # Ubuntu's AppArmor blocks the namespaces that confine notebooks. GitHub's own machines last only for one job, and
    # nobody else's is changed. If this fails, the next step says what is missing.
    - name: Allow user namespaces
      shell: bash
      run: |
        if [[ ${RUNNER_ENVIRONMENT:-} == github-hosted && ${RUNNER_OS:-} == Linux ]]; then
          sudo -n sysctl -q -e -w kernel.apparmor_restrict_unprivileged_userns=0 || true
        fi
    - name: Grade
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        COURSE: ${{ inputs.course }}
        SANDBOX: ${{ inputs.sandbox }}
        OUT: ${{ inputs.out }}
        MIN_SCORE: ${{ inputs.min-score }}
      run: |
        mapfile -t paths < <(grep . <<< "$PATHS")
        "$RUNNER_TEMP/grader/bin/grader" grade --sandbox "$SANDBOX" --out "$OUT" --junit "$OUT/junit.xml" \
          ${COURSE:+--course "$COURSE"} ${MIN_SCORE:+--min-score "$MIN_SCORE"} -- "${paths[@]}"
