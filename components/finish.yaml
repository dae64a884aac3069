# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: finish
# Description: The exit handler: record a failure, release the attempt's lease and delete the raw data that it left.
# Inputs:
#    attempt: str
#    config: str
#    keep_failed: bool
#    number: int
#    run_id: str
#    summary: str
# Outputs:
#    outcome: system.Markdown
components:
  comp-finish:
    executorLabel: exec-finish
    inputDefinitions:
      parameters:
        attempt:
          parameterType: STRING
        config:
          parameterType: STRING
        keep_failed:
          parameterType: BOOLEAN
        number:
          parameterType: NUMBER_INTEGER
        run_id:
          parameterType: STRING
        summary:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        outcome:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-finish:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - finish
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef finish(\n    config: str, number: int, attempt: str, run_id:\
          \ str, summary: str, keep_failed: bool, outcome: Output[Markdown]\n):\n\
          \    \"\"\"The exit handler: record a failure, release the attempt's lease\
          \ and delete the raw data that it left.\"\"\"\n    from handicate.kubeflow.tasks\
          \ import Attempt\n\n    Attempt(config, attempt or run_id, summary).finish(number,\
          \ keep_failed, outcome)\n\n"
        image: name-your-registry.invalid/handicate-cpu:0.1.0
pipelineInfo:
  name: finish
root:
  dag:
    outputs:
      artifacts:
        outcome:
          artifactSelectors:
          - outputArtifactKey: outcome
            producerSubtask: finish
    tasks:
      finish:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-finish
        inputs:
          parameters:
            attempt:
              componentInputParameter: attempt
            config:
              componentInputParameter: config
            keep_failed:
              componentInputParameter: keep_failed
            number:
              componentInputParameter: number
            run_id:
              componentInputParameter: run_id
            summary:
              componentInputParameter: summary
        taskInfo:
          name: finish
  inputDefinitions:
    parameters:
      attempt:
        parameterType: STRING
      config:
        parameterType: STRING
      keep_failed:
        parameterType: BOOLEAN
      number:
        parameterType: NUMBER_INTEGER
      run_id:
        parameterType: STRING
      summary:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      outcome:
        artifactType:
          schemaTitle: system.Markdown
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
