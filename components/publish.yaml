# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: publish
# Description: Promote or reject the round, and delete its raw data. Returns the next round, or 0 if there is none.
# Inputs:
#    attempt: str
#    config: str
#    number: int
#    summary: str
# Outputs:
#    Output: int
#    metrics: system.Metrics
#    outcome: system.Markdown
#    report: system.HTML
components:
  comp-publish:
    executorLabel: exec-publish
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
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        outcome:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
        report:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: NUMBER_INTEGER
deploymentSpec:
  executors:
    exec-publish:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - publish
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef publish(\n    config: str,\n    number: int,\n    attempt: str,\n\
          \    summary: str,\n    metrics: Output[Metrics],\n    outcome: Output[Markdown],\n\
          \    report: Output[HTML],\n) -> int:\n    \"\"\"Promote or reject the round,\
          \ and delete its raw data. Returns the next round, or 0 if there is none.\"\
          \"\"\n    from handicate.kubeflow.tasks import Attempt\n\n    return Attempt(config,\
          \ attempt, summary).publish(number, metrics, outcome, report)\n\n"
        image: name-your-registry.invalid/handicate-cpu:0.1.0
pipelineInfo:
  name: publish
root:
  dag:
    outputs:
      artifacts:
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: publish
        outcome:
          artifactSelectors:
          - outputArtifactKey: outcome
            producerSubtask: publish
        report:
          artifactSelectors:
          - outputArtifactKey: report
            producerSubtask: publish
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: publish
    tasks:
      publish:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-publish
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
          name: publish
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
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
      outcome:
        artifactType:
          schemaTitle: system.Markdown
          schemaVersion: 0.0.1
      report:
        artifactType:
          schemaTitle: system.HTML
          schemaVersion: 0.0.1
    parameters:
      Output:
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
