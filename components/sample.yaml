# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: sample
# Description: Draw candidate answers from the champion.
# Inputs:
#    attempt: str
#    config: str
#    gpus: str [Default: '0']
#    number: int
#    summary: str
# Outputs:
#    figures: system.Markdown
#    metrics: system.Metrics
components:
  comp-sample:
    executorLabel: exec-sample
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
    exec-sample:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - sample
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef sample(\n    config: str,\n    number: int,\n    attempt: str,\n\
          \    summary: str,\n    metrics: Output[Metrics],\n    figures: Output[Markdown],\n\
          \    gpus: str = \"0\",\n):\n    \"\"\"Draw candidate answers from the champion.\"\
          \"\"\n    from handicate.kubeflow.tasks import Attempt\n\n    Attempt(config,\
          \ attempt, summary).step(\"sample\", number, metrics, figures, gpus)\n\n"
        image: name-your-registry.invalid/handicate-cuda:0.1.0
pipelineInfo:
  name: sample
root:
  dag:
    outputs:
      artifacts:
        figures:
          artifactSelectors:
          - outputArtifactKey: figures
            producerSubtask: sample
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: sample
    tasks:
      sample:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-sample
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
        taskInfo:
          name: sample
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
