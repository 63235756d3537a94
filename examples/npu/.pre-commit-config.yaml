minimum_pre_commit_version: "3.2.0"
repos:
  - repo: local
    hooks:
      - id: nodegen-build
        name: nodegen build
        entry: nodegen build --git
        language: system
        always_run: true
        pass_filenames: false
        stages: [pre-commit, pre-merge-commit, pre-push, manual]
