# The hooks use the tools in .venv, so their versions are those of `make lint`, which installs them.
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: .venv/bin/ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python]}
      - id: import-layers
        name: import layers
        entry: .venv/bin/lint-imports
        language: system
        types: [python]
        pass_filenames: false
