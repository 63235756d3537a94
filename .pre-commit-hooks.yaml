# always_run, because pre-commit does not count a deleted definition as a changed file.
# stages, because such a hook would also run for a commit message, a checkout and so on.
- id: nodegen-build
  name: nodegen build
  description: Regenerates the dialects in pyproject.toml, and stops the commit if that changed them.
  entry: nodegen build --git
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
- id: nodegen-check
  name: nodegen build --check
  description: Stops the commit if a generated package is out of date.
  entry: nodegen build --git --check
  language: python
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
