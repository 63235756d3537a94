# always_run, because pre-commit does not count a deleted definition as a changed file.
- id: nodegen-build
  name: nodegen build
  description: Regenerates the dialects in pyproject.toml, and stops the commit if that changed them.
  entry: nodegen build --git
  language: python
  always_run: true
  pass_filenames: false
- id: nodegen-check
  name: nodegen build --check
  description: Stops the commit if a generated package is out of date.
  entry: nodegen build --git --check
  language: python
  always_run: true
  pass_filenames: false
