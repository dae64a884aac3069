# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: gate
# Description: Score champion and candidate on the frozen eval, and decide.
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
  comp-gate:
    executorLabel: exec-gate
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
          \ *\n\ndef gate(\n    config: str,\n    number: int,\n    attempt: str,\n\
          \    summary: str,\n    metrics: Output[Metrics],\n    figures: Output[Markdown],\n\
          \    gpus: str = \"0\",\n):\n    \"\"\"Score champion and candidate on the\
          \ frozen eval, and decide.\"\"\"\n    from handicate.kubeflow.tasks import\
          \ Attempt\n\n    Attempt(config, attempt, summary).step(\"gate\", number,\
          \ metrics, figures, gpus)\n\n"
        image: name-your-registry.invalid/handicate-cuda:0.1.0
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
            gpus:
              componentInputParameter: gpus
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
