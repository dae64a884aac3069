# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: train
# Description: Continue the champion's LoRA by distillation and GRPO.
# Inputs:
#    attempt: str
#    config: str
#    number: int
#    summary: str
# Outputs:
#    figures: system.Markdown
#    metrics: system.Metrics
components:
  comp-train:
    executorLabel: exec-train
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
    exec-train:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(config: str, number: int, attempt: str, summary: str, metrics:\
          \ Output[Metrics], figures: Output[Markdown]):\n    \"\"\"Continue the champion's\
          \ LoRA by distillation and GRPO.\"\"\"\n    from handicate.kubeflow.tasks\
          \ import Attempt\n\n    Attempt(config, attempt, summary).step(\"train\"\
          , number, metrics, figures)\n\n"
        image: ghcr.io/handicate/handicate-cuda:0.1.0
pipelineInfo:
  name: train
root:
  dag:
    outputs:
      artifacts:
        figures:
          artifactSelectors:
          - outputArtifactKey: figures
            producerSubtask: train
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: train
    tasks:
      train:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train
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
          name: train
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
