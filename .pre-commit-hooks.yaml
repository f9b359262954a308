# always_run: a commit that only deletes a file gives a hook no file to run on.
# --tracked: a scratch file that git does not know stays out of the output.
# --staged: pre-commit does not notice a new file, so the hook fails until the output is staged.
- id: toolfreeze
  name: toolfreeze
  description: Regenerate the frozen tool schemas and dispatch package.
  entry: toolfreeze generate --tracked --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"

- id: toolfreeze-check
  name: toolfreeze check
  description: Fail on errors in the tools and on stale output, and change nothing.
  entry: toolfreeze check --tracked --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
