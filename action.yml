name: toolfreeze
description: Check a project's tools, and fail on a change that is unsafe or breaks their callers.

inputs:
  against:
    description: The commit, branch or tag to compare with.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  config:
    description: The settings file, if it is not the pyproject.toml at the top of the repository.
    default: ""
  check:
    description: Whether to run `toolfreeze check`, which needs settings.
    default: "true"

# Inputs reach the scripts only as variables, so that none can be run as code.
runs:
  using: composite
  steps:
    - name: Install toolfreeze
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/toolfreeze"
        "$RUNNER_TEMP/toolfreeze/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Check the tools, and compare them with the base
      shell: bash
      env:
        AGAINST: ${{ inputs.against }}
        CONFIG: ${{ inputs.config }}
        CHECK: ${{ inputs.check }}
      run: |
        toolfreeze() { "$RUNNER_TEMP/toolfreeze/bin/toolfreeze" "$@" ${CONFIG:+"--config=$CONFIG"}; }
        status=0
        if [[ $CHECK == true ]]; then
          toolfreeze check --format github || status=$?
        fi
        # The first push of a branch comes from a commit of zeros, and a manual run from none.
        if [[ $AGAINST =~ ^0*$ ]]; then
          echo "There is no base to compare the tools with." | tee -a "$GITHUB_STEP_SUMMARY"
          exit "$status"
        fi
        if ! git rev-parse --verify --quiet --end-of-options "$AGAINST^{commit}" > /dev/null; then
          # With a depth, a fetch would make a full clone shallow.
          depth=$(git rev-parse --is-shallow-repository | sed 's/true/--depth=1/; s/false//')
          git fetch --quiet --no-tags ${depth:+"$depth"} --end-of-options origin "${AGAINST#origin/}"
          AGAINST=$(git rev-parse FETCH_HEAD)
        fi
        toolfreeze diff "--against=$AGAINST" --format github || status=$?
        toolfreeze diff "--against=$AGAINST" --format markdown >> "$GITHUB_STEP_SUMMARY" || status=$?
        exit "$status"
