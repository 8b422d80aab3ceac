# Set the CI variable GRADER_KIT to where grader-kit comes from: a git address, a wheel or a folder.
grade:
  image: python:3.13
  script:
    - python -P -m venv .grader
    - .grader/bin/pip install --quiet "$GRADER_KIT"
    - .grader/bin/grader grade submissions --junit grades/junit.xml --min-score 60
  artifacts:
    when: always
    paths: [grades/]
    reports:
      junit: grades/junit.xml
