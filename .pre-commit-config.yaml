# These run the working tree's own toolfreeze, so commit with its virtual environment active.
repos:
  - repo: local
    hooks:
      - id: toolfreeze
        name: toolfreeze (examples)
        entry: toolfreeze generate --tracked --staged
        language: system
        pass_filenames: false
        always_run: true
      - id: toolfreeze
        name: toolfreeze (built-in tools)
        entry: toolfreeze generate --tracked --staged
        args: [--config, codegen/toolfreeze/builtin/toolfreeze.toml]
        language: system
        pass_filenames: false
        always_run: true
