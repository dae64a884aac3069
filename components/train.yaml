# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: train
# Description: Continue the champion's LoRA by distillation and GRPO, here or in a TrainJob.
# Inputs:
#    attempt: str
#    config: str
#    gpus: str [Default: '0']
#    number: int
#    summary: str
#    workers: str [Default: '']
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
        gpus:
          defaultValue: '0'
          isOptional: true
          parameterType: STRING
        number:
          parameterType: NUMBER_INTEGER
        summary:
          parameterType: STRING
        workers:
          defaultValue: ''
          isOptional: true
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
          \ *\n\ndef train(\n    config: str,\n    number: int,\n    attempt: str,\n\
          \    summary: str,\n    metrics: Output[Metrics],\n    figures: Output[Markdown],\n\
          \    gpus: str = \"0\",\n    workers: str = \"\",\n):\n    \"\"\"Continue\
          \ the champion's LoRA by distillation and GRPO, here or in a TrainJob.\"\
          \"\"\n    from handicate.kubeflow.tasks import Attempt\n\n    Attempt(config,\
          \ attempt, summary).step(\"train\", number, metrics, figures, gpus, workers)\n\
          \n"
        image: name-your-registry.invalid/handicate-cuda:0.1.0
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
            gpus:
              componentInputParameter: gpus
            number:
              componentInputParameter: number
            summary:
              componentInputParameter: summary
            workers:
              componentInputParameter: workers
        taskInfo:
          name: train
  inputDefinitions:
    parameters:
      attempt:
        parameterType: STRING
      config:
        parameterType: STRING
      gpus:
        defaultValue: '0'
        isOptional: true
        parameterType: STRING
      number:
        parameterType: NUMBER_INTEGER
      summary:
        parameterType: STRING
      workers:
        defaultValue: ''
        isOptional: true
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
