# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: plan
# Description: Check the config and the data, choose the round, and say where curate, judge and train run.
# Inputs:
#    attempt: str
#    config: str
#    cpu_image: str
#    cpus: int
#    files: str [Default: 'handicate-files']
#    gpu_type: str [Default: 'nvidia.com/gpu']
#    gpus: int
#    has_volume: bool
#    image: str
#    memory: str
#    node_selector: dict
#    number: int
#    room: int
#    run_id: str
#    secret: str [Default: 'handicate-secrets']
#    summary: str
#    tolerations: list
#    volume: str [Default: '']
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
#    train_cpus: str
#    train_gpus: str
#    train_image: str
#    train_memory: str
#    workers: str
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
        files:
          defaultValue: handicate-files
          isOptional: true
          parameterType: STRING
        gpu_type:
          defaultValue: nvidia.com/gpu
          isOptional: true
          parameterType: STRING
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
        secret:
          defaultValue: handicate-secrets
          isOptional: true
          parameterType: STRING
        summary:
          parameterType: STRING
        tolerations:
          parameterType: LIST
        volume:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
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
        train_cpus:
          parameterType: STRING
        train_gpus:
          parameterType: STRING
        train_image:
          parameterType: STRING
        train_memory:
          parameterType: STRING
        workers:
          parameterType: STRING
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
          \    gpu_type: str = \"nvidia.com/gpu\",\n    volume: str = \"\",\n    files:\
          \ str = \"handicate-files\",\n    secret: str = \"handicate-secrets\",\n\
          ) -> NamedTuple(\n    \"Plan\",\n    number=int,\n    attempt=str,\n   \
          \ gpus=str,\n    cpus=str,\n    judge_image=str,\n    judge_gpus=str,\n\
          \    judge_cpus=str,\n    judge_memory=str,\n    judge_node_selector=dict,\n\
          \    judge_tolerations=list,\n    train_image=str,\n    train_gpus=str,\n\
          \    train_cpus=str,\n    train_memory=str,\n    workers=str,\n):\n    \"\
          \"\"Check the config and the data, choose the round, and say where curate,\
          \ judge and train run.\"\"\"\n    from handicate.kubeflow.tasks import Attempt\n\
          \n    size = {\"gpu_type\": gpu_type, \"gpus\": gpus, \"cpus\": cpus, \"\
          memory\": memory}\n    place = {\"image\": image, \"cpu_image\": cpu_image,\
          \ \"node_selector\": node_selector, \"tolerations\": tolerations}\n    mounts\
          \ = {\"volume\": volume, \"files\": files, \"secret\": secret}\n    return\
          \ Attempt(config, attempt or run_id, summary).plan(number, room, has_volume,\
          \ **size, **place, **mounts)\n\n"
        image: name-your-registry.invalid/handicate-cpu:0.1.0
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
        train_cpus:
          valueFromParameter:
            outputParameterKey: train_cpus
            producerSubtask: plan
        train_gpus:
          valueFromParameter:
            outputParameterKey: train_gpus
            producerSubtask: plan
        train_image:
          valueFromParameter:
            outputParameterKey: train_image
            producerSubtask: plan
        train_memory:
          valueFromParameter:
            outputParameterKey: train_memory
            producerSubtask: plan
        workers:
          valueFromParameter:
            outputParameterKey: workers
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
            files:
              componentInputParameter: files
            gpu_type:
              componentInputParameter: gpu_type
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
            secret:
              componentInputParameter: secret
            summary:
              componentInputParameter: summary
            tolerations:
              componentInputParameter: tolerations
            volume:
              componentInputParameter: volume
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
      files:
        defaultValue: handicate-files
        isOptional: true
        parameterType: STRING
      gpu_type:
        defaultValue: nvidia.com/gpu
        isOptional: true
        parameterType: STRING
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
      secret:
        defaultValue: handicate-secrets
        isOptional: true
        parameterType: STRING
      summary:
        parameterType: STRING
      tolerations:
        parameterType: LIST
      volume:
        defaultValue: ''
        isOptional: true
        parameterType: STRING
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
      train_cpus:
        parameterType: STRING
      train_gpus:
        parameterType: STRING
      train_image:
        parameterType: STRING
      train_memory:
        parameterType: STRING
      workers:
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
