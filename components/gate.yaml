# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: gate
# Description: Score champion and candidate on the frozen eval, and decide.
# Inputs:
#    attempt: str
#    config: str
#    number: int
#    summary: str
# Outputs:
#    figures: system.Markdown
#    metrics: system.Metrics
components:
  comp-gate:
    executorLabel: exec-gate
    inputDefinitions:
      parameters:
        attempt:
          parameterType: STRING
        config:
          parameterType: STRING
        number:
          parameterType: NUMBER_INTEGER
        summary:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        figures:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-gate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - gate
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef gate(config: str, number: int, attempt: str, summary: str, metrics:\
          \ Output[Metrics], figures: Output[Markdown]):\n    \"\"\"Score champion\
          \ and candidate on the frozen eval, and decide.\"\"\"\n    from handicate.kubeflow.tasks\
          \ import Attempt\n\n    Attempt(config, attempt, summary).step(\"gate\"\
          , number, metrics, figures)\n\n"
        image: ghcr.io/handicate/handicate-cuda:0.1.0
pipelineInfo:
  name: gate
root:
  dag:
    outputs:
      artifacts:
        figures:
          artifactSelectors:
          - outputArtifactKey: figures
            producerSubtask: gate
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: gate
    tasks:
      gate:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-gate
        inputs:
          parameters:
            attempt:
              componentInputParameter: attempt
            config:
              componentInputParameter: config
            number:
              componentInputParameter: number
            summary:
              componentInputParameter: summary
        taskInfo:
          name: gate
  inputDefinitions:
    parameters:
      attempt:
        parameterType: STRING
      config:
        parameterType: STRING
      number:
        parameterType: NUMBER_INTEGER
      summary:
        parameterType: STRING
  outputDefinitions:
    artifacts:
      figures:
        artifactType:
          schemaTitle: system.Markdown
          schemaVersion: 0.0.1
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
