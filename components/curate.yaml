# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: curate
# Description: Choose the round's documents and prompts, and write tasks. Returns which steps are left to run.
# Inputs:
#    attempt: str
#    config: str
#    gpus: str [Default: '0']
#    number: int
#    summary: str
# Outputs:
#    Output: str
#    figures: system.Markdown
#    metrics: system.Metrics
components:
  comp-curate:
    executorLabel: exec-curate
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
      parameters:
        Output:
          parameterType: STRING
deploymentSpec:
  executors:
    exec-curate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - curate
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef curate(\n    config: str,\n    number: int,\n    attempt: str,\n\
          \    summary: str,\n    metrics: Output[Metrics],\n    figures: Output[Markdown],\n\
          \    gpus: str = \"0\",\n) -> str:\n    \"\"\"Choose the round's documents\
          \ and prompts, and write tasks. Returns which steps are left to run.\"\"\
          \"\n    from handicate.kubeflow.tasks import Attempt\n\n    return Attempt(config,\
          \ attempt, summary).step(\"curate\", number, metrics, figures, gpus)\n\n"
        image: name-your-registry.invalid/handicate-cuda:0.1.0
pipelineInfo:
  name: curate
root:
  dag:
    outputs:
      artifacts:
        figures:
          artifactSelectors:
          - outputArtifactKey: figures
            producerSubtask: curate
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: curate
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: curate
    tasks:
      curate:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-curate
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
          name: curate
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
    parameters:
      Output:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
