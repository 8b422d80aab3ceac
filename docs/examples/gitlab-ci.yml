# Set the CI variable GRADER_KIT to where grader-kit comes from: a git address, a wheel or a folder.
grade:
  image: python:3.13
  variables:
    VENV: /tmp/grader
  script:
    - umask 022
    - python -P -m venv "$VENV"
    - '"$VENV/bin/pip" install --quiet "$GRADER_KIT"'
    # Docker refuses namespaces. Where Landlock is missing too, each notebook runs as a user of its own, who must be
    # kept out of the checkout, the cache and the bundled solutions. The grader checks that, and refuses otherwise.
    - chmod o-x "$CI_BUILDS_DIR" /cache "$VENV"/lib/*/site-packages/grader/kit || true
    - '"$VENV/bin/grader" grade submissions --junit grades/junit.xml --min-score 60'
  after_script:
    - chmod o+x "$CI_BUILDS_DIR" /cache || true  # Later jobs may get the same volumes.
  artifacts:
    when: always
    paths: [grades/]
    reports:
      junit: grades/junit.xml
