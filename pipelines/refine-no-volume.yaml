# Written by scripts/compile-pipelines. Do not edit.
# PIPELINE DEFINITION
# Name: handicate-refine-no-volume
# Description: Up to 10 rounds of Handicate, going on from those that the store holds.
# Inputs:
#    attempt: str [Default: '']
#    config: str
#    cpu_image: str [Default: 'name-your-registry.invalid/handicate-cpu:0.1.0']
#    cpus: int [Default: 4.0]
#    files: str [Default: 'handicate-files']
#    gpu_type: str [Default: 'nvidia.com/gpu']
#    gpus: int [Default: 1.0]
#    image: str [Default: 'name-your-registry.invalid/handicate-cuda:0.1.0']
#    keep_failed: bool [Default: False]
#    memory: str [Default: '32Gi']
#    node_selector: dict [Default: {}]
#    secret: str [Default: 'handicate-secrets']
#    summary: str [Default: '']
#    tolerations: list [Default: []]
components:
  comp-condition-1:
    dag:
      tasks:
        gate:
          cachingOptions: {}
          componentRef:
            name: comp-gate
          dependentTasks:
          - train
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpus'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              attempt:
                componentInputParameter: pipelinechannel--attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpus'']}}'
              gpus:
                componentInputParameter: pipelinechannel--gpus
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              number:
                componentInputParameter: pipelinechannel--number
              pipelinechannel--cpus:
                componentInputParameter: pipelinechannel--cpus
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--gpus:
                componentInputParameter: pipelinechannel--gpus
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: gate
        judge:
          cachingOptions: {}
          componentRef:
            name: comp-judge
          dependentTasks:
          - sample
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--judge_gpus'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              attempt:
                componentInputParameter: pipelinechannel--attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--judge_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--judge_cpus'']}}'
              gpus:
                componentInputParameter: pipelinechannel--judge_gpus
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--judge_memory'']}}'
              number:
                componentInputParameter: pipelinechannel--number
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--judge_cpus:
                componentInputParameter: pipelinechannel--judge_cpus
              pipelinechannel--judge_gpus:
                componentInputParameter: pipelinechannel--judge_gpus
              pipelinechannel--judge_image:
                componentInputParameter: pipelinechannel--judge_image
              pipelinechannel--judge_memory:
                componentInputParameter: pipelinechannel--judge_memory
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: judge
        sample:
          cachingOptions: {}
          componentRef:
            name: comp-sample
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpus'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              attempt:
                componentInputParameter: pipelinechannel--attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpus'']}}'
              gpus:
                componentInputParameter: pipelinechannel--gpus
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              number:
                componentInputParameter: pipelinechannel--number
              pipelinechannel--cpus:
                componentInputParameter: pipelinechannel--cpus
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--gpus:
                componentInputParameter: pipelinechannel--gpus
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: sample
        train:
          cachingOptions: {}
          componentRef:
            name: comp-train
          dependentTasks:
          - judge
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--train_gpus'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              attempt:
                componentInputParameter: pipelinechannel--attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--train_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--train_cpus'']}}'
              gpus:
                componentInputParameter: pipelinechannel--train_gpus
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--train_memory'']}}'
              number:
                componentInputParameter: pipelinechannel--number
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--train_cpus:
                componentInputParameter: pipelinechannel--train_cpus
              pipelinechannel--train_gpus:
                componentInputParameter: pipelinechannel--train_gpus
              pipelinechannel--train_image:
                componentInputParameter: pipelinechannel--train_image
              pipelinechannel--train_memory:
                componentInputParameter: pipelinechannel--train_memory
              summary:
                componentInputParameter: pipelinechannel--summary
              workers:
                componentInputParameter: pipelinechannel--workers
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: train
    inputDefinitions:
      parameters:
        pipelinechannel--attempt:
          parameterType: STRING
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpus:
          parameterType: STRING
        pipelinechannel--curate-Output:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--gpus:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--judge_cpus:
          parameterType: STRING
        pipelinechannel--judge_gpus:
          parameterType: STRING
        pipelinechannel--judge_image:
          parameterType: STRING
        pipelinechannel--judge_memory:
          parameterType: STRING
        pipelinechannel--judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--judge_tolerations:
          parameterType: LIST
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--number:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
        pipelinechannel--train_cpus:
          parameterType: STRING
        pipelinechannel--train_gpus:
          parameterType: STRING
        pipelinechannel--train_image:
          parameterType: STRING
        pipelinechannel--train_memory:
          parameterType: STRING
        pipelinechannel--workers:
          parameterType: STRING
  comp-condition-10:
    dag:
      tasks:
        learn-10:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-9-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-10
        publish-10:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-10
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-9-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-10
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-2-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-3-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-4-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-5-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-6-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-7-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-8-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-9-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-2:
    dag:
      tasks:
        condition-3:
          componentRef:
            name: comp-condition-3
          dependentTasks:
          - publish-2
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              pipelinechannel--plan-cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              pipelinechannel--plan-gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              pipelinechannel--plan-judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              pipelinechannel--plan-judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              pipelinechannel--plan-judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              pipelinechannel--plan-judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              pipelinechannel--plan-judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              pipelinechannel--plan-judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              pipelinechannel--plan-train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              pipelinechannel--plan-train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              pipelinechannel--plan-train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              pipelinechannel--plan-train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              pipelinechannel--plan-workers:
                componentInputParameter: pipelinechannel--plan-workers
              pipelinechannel--publish-2-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish-2
              pipelinechannel--publish-Output:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-2-Output'])
              > 0
        learn-2:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-2
        publish-2:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-2
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-2
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-2-2:
    dag:
      tasks:
        gate-2:
          cachingOptions: {}
          componentRef:
            name: comp-gate
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpus'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              attempt:
                componentInputParameter: pipelinechannel--attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpus'']}}'
              gpus:
                componentInputParameter: pipelinechannel--gpus
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
              number:
                componentInputParameter: pipelinechannel--number
              pipelinechannel--cpus:
                componentInputParameter: pipelinechannel--cpus
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--gpus:
                componentInputParameter: pipelinechannel--gpus
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: gate-2
    inputDefinitions:
      parameters:
        pipelinechannel--attempt:
          parameterType: STRING
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpus:
          parameterType: STRING
        pipelinechannel--curate-Output:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--gpus:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--number:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-3:
    dag:
      tasks:
        condition-4:
          componentRef:
            name: comp-condition-4
          dependentTasks:
          - publish-3
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              pipelinechannel--plan-cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              pipelinechannel--plan-gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              pipelinechannel--plan-judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              pipelinechannel--plan-judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              pipelinechannel--plan-judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              pipelinechannel--plan-judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              pipelinechannel--plan-judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              pipelinechannel--plan-judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              pipelinechannel--plan-train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              pipelinechannel--plan-train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              pipelinechannel--plan-train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              pipelinechannel--plan-train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              pipelinechannel--plan-workers:
                componentInputParameter: pipelinechannel--plan-workers
              pipelinechannel--publish-2-Output:
                componentInputParameter: pipelinechannel--publish-2-Output
              pipelinechannel--publish-3-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish-3
              pipelinechannel--publish-Output:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-3-Output'])
              > 0
        learn-3:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-2-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-3
        publish-3:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-3
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-2-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-3
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-2-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-4:
    dag:
      tasks:
        condition-5:
          componentRef:
            name: comp-condition-5
          dependentTasks:
          - publish-4
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              pipelinechannel--plan-cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              pipelinechannel--plan-gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              pipelinechannel--plan-judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              pipelinechannel--plan-judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              pipelinechannel--plan-judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              pipelinechannel--plan-judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              pipelinechannel--plan-judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              pipelinechannel--plan-judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              pipelinechannel--plan-train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              pipelinechannel--plan-train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              pipelinechannel--plan-train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              pipelinechannel--plan-train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              pipelinechannel--plan-workers:
                componentInputParameter: pipelinechannel--plan-workers
              pipelinechannel--publish-2-Output:
                componentInputParameter: pipelinechannel--publish-2-Output
              pipelinechannel--publish-3-Output:
                componentInputParameter: pipelinechannel--publish-3-Output
              pipelinechannel--publish-4-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish-4
              pipelinechannel--publish-Output:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-4-Output'])
              > 0
        learn-4:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-3-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-4
        publish-4:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-4
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-3-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-4
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-2-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-3-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-5:
    dag:
      tasks:
        condition-6:
          componentRef:
            name: comp-condition-6
          dependentTasks:
          - publish-5
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              pipelinechannel--plan-cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              pipelinechannel--plan-gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              pipelinechannel--plan-judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              pipelinechannel--plan-judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              pipelinechannel--plan-judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              pipelinechannel--plan-judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              pipelinechannel--plan-judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              pipelinechannel--plan-judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              pipelinechannel--plan-train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              pipelinechannel--plan-train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              pipelinechannel--plan-train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              pipelinechannel--plan-train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              pipelinechannel--plan-workers:
                componentInputParameter: pipelinechannel--plan-workers
              pipelinechannel--publish-2-Output:
                componentInputParameter: pipelinechannel--publish-2-Output
              pipelinechannel--publish-3-Output:
                componentInputParameter: pipelinechannel--publish-3-Output
              pipelinechannel--publish-4-Output:
                componentInputParameter: pipelinechannel--publish-4-Output
              pipelinechannel--publish-5-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish-5
              pipelinechannel--publish-Output:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-5-Output'])
              > 0
        learn-5:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-4-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-5
        publish-5:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-5
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-4-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-5
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-2-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-3-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-4-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-6:
    dag:
      tasks:
        condition-7:
          componentRef:
            name: comp-condition-7
          dependentTasks:
          - publish-6
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              pipelinechannel--plan-cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              pipelinechannel--plan-gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              pipelinechannel--plan-judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              pipelinechannel--plan-judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              pipelinechannel--plan-judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              pipelinechannel--plan-judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              pipelinechannel--plan-judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              pipelinechannel--plan-judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              pipelinechannel--plan-train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              pipelinechannel--plan-train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              pipelinechannel--plan-train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              pipelinechannel--plan-train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              pipelinechannel--plan-workers:
                componentInputParameter: pipelinechannel--plan-workers
              pipelinechannel--publish-2-Output:
                componentInputParameter: pipelinechannel--publish-2-Output
              pipelinechannel--publish-3-Output:
                componentInputParameter: pipelinechannel--publish-3-Output
              pipelinechannel--publish-4-Output:
                componentInputParameter: pipelinechannel--publish-4-Output
              pipelinechannel--publish-5-Output:
                componentInputParameter: pipelinechannel--publish-5-Output
              pipelinechannel--publish-6-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish-6
              pipelinechannel--publish-Output:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-6-Output'])
              > 0
        learn-6:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-5-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-6
        publish-6:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-6
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-5-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-6
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-2-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-3-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-4-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-5-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-7:
    dag:
      tasks:
        condition-8:
          componentRef:
            name: comp-condition-8
          dependentTasks:
          - publish-7
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              pipelinechannel--plan-cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              pipelinechannel--plan-gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              pipelinechannel--plan-judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              pipelinechannel--plan-judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              pipelinechannel--plan-judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              pipelinechannel--plan-judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              pipelinechannel--plan-judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              pipelinechannel--plan-judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              pipelinechannel--plan-train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              pipelinechannel--plan-train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              pipelinechannel--plan-train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              pipelinechannel--plan-train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              pipelinechannel--plan-workers:
                componentInputParameter: pipelinechannel--plan-workers
              pipelinechannel--publish-2-Output:
                componentInputParameter: pipelinechannel--publish-2-Output
              pipelinechannel--publish-3-Output:
                componentInputParameter: pipelinechannel--publish-3-Output
              pipelinechannel--publish-4-Output:
                componentInputParameter: pipelinechannel--publish-4-Output
              pipelinechannel--publish-5-Output:
                componentInputParameter: pipelinechannel--publish-5-Output
              pipelinechannel--publish-6-Output:
                componentInputParameter: pipelinechannel--publish-6-Output
              pipelinechannel--publish-7-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish-7
              pipelinechannel--publish-Output:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-7-Output'])
              > 0
        learn-7:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-6-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-7
        publish-7:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-7
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-6-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-7
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-2-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-3-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-4-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-5-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-6-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-8:
    dag:
      tasks:
        condition-9:
          componentRef:
            name: comp-condition-9
          dependentTasks:
          - publish-8
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              pipelinechannel--plan-cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              pipelinechannel--plan-gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              pipelinechannel--plan-judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              pipelinechannel--plan-judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              pipelinechannel--plan-judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              pipelinechannel--plan-judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              pipelinechannel--plan-judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              pipelinechannel--plan-judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              pipelinechannel--plan-train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              pipelinechannel--plan-train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              pipelinechannel--plan-train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              pipelinechannel--plan-train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              pipelinechannel--plan-workers:
                componentInputParameter: pipelinechannel--plan-workers
              pipelinechannel--publish-2-Output:
                componentInputParameter: pipelinechannel--publish-2-Output
              pipelinechannel--publish-3-Output:
                componentInputParameter: pipelinechannel--publish-3-Output
              pipelinechannel--publish-4-Output:
                componentInputParameter: pipelinechannel--publish-4-Output
              pipelinechannel--publish-5-Output:
                componentInputParameter: pipelinechannel--publish-5-Output
              pipelinechannel--publish-6-Output:
                componentInputParameter: pipelinechannel--publish-6-Output
              pipelinechannel--publish-7-Output:
                componentInputParameter: pipelinechannel--publish-7-Output
              pipelinechannel--publish-8-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish-8
              pipelinechannel--publish-Output:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-8-Output'])
              > 0
        learn-8:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-7-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-8
        publish-8:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-8
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-7-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-8
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-2-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-3-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-4-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-5-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-6-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-7-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
  comp-condition-9:
    dag:
      tasks:
        condition-10:
          componentRef:
            name: comp-condition-10
          dependentTasks:
          - publish-9
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              pipelinechannel--plan-cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              pipelinechannel--plan-gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              pipelinechannel--plan-judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              pipelinechannel--plan-judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              pipelinechannel--plan-judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              pipelinechannel--plan-judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              pipelinechannel--plan-judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              pipelinechannel--plan-judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              pipelinechannel--plan-train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              pipelinechannel--plan-train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              pipelinechannel--plan-train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              pipelinechannel--plan-train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              pipelinechannel--plan-workers:
                componentInputParameter: pipelinechannel--plan-workers
              pipelinechannel--publish-2-Output:
                componentInputParameter: pipelinechannel--publish-2-Output
              pipelinechannel--publish-3-Output:
                componentInputParameter: pipelinechannel--publish-3-Output
              pipelinechannel--publish-4-Output:
                componentInputParameter: pipelinechannel--publish-4-Output
              pipelinechannel--publish-5-Output:
                componentInputParameter: pipelinechannel--publish-5-Output
              pipelinechannel--publish-6-Output:
                componentInputParameter: pipelinechannel--publish-6-Output
              pipelinechannel--publish-7-Output:
                componentInputParameter: pipelinechannel--publish-7-Output
              pipelinechannel--publish-8-Output:
                componentInputParameter: pipelinechannel--publish-8-Output
              pipelinechannel--publish-9-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish-9
              pipelinechannel--publish-Output:
                componentInputParameter: pipelinechannel--publish-Output
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-9-Output'])
              > 0
        learn-9:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                componentInputParameter: pipelinechannel--plan-cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--plan-gpus
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                componentInputParameter: pipelinechannel--plan-judge_cpus
              judge_gpus:
                componentInputParameter: pipelinechannel--plan-judge_gpus
              judge_image:
                componentInputParameter: pipelinechannel--plan-judge_image
              judge_memory:
                componentInputParameter: pipelinechannel--plan-judge_memory
              judge_node_selector:
                componentInputParameter: pipelinechannel--plan-judge_node_selector
              judge_tolerations:
                componentInputParameter: pipelinechannel--plan-judge_tolerations
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                componentInputParameter: pipelinechannel--publish-8-Output
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                componentInputParameter: pipelinechannel--plan-train_cpus
              train_gpus:
                componentInputParameter: pipelinechannel--plan-train_gpus
              train_image:
                componentInputParameter: pipelinechannel--plan-train_image
              train_memory:
                componentInputParameter: pipelinechannel--plan-train_memory
              workers:
                componentInputParameter: pipelinechannel--plan-workers
          taskInfo:
            name: learn-9
        publish-9:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn-9
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--plan-attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                componentInputParameter: pipelinechannel--publish-8-Output
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish-9
    inputDefinitions:
      parameters:
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-attempt:
          parameterType: STRING
        pipelinechannel--plan-cpus:
          parameterType: STRING
        pipelinechannel--plan-gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_cpus:
          parameterType: STRING
        pipelinechannel--plan-judge_gpus:
          parameterType: STRING
        pipelinechannel--plan-judge_image:
          parameterType: STRING
        pipelinechannel--plan-judge_memory:
          parameterType: STRING
        pipelinechannel--plan-judge_node_selector:
          parameterType: STRUCT
        pipelinechannel--plan-judge_tolerations:
          parameterType: LIST
        pipelinechannel--plan-train_cpus:
          parameterType: STRING
        pipelinechannel--plan-train_gpus:
          parameterType: STRING
        pipelinechannel--plan-train_image:
          parameterType: STRING
        pipelinechannel--plan-train_memory:
          parameterType: STRING
        pipelinechannel--plan-workers:
          parameterType: STRING
        pipelinechannel--publish-2-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-3-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-4-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-5-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-6-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-7-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-8-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--publish-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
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
  comp-exit-handler-1:
    dag:
      tasks:
        condition-2:
          componentRef:
            name: comp-condition-2
          dependentTasks:
          - plan
          - publish
          inputs:
            parameters:
              pipelinechannel--config:
                componentInputParameter: pipelinechannel--config
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              pipelinechannel--files:
                componentInputParameter: pipelinechannel--files
              pipelinechannel--gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              pipelinechannel--image:
                componentInputParameter: pipelinechannel--image
              pipelinechannel--memory:
                componentInputParameter: pipelinechannel--memory
              pipelinechannel--node_selector:
                componentInputParameter: pipelinechannel--node_selector
              pipelinechannel--plan-attempt:
                taskOutputParameter:
                  outputParameterKey: attempt
                  producerTask: plan
              pipelinechannel--plan-cpus:
                taskOutputParameter:
                  outputParameterKey: cpus
                  producerTask: plan
              pipelinechannel--plan-gpus:
                taskOutputParameter:
                  outputParameterKey: gpus
                  producerTask: plan
              pipelinechannel--plan-judge_cpus:
                taskOutputParameter:
                  outputParameterKey: judge_cpus
                  producerTask: plan
              pipelinechannel--plan-judge_gpus:
                taskOutputParameter:
                  outputParameterKey: judge_gpus
                  producerTask: plan
              pipelinechannel--plan-judge_image:
                taskOutputParameter:
                  outputParameterKey: judge_image
                  producerTask: plan
              pipelinechannel--plan-judge_memory:
                taskOutputParameter:
                  outputParameterKey: judge_memory
                  producerTask: plan
              pipelinechannel--plan-judge_node_selector:
                taskOutputParameter:
                  outputParameterKey: judge_node_selector
                  producerTask: plan
              pipelinechannel--plan-judge_tolerations:
                taskOutputParameter:
                  outputParameterKey: judge_tolerations
                  producerTask: plan
              pipelinechannel--plan-train_cpus:
                taskOutputParameter:
                  outputParameterKey: train_cpus
                  producerTask: plan
              pipelinechannel--plan-train_gpus:
                taskOutputParameter:
                  outputParameterKey: train_gpus
                  producerTask: plan
              pipelinechannel--plan-train_image:
                taskOutputParameter:
                  outputParameterKey: train_image
                  producerTask: plan
              pipelinechannel--plan-train_memory:
                taskOutputParameter:
                  outputParameterKey: train_memory
                  producerTask: plan
              pipelinechannel--plan-workers:
                taskOutputParameter:
                  outputParameterKey: workers
                  producerTask: plan
              pipelinechannel--publish-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: publish
              pipelinechannel--secret:
                componentInputParameter: pipelinechannel--secret
              pipelinechannel--summary:
                componentInputParameter: pipelinechannel--summary
              pipelinechannel--tolerations:
                componentInputParameter: pipelinechannel--tolerations
          taskInfo:
            name: next-round
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--publish-Output'])
              > 0
        learn:
          cachingOptions: {}
          componentRef:
            name: comp-learn
          dependentTasks:
          - plan
          inputs:
            parameters:
              attempt:
                taskOutputParameter:
                  outputParameterKey: attempt
                  producerTask: plan
              config:
                componentInputParameter: pipelinechannel--config
              cpus:
                taskOutputParameter:
                  outputParameterKey: cpus
                  producerTask: plan
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                taskOutputParameter:
                  outputParameterKey: gpus
                  producerTask: plan
              image:
                componentInputParameter: pipelinechannel--image
              judge_cpus:
                taskOutputParameter:
                  outputParameterKey: judge_cpus
                  producerTask: plan
              judge_gpus:
                taskOutputParameter:
                  outputParameterKey: judge_gpus
                  producerTask: plan
              judge_image:
                taskOutputParameter:
                  outputParameterKey: judge_image
                  producerTask: plan
              judge_memory:
                taskOutputParameter:
                  outputParameterKey: judge_memory
                  producerTask: plan
              judge_node_selector:
                taskOutputParameter:
                  outputParameterKey: judge_node_selector
                  producerTask: plan
              judge_tolerations:
                taskOutputParameter:
                  outputParameterKey: judge_tolerations
                  producerTask: plan
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                taskOutputParameter:
                  outputParameterKey: number
                  producerTask: plan
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              train_cpus:
                taskOutputParameter:
                  outputParameterKey: train_cpus
                  producerTask: plan
              train_gpus:
                taskOutputParameter:
                  outputParameterKey: train_gpus
                  producerTask: plan
              train_image:
                taskOutputParameter:
                  outputParameterKey: train_image
                  producerTask: plan
              train_memory:
                taskOutputParameter:
                  outputParameterKey: train_memory
                  producerTask: plan
              workers:
                taskOutputParameter:
                  outputParameterKey: workers
                  producerTask: plan
          taskInfo:
            name: learn
        plan:
          cachingOptions: {}
          componentRef:
            name: comp-plan
          inputs:
            parameters:
              attempt:
                componentInputParameter: pipelinechannel--attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              cpus:
                componentInputParameter: pipelinechannel--cpus
              files:
                componentInputParameter: pipelinechannel--files
              gpu_type:
                componentInputParameter: pipelinechannel--gpu_type
              gpus:
                componentInputParameter: pipelinechannel--gpus
              has_volume:
                runtimeValue:
                  constant: false
              image:
                componentInputParameter: pipelinechannel--image
              memory:
                componentInputParameter: pipelinechannel--memory
              node_selector:
                componentInputParameter: pipelinechannel--node_selector
              number:
                runtimeValue:
                  constant: 0.0
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              room:
                runtimeValue:
                  constant: 10.0
              run_id:
                runtimeValue:
                  constant: '{{$.pipeline_job_uuid}}'
              secret:
                componentInputParameter: pipelinechannel--secret
              summary:
                componentInputParameter: pipelinechannel--summary
              tolerations:
                componentInputParameter: pipelinechannel--tolerations
              volume:
                runtimeValue:
                  constant: ''
          taskInfo:
            name: plan
        publish:
          cachingOptions: {}
          componentRef:
            name: comp-publish
          dependentTasks:
          - learn
          - plan
          inputs:
            parameters:
              attempt:
                taskOutputParameter:
                  outputParameterKey: attempt
                  producerTask: plan
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
              config:
                componentInputParameter: pipelinechannel--config
              number:
                taskOutputParameter:
                  outputParameterKey: number
                  producerTask: plan
              pipelinechannel--cpu_image:
                componentInputParameter: pipelinechannel--cpu_image
              summary:
                componentInputParameter: pipelinechannel--summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: publish
    inputDefinitions:
      parameters:
        pipelinechannel--attempt:
          parameterType: STRING
        pipelinechannel--config:
          parameterType: STRING
        pipelinechannel--cpu_image:
          parameterType: STRING
        pipelinechannel--cpus:
          parameterType: NUMBER_INTEGER
        pipelinechannel--files:
          parameterType: STRING
        pipelinechannel--gpu_type:
          parameterType: STRING
        pipelinechannel--gpus:
          parameterType: NUMBER_INTEGER
        pipelinechannel--image:
          parameterType: STRING
        pipelinechannel--memory:
          parameterType: STRING
        pipelinechannel--node_selector:
          parameterType: STRUCT
        pipelinechannel--secret:
          parameterType: STRING
        pipelinechannel--summary:
          parameterType: STRING
        pipelinechannel--tolerations:
          parameterType: LIST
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
  comp-judge:
    executorLabel: exec-judge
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
  comp-learn:
    dag:
      tasks:
        condition-1:
          componentRef:
            name: comp-condition-1
          dependentTasks:
          - curate
          inputs:
            parameters:
              pipelinechannel--attempt:
                componentInputParameter: attempt
              pipelinechannel--config:
                componentInputParameter: config
              pipelinechannel--cpus:
                componentInputParameter: cpus
              pipelinechannel--curate-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: curate
              pipelinechannel--files:
                componentInputParameter: files
              pipelinechannel--gpu_type:
                componentInputParameter: gpu_type
              pipelinechannel--gpus:
                componentInputParameter: gpus
              pipelinechannel--image:
                componentInputParameter: image
              pipelinechannel--judge_cpus:
                componentInputParameter: judge_cpus
              pipelinechannel--judge_gpus:
                componentInputParameter: judge_gpus
              pipelinechannel--judge_image:
                componentInputParameter: judge_image
              pipelinechannel--judge_memory:
                componentInputParameter: judge_memory
              pipelinechannel--judge_node_selector:
                componentInputParameter: judge_node_selector
              pipelinechannel--judge_tolerations:
                componentInputParameter: judge_tolerations
              pipelinechannel--memory:
                componentInputParameter: memory
              pipelinechannel--node_selector:
                componentInputParameter: node_selector
              pipelinechannel--number:
                componentInputParameter: number
              pipelinechannel--secret:
                componentInputParameter: secret
              pipelinechannel--summary:
                componentInputParameter: summary
              pipelinechannel--tolerations:
                componentInputParameter: tolerations
              pipelinechannel--train_cpus:
                componentInputParameter: train_cpus
              pipelinechannel--train_gpus:
                componentInputParameter: train_gpus
              pipelinechannel--train_image:
                componentInputParameter: train_image
              pipelinechannel--train_memory:
                componentInputParameter: train_memory
              pipelinechannel--workers:
                componentInputParameter: workers
          taskInfo:
            name: new-round
          triggerPolicy:
            condition: inputs.parameter_values['pipelinechannel--curate-Output'] ==
              'all'
        condition-2:
          componentRef:
            name: comp-condition-2-2
          dependentTasks:
          - curate
          inputs:
            parameters:
              pipelinechannel--attempt:
                componentInputParameter: attempt
              pipelinechannel--config:
                componentInputParameter: config
              pipelinechannel--cpus:
                componentInputParameter: cpus
              pipelinechannel--curate-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: curate
              pipelinechannel--files:
                componentInputParameter: files
              pipelinechannel--gpu_type:
                componentInputParameter: gpu_type
              pipelinechannel--gpus:
                componentInputParameter: gpus
              pipelinechannel--image:
                componentInputParameter: image
              pipelinechannel--memory:
                componentInputParameter: memory
              pipelinechannel--node_selector:
                componentInputParameter: node_selector
              pipelinechannel--number:
                componentInputParameter: number
              pipelinechannel--secret:
                componentInputParameter: secret
              pipelinechannel--summary:
                componentInputParameter: summary
              pipelinechannel--tolerations:
                componentInputParameter: tolerations
          taskInfo:
            name: corpus-ran-out
          triggerPolicy:
            condition: inputs.parameter_values['pipelinechannel--curate-Output'] ==
              'gate'
        curate:
          cachingOptions: {}
          componentRef:
            name: comp-curate
          inputs:
            parameters:
              accelerator_count:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--judge_gpus'']}}'
              accelerator_type:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
              attempt:
                componentInputParameter: attempt
              base_image:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--judge_image'']}}'
              config:
                componentInputParameter: config
              cpu_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--judge_cpus'']}}'
              gpus:
                componentInputParameter: judge_gpus
              memory_request:
                runtimeValue:
                  constant: '{{$.inputs.parameters[''pipelinechannel--judge_memory'']}}'
              number:
                componentInputParameter: number
              pipelinechannel--gpu_type:
                componentInputParameter: gpu_type
              pipelinechannel--judge_cpus:
                componentInputParameter: judge_cpus
              pipelinechannel--judge_gpus:
                componentInputParameter: judge_gpus
              pipelinechannel--judge_image:
                componentInputParameter: judge_image
              pipelinechannel--judge_memory:
                componentInputParameter: judge_memory
              summary:
                componentInputParameter: summary
          retryPolicy:
            backoffDuration: 120s
            backoffFactor: 2.0
            backoffMaxDuration: 2592000s
            maxRetryCount: 3
          taskInfo:
            name: curate
    inputDefinitions:
      parameters:
        attempt:
          parameterType: STRING
        config:
          parameterType: STRING
        cpus:
          parameterType: STRING
        files:
          parameterType: STRING
        gpu_type:
          parameterType: STRING
        gpus:
          parameterType: STRING
        image:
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
        memory:
          parameterType: STRING
        node_selector:
          parameterType: STRUCT
        number:
          parameterType: NUMBER_INTEGER
        secret:
          parameterType: STRING
        summary:
          parameterType: STRING
        tolerations:
          parameterType: LIST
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
        image: '{{$.inputs.parameters[''pipelinechannel--judge_image'']}}'
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--judge_gpus'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--judge_cpus'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--judge_memory'']}}'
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
        image: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
        resources:
          cpuRequest: 1.0
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryRequest: 2Gi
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
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpus'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpus'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
    exec-judge:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - judge
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef judge(\n    config: str,\n    number: int,\n    attempt: str,\n\
          \    summary: str,\n    metrics: Output[Metrics],\n    figures: Output[Markdown],\n\
          \    gpus: str = \"0\",\n):\n    \"\"\"Score the candidates, and criticise\
          \ the weak ones.\"\"\"\n    from handicate.kubeflow.tasks import Attempt\n\
          \n    Attempt(config, attempt, summary).step(\"judge\", number, metrics,\
          \ figures, gpus)\n\n"
        image: '{{$.inputs.parameters[''pipelinechannel--judge_image'']}}'
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--judge_gpus'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--judge_cpus'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--judge_memory'']}}'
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
        image: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
        resources:
          cpuRequest: 1.0
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryRequest: 2Gi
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
        image: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
        resources:
          cpuRequest: 1.0
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryRequest: 2Gi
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
        image: '{{$.inputs.parameters[''pipelinechannel--image'']}}'
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--gpus'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--cpus'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--memory'']}}'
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
        image: '{{$.inputs.parameters[''pipelinechannel--train_image'']}}'
        resources:
          accelerator:
            resourceCount: '{{$.inputs.parameters[''pipelinechannel--train_gpus'']}}'
            resourceType: '{{$.inputs.parameters[''pipelinechannel--gpu_type'']}}'
          resourceCpuRequest: '{{$.inputs.parameters[''pipelinechannel--train_cpus'']}}'
          resourceMemoryRequest: '{{$.inputs.parameters[''pipelinechannel--train_memory'']}}'
