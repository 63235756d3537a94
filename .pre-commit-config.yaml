# The hook of .pre-commit-hooks.yaml, run from the working tree's own generator.
repos:
  - repo: local
    hooks:
      - id: nodegen-build
        name: nodegen build
        entry: .venv/bin/nodegen build --git
        language: system
        always_run: true
        pass_filenames: false
