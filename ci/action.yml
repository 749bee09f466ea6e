name: cordon
description: Run a step in a sandbox whose walls are proven first, and report to the job summary.

inputs:
  run:
    description: The script, for bash with -e and pipefail, or for sh in an image that has no bash.
    required: true
  allow:
    description: The hosts that it may reach, as for --allow, between spaces or on separate lines.
  env:
    description: The names of the variables to pass on, between spaces or on separate lines.
  policy:
    description: A policy file.
  image:
    description: The image to run in, instead of the runner's own root.
  options:
    description: More options of 'cordon run', one a line, such as --memory=2g.

outputs:
  status:
    description: The exit status of 'cordon run'.
    value: ${{ steps.task.outputs.status }}
  cause:
    description: Why the run ended, as in the result file.
    value: ${{ steps.task.outputs.cause }}
  result:
    description: The path of the result file.
    value: ${{ steps.task.outputs.result }}

runs:
  using: composite
  steps:
    - id: task
      # Not by PATH, where an earlier task may have left a bash.
      shell: /bin/bash --noprofile --norc -eo pipefail {0}
      run: exec "$GITHUB_ACTION_PATH/github-step"
      env:
        STEP_RUN: ${{ inputs.run }}
        STEP_ALLOW: ${{ inputs.allow }}
        STEP_ENV: ${{ inputs.env }}
        STEP_POLICY: ${{ inputs.policy }}
        STEP_IMAGE: ${{ inputs.image }}
        STEP_OPTIONS: ${{ inputs.options }}