pipelineInfo:
  description: Up to 10 rounds of Handicate, going on from those that the store holds.
  name: handicate-refine-no-volume
root:
  dag:
    tasks:
      exit-handler-1:
        componentRef:
          name: comp-exit-handler-1
        inputs:
          parameters:
            pipelinechannel--attempt:
              componentInputParameter: attempt
            pipelinechannel--config:
              componentInputParameter: config
            pipelinechannel--cpu_image:
              componentInputParameter: cpu_image
            pipelinechannel--cpus:
              componentInputParameter: cpus
            pipelinechannel--files:
              componentInputParameter: files
            pipelinechannel--gpu_type:
              componentInputParameter: gpu_type
            pipelinechannel--gpus:
              componentInputParameter: gpus
            pipelinechannel--image:
              componentInputParameter: image
            pipelinechannel--memory:
              componentInputParameter: memory
            pipelinechannel--node_selector:
              componentInputParameter: node_selector
            pipelinechannel--secret:
              componentInputParameter: secret
            pipelinechannel--summary:
              componentInputParameter: summary
            pipelinechannel--tolerations:
              componentInputParameter: tolerations
        taskInfo:
          name: attempt
      finish:
        cachingOptions: {}
        componentRef:
          name: comp-finish
        dependentTasks:
        - exit-handler-1
        inputs:
          parameters:
            attempt:
              componentInputParameter: attempt
            base_image:
              runtimeValue:
                constant: '{{$.inputs.parameters[''pipelinechannel--cpu_image'']}}'
            config:
              componentInputParameter: config
            keep_failed:
              componentInputParameter: keep_failed
            number:
              runtimeValue:
                constant: 0.0
            pipelinechannel--cpu_image:
              componentInputParameter: cpu_image
            run_id:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            summary:
              componentInputParameter: summary
        retryPolicy:
          backoffDuration: 120s
          backoffFactor: 2.0
          backoffMaxDuration: 2592000s
          maxRetryCount: 3
        taskInfo:
          name: finish
        triggerPolicy:
          strategy: ALL_UPSTREAM_TASKS_COMPLETED
  inputDefinitions:
    parameters:
      attempt:
        defaultValue: ''
        description: Owner of the store's lease. Leave it empty to use the run's ID.
        isOptional: true
        parameterType: STRING
      config:
        description: The text of handicate.yaml. Relative paths start at /data.
        parameterType: STRING
      cpu_image:
        defaultValue: name-your-registry.invalid/handicate-cpu:0.1.0
        description: Image of the steps that load none.
        isOptional: true
        parameterType: STRING
      cpus:
        defaultValue: 4.0
        description: Cores requested by each step that loads a model.
        isOptional: true
        parameterType: NUMBER_INTEGER
      files:
        defaultValue: handicate-files
        description: ConfigMap to mount at /data/files. It need not exist.
        isOptional: true
        parameterType: STRING
      gpu_type:
        defaultValue: nvidia.com/gpu
        description: The GPU's resource name.
        isOptional: true
        parameterType: STRING
      gpus:
        defaultValue: 1.0
        description: GPUs for each step that loads a model. 0 runs on CPUs.
        isOptional: true
        parameterType: NUMBER_INTEGER
      image:
        defaultValue: name-your-registry.invalid/handicate-cuda:0.1.0
        description: Image of the steps that load a model.
        isOptional: true
        parameterType: STRING
      keep_failed:
        defaultValue: false
        description: Keep a failed round's raw data and checkpoints, so that the next
          attempt resumes it.
        isOptional: true
        parameterType: BOOLEAN
      memory:
        defaultValue: 32Gi
        description: Memory requested by each step that loads a model.
        isOptional: true
        parameterType: STRING
      node_selector:
        defaultValue: {}
        description: Node labels for the steps that load a model. With a volume, for
          every step.
        isOptional: true
        parameterType: STRUCT
      secret:
        defaultValue: handicate-secrets
        description: Secret whose keys become environment variables, such as HF_TOKEN.
          It need not exist.
        isOptional: true
        parameterType: STRING
      summary:
        defaultValue: ''
        description: ConfigMap that receives each round's summary. Leave it empty
          for none.
        isOptional: true
        parameterType: STRING
      tolerations:
        defaultValue: []
        description: Tolerations for the steps that load a model. With a volume, for
          every step.
        isOptional: true
        parameterType: LIST
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-curate:
          configMapAsVolume:
          - configMapNameParameter:
              componentInputParameter: files
            mountPath: /data/files
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: handicate-shm
          nodeSelector:
            nodeSelectorJson:
              componentInputParameter: judge_node_selector
          podMetadata:
            labels:
              handicate.io/step: curate
          secretAsVolume:
          - mountPath: /etc/handicate/secrets
            optional: true
            secretNameParameter:
              componentInputParameter: secret
          securityContext:
            runAsNonRoot: true
          tolerations:
          - tolerationJson:
              componentInputParameter: judge_tolerations
        exec-finish:
          configMapAsVolume:
          - configMapNameParameter:
              componentInputParameter: files
            mountPath: /data/files
            optional: true
          podMetadata:
            labels:
              handicate.io/step: finish
          secretAsVolume:
          - mountPath: /etc/handicate/secrets
            optional: true
            secretNameParameter:
              componentInputParameter: secret
          securityContext:
            runAsNonRoot: true
        exec-gate:
          configMapAsVolume:
          - configMapNameParameter:
              componentInputParameter: pipelinechannel--files
            mountPath: /data/files
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: handicate-shm
          nodeSelector:
            nodeSelectorJson:
              componentInputParameter: pipelinechannel--node_selector
          podMetadata:
            labels:
              handicate.io/step: gate
          secretAsVolume:
          - mountPath: /etc/handicate/secrets
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          securityContext:
            runAsNonRoot: true
          tolerations:
          - tolerationJson:
              componentInputParameter: pipelinechannel--tolerations
        exec-judge:
          configMapAsVolume:
          - configMapNameParameter:
              componentInputParameter: pipelinechannel--files
            mountPath: /data/files
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: handicate-shm
          nodeSelector:
            nodeSelectorJson:
              componentInputParameter: pipelinechannel--judge_node_selector
          podMetadata:
            labels:
              handicate.io/step: judge
          secretAsVolume:
          - mountPath: /etc/handicate/secrets
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          securityContext:
            runAsNonRoot: true
          tolerations:
          - tolerationJson:
              componentInputParameter: pipelinechannel--judge_tolerations
        exec-plan:
          configMapAsVolume:
          - configMapNameParameter:
              componentInputParameter: pipelinechannel--files
            mountPath: /data/files
            optional: true
          podMetadata:
            labels:
              handicate.io/step: plan
          secretAsVolume:
          - mountPath: /etc/handicate/secrets
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          securityContext:
            runAsNonRoot: true
        exec-publish:
          configMapAsVolume:
          - configMapNameParameter:
              componentInputParameter: pipelinechannel--files
            mountPath: /data/files
            optional: true
          podMetadata:
            labels:
              handicate.io/step: publish
          secretAsVolume:
          - mountPath: /etc/handicate/secrets
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          securityContext:
            runAsNonRoot: true
        exec-sample:
          configMapAsVolume:
          - configMapNameParameter:
              componentInputParameter: pipelinechannel--files
            mountPath: /data/files
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: handicate-shm
          nodeSelector:
            nodeSelectorJson:
              componentInputParameter: pipelinechannel--node_selector
          podMetadata:
            labels:
              handicate.io/step: sample
          secretAsVolume:
          - mountPath: /etc/handicate/secrets
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          securityContext:
            runAsNonRoot: true
          tolerations:
          - tolerationJson:
              componentInputParameter: pipelinechannel--tolerations
        exec-train:
          configMapAsVolume:
          - configMapNameParameter:
              componentInputParameter: pipelinechannel--files
            mountPath: /data/files
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            volumeName: handicate-shm
          nodeSelector:
            nodeSelectorJson:
              componentInputParameter: pipelinechannel--node_selector
          podMetadata:
            labels:
              handicate.io/step: train
          secretAsVolume:
          - mountPath: /etc/handicate/secrets
            optional: true
            secretNameParameter:
              componentInputParameter: pipelinechannel--secret
          securityContext:
            runAsNonRoot: true
          tolerations:
          - tolerationJson:
              componentInputParameter: pipelinechannel--tolerations
