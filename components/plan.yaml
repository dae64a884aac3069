# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: plan
# Description: Check the config and the data, choose the round, and say where curate and judge run.
# Inputs:
#    attempt: str
#    config: str
#    cpu_image: str
#    cpus: int
#    gpus: int
#    has_volume: bool
#    image: str
#    memory: str
#    node_selector: dict
#    number: int
#    room: int
#    run_id: str
#    summary: str
#    tolerations: list
# Outputs:
#    attempt: str
#    cpus: str
#    gpus: str
#    judge_cpus: str
#    judge_gpus: str
#    judge_image: str
#    judge_memory: str
#    judge_node_selector: dict
#    judge_tolerations: list
#    number: int
components:
  comp-plan:
    executorLabel: exec-plan
    inputDefinitions:
      parameters:
        attempt:
          parameterType: STRING
        config:
          parameterType: STRING
        cpu_image:
          parameterType: STRING
        cpus:
          parameterType: NUMBER_INTEGER
        gpus:
          parameterType: NUMBER_INTEGER
        has_volume:
          parameterType: BOOLEAN
        image:
          parameterType: STRING
        memory:
          parameterType: STRING
        node_selector:
          parameterType: STRUCT
        number:
          parameterType: NUMBER_INTEGER
        room:
          parameterType: NUMBER_INTEGER
        run_id:
          parameterType: STRING
        summary:
          parameterType: STRING
        tolerations:
          parameterType: LIST
    outputDefinitions:
      parameters:
        attempt:
          parameterType: STRING
        cpus:
          parameterType: STRING
        gpus:
          parameterType: STRING
        judge_cpus:
          parameterType: STRING
        judge_gpus:
          parameterType: STRING
        judge_image:
          parameterType: STRING
        judge_memory:
          parameterType: STRING
        judge_node_selector:
          parameterType: STRUCT
        judge_tolerations:
          parameterType: LIST
        number:
          parameterType: NUMBER_INTEGER
deploymentSpec:
  executors:
    exec-plan:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - plan
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef plan(\n    config: str,\n    number: int,\n    room: int,\n \
          \   attempt: str,\n    run_id: str,\n    summary: str,\n    has_volume:\
          \ bool,\n    image: str,\n    cpu_image: str,\n    gpus: int,\n    cpus:\
          \ int,\n    memory: str,\n    node_selector: dict,\n    tolerations: list,\n\
          ) -> NamedTuple(\n    \"Plan\",\n    number=int,\n    attempt=str,\n   \
          \ gpus=str,\n    cpus=str,\n    judge_image=str,\n    judge_gpus=str,\n\
          \    judge_cpus=str,\n    judge_memory=str,\n    judge_node_selector=dict,\n\
          \    judge_tolerations=list,\n):\n    \"\"\"Check the config and the data,\
          \ choose the round, and say where curate and judge run.\"\"\"\n    from\
          \ handicate.kubeflow.tasks import Attempt\n\n    heavy = {\"gpus\": gpus,\
          \ \"cpus\": cpus, \"memory\": memory, \"node_selector\": node_selector,\
          \ \"tolerations\": tolerations}\n    return Attempt(config, attempt or run_id,\
          \ summary).plan(\n        number, room, has_volume, image=image, cpu_image=cpu_image,\
          \ **heavy\n    )\n\n"
        image: ghcr.io/handicate/handicate-cpu:0.1.0
pipelineInfo:
  name: plan
root:
  dag:
    outputs:
      parameters:
        attempt:
          valueFromParameter:
            outputParameterKey: attempt
            producerSubtask: plan
        cpus:
          valueFromParameter:
            outputParameterKey: cpus
            producerSubtask: plan
        gpus:
          valueFromParameter:
            outputParameterKey: gpus
            producerSubtask: plan
        judge_cpus:
          valueFromParameter:
            outputParameterKey: judge_cpus
            producerSubtask: plan
        judge_gpus:
          valueFromParameter:
            outputParameterKey: judge_gpus
            producerSubtask: plan
        judge_image:
          valueFromParameter:
            outputParameterKey: judge_image
            producerSubtask: plan
        judge_memory:
          valueFromParameter:
            outputParameterKey: judge_memory
            producerSubtask: plan
        judge_node_selector:
          valueFromParameter:
            outputParameterKey: judge_node_selector
            producerSubtask: plan
        judge_tolerations:
          valueFromParameter:
            outputParameterKey: judge_tolerations
            producerSubtask: plan
        number:
          valueFromParameter:
            outputParameterKey: number
            producerSubtask: plan
    tasks:
      plan:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-plan
        inputs:
          parameters:
            attempt:
              componentInputParameter: attempt
            config:
              componentInputParameter: config
            cpu_image:
              componentInputParameter: cpu_image
            cpus:
              componentInputParameter: cpus
            gpus:
              componentInputParameter: gpus
            has_volume:
              componentInputParameter: has_volume
            image:
              componentInputParameter: image
            memory:
              componentInputParameter: memory
            node_selector:
              componentInputParameter: node_selector
            number:
              componentInputParameter: number
            room:
              componentInputParameter: room
            run_id:
              componentInputParameter: run_id
            summary:
              componentInputParameter: summary
            tolerations:
              componentInputParameter: tolerations
        taskInfo:
          name: plan
  inputDefinitions:
    parameters:
      attempt:
        parameterType: STRING
      config:
        parameterType: STRING
      cpu_image:
        parameterType: STRING
      cpus:
        parameterType: NUMBER_INTEGER
      gpus:
        parameterType: NUMBER_INTEGER
      has_volume:
        parameterType: BOOLEAN
      image:
        parameterType: STRING
      memory:
        parameterType: STRING
      node_selector:
        parameterType: STRUCT
      number:
        parameterType: NUMBER_INTEGER
      room:
        parameterType: NUMBER_INTEGER
      run_id:
        parameterType: STRING
      summary:
        parameterType: STRING
      tolerations:
        parameterType: LIST
  outputDefinitions:
    parameters:
      attempt:
        parameterType: STRING
      cpus:
        parameterType: STRING
      gpus:
        parameterType: STRING
      judge_cpus:
        parameterType: STRING
      judge_gpus:
        parameterType: STRING
      judge_image:
        parameterType: STRING
      judge_memory:
        parameterType: STRING
      judge_node_selector:
        parameterType: STRUCT
      judge_tolerations:
        parameterType: LIST
      number:
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
