# Written by scripts/generate-manifests. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: refinementruns.handicate.io
spec:
  group: handicate.io
  names:
    kind: RefinementRun
    listKind: RefinementRunList
    plural: refinementruns
    singular: refinementrun
    shortNames:
    - rr
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Round
      type: string
      jsonPath: .status.columns.round
    - name: Score
      type: string
      jsonPath: .status.columns.score
      description: The champion's score.
    - name: Delta
      type: string
      jsonPath: .status.columns.delta
      description: The champion's gain over the base model.
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Champion
      type: integer
      jsonPath: .status.champion.round
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Rounds that improve one language model, each run by Kubeflow Pipelines.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
            properties:
              name:
                type: string
                maxLength: 63
          spec:
            type: object
            required:
            - config
            properties:
              config:
                type: object
                required:
                - store
                properties:
                  store:
                    type: string
                    minLength: 1
                  preset:
                    type: string
                    enum:
                    - cpu
                    - tiny
                  rounds:
                    type: integer
                    minimum: 1
                    description: The default, unless the preset sets one, is 5.
                  seed:
                    type: integer
                    minimum: 0
                    description: The default, unless the preset sets one, is 42.
                  discard_raw:
                    type: boolean
                    description: The default, unless the preset sets one, is true.
                  patience:
                    type: number
                    minimum: 0
                    description: The default, unless the preset sets one, is 600.0.
                  policy:
                    type: object
                    properties:
                      model:
                        type: string
                        minLength: 1
                        description: The default, unless the preset sets one, is "Qwen/Qwen2.5-3B-Instruct".
                      system_prompt:
                        type: string
                        nullable: true
                      trust_remote_code:
                        type: boolean
                        description: The default, unless the preset sets one, is false.
                      max_new_tokens:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 256.
                      max_prompt_tokens:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 2048.
                      engine:
                        type: string
                        enum:
                        - auto
                        - transformers
                        - vllm
                        description: The default, unless the preset sets one, is "auto".
                      fast_paths:
                        type: boolean
                        description: The default, unless the preset sets one, is true.
                      device:
                        type: string
                        enum:
                        - auto
                        - cpu
                        - cuda
                        - mps
                        description: The default, unless the preset sets one, is "auto".
                      dtype:
                        type: string
                        enum:
                        - auto
                        - bf16
                        - fp32
                        description: The default, unless the preset sets one, is "auto".
                      quantize:
                        type: string
                        enum:
                        - auto
                        - none
                        - 4bit
                        description: The default, unless the preset sets one, is "auto".
                      memory_gb:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        nullable: true
                      url:
                        type: string
                        minLength: 1
                        nullable: true
                      adapter_dir:
                        type: string
                        minLength: 1
                        nullable: true
                      patience:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 600.0.
                  judge:
                    type: object
                    properties:
                      enabled:
                        type: boolean
                        description: The default, unless the preset sets one, is true.
                      model:
                        type: string
                        minLength: 1
                        description: The default, unless the preset sets one, is "Qwen/Qwen2.5-7B-Instruct".
                      trust_remote_code:
                        type: boolean
                        description: The default, unless the preset sets one, is false.
                      dtype:
                        type: string
                        enum:
                        - auto
                        - bf16
                        - fp32
                        description: The default, unless the preset sets one, is "auto".
                      quantize:
                        type: string
                        enum:
                        - auto
                        - none
                        - 4bit
                        description: The default, unless the preset sets one, is "auto".
                      url:
                        type: string
                        minLength: 1
                        nullable: true
                      accept_threshold:
                        type: number
                        minimum: 0
                        maximum: 1
                        description: The default, unless the preset sets one, is 0.7.
                      reference_weight:
                        type: number
                        minimum: 0
                        maximum: 1
                        description: The default, unless the preset sets one, is 0.5.
                      rubrics:
                        type: string
                        minLength: 1
                        nullable: true
                      max_new_tokens:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 160.
                      max_unscored:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 0.2.
                        maximum: 1
                        exclusiveMaximum: true
                      concurrency:
                        type: integer
                        minimum: 1
                        maximum: 1024
                        description: The default, unless the preset sets one, is 16.
                      timeout:
                        type: number
                        description: The default, unless the preset sets one, is 120.0.
                        minimum: 0
                        exclusiveMinimum: true
                      retries:
                        type: integer
                        minimum: 0
                        maximum: 10
                        description: The default, unless the preset sets one, is 2.
                      patience:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 600.0.
                      api_key_env:
                        type: string
                        minLength: 1
                        description: The default, unless the preset sets one, is "HANDICATE_JUDGE_API_KEY".
                      extra_body:
                        type: object
                        description: The default, unless the preset sets one, is {}.
                        x-kubernetes-preserve-unknown-fields: true
                  reward:
                    type: object
                    properties:
                      function:
                        type: string
                        pattern: ^.+:[^:/ ]+$
                        nullable: true
                      max_unscored:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 0.2.
                        maximum: 1
                        exclusiveMaximum: true
                  audit:
                    type: object
                    properties:
                      on_failure:
                        type: string
                        enum:
                        - stop
                        - continue
                        description: The default, unless the preset sets one, is "stop".
                      tasks:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 64.
                      pairs:
                        type: string
                        minLength: 1
                        nullable: true
                  corpus:
                    type: object
                    properties:
                      source:
                        type: string
                        minLength: 1
                        nullable: true
                      config:
                        type: string
                        minLength: 1
                        nullable: true
                      split:
                        type: string
                        minLength: 1
                        description: The default, unless the preset sets one, is "train".
                      text_column:
                        type: string
                        minLength: 1
                        nullable: true
                      inbox:
                        type: boolean
                        description: The default, unless the preset sets one, is false.
                  prompts:
                    type: object
                    properties:
                      prompt_column:
                        type: string
                        minLength: 1
                        nullable: true
                      answer_column:
                        type: string
                        minLength: 1
                        nullable: true
                      metric:
                        type: string
                        pattern: ^(f1|exact|contains|numeric|choice|regex|.+:[^:/ ]+)$
                        description: The default, unless the preset sets one, is "f1".
                      source:
                        type: string
                        minLength: 1
                        nullable: true
                      config:
                        type: string
                        minLength: 1
                        nullable: true
                      split:
                        type: string
                        minLength: 1
                        description: The default, unless the preset sets one, is "train".
                      per_round:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 200.
                  environment:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        nullable: true
                      url:
                        type: string
                        minLength: 1
                        nullable: true
                      level:
                        type: string
                        enum:
                        - standard
                        - hard
                      outputs:
                        type: string
                        enum:
                        - full
                        - brief
                      options:
                        type: object
                        description: The default, unless the preset sets one, is {}.
                        x-kubernetes-preserve-unknown-fields: true
                      scenarios:
                        type: string
                        minLength: 1
                        nullable: true
                      tiers:
                        type: array
                        minItems: 1
                        items:
                          type: string
                          minLength: 1
                        nullable: true
                      share:
                        type: number
                        minimum: 0
                        maximum: 1
                        description: The default, unless the preset sets one, is 0.5.
                      episodes:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 200.
                      demonstrations:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 400.
                      demonstration_pool:
                        type: integer
                        minimum: 0
                        maximum: 100000
                        description: The default, unless the preset sets one, is 0.
                      turn_draws:
                        type: integer
                        minimum: 0
                        maximum: 256
                        description: The default, unless the preset sets one, is 0.
                      grpo_cases:
                        type: integer
                        minimum: 0
                        maximum: 100000
                        description: The default, unless the preset sets one, is 0.
                      eval_variants:
                        type: integer
                        minimum: 0
                        maximum: 1000
                        description: The default, unless the preset sets one, is 4.
                      max_turns:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 20.
                      max_tokens:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 4096.
                      turn_tokens:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 128.
                  curate:
                    type: object
                    properties:
                      documents:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 200.
                      style:
                        type: string
                        enum:
                        - closed-book
                        - open-book
                        description: The default, unless the preset sets one, is "closed-book".
                      min_chars:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 40.
                      chunk_chars:
                        type: integer
                        minimum: 100
                        maximum: 100000
                        description: The default, unless the preset sets one, is 3000.
                      passage_chars:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 600.
                      passages:
                        type: integer
                        minimum: 1
                        nullable: true
                      questions:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 3.
                      notes:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 4.
                      grounding:
                        type: number
                        minimum: 0
                        maximum: 1
                        description: The default, unless the preset sets one, is 1.0.
                      answers:
                        type: string
                        enum:
                        - auto
                        - short
                        - sentences
                        description: The default, unless the preset sets one, is "auto".
                      wordings:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 16.
                      least_wordings:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 0.
                      restudy:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 3.
                      reviews:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 1000.
                      review_wordings:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 4.
                  train:
                    type: object
                    properties:
                      generations:
                        type: integer
                        minimum: 2
                        maximum: 256
                        description: The default, unless the preset sets one, is 8.
                      sampled_tasks:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 800.
                      temperature:
                        type: number
                        description: The default, unless the preset sets one, is 1.0.
                        minimum: 0
                        exclusiveMinimum: true
                      revisions:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 2.
                      frozen_depth:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 0.0.
                        maximum: 1
                        exclusiveMaximum: true
                      distill_epochs:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 2.
                      distill_learning_rate:
                        type: number
                        description: The default, unless the preset sets one, is 0.0002.
                        minimum: 0
                        exclusiveMinimum: true
                      distill_boost:
                        type: number
                        minimum: 1
                        maximum: 100
                        description: The default, unless the preset sets one, is 1.0.
                      review_rate:
                        type: number
                        maximum: 1
                        description: The default, unless the preset sets one, is 1.0.
                        minimum: 0
                        exclusiveMinimum: true
                      blend:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 0.0.
                        maximum: 1
                        exclusiveMaximum: true
                      distill_batch:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 16.
                      teacher:
                        type: boolean
                        description: The default, unless the preset sets one, is false.
                      steps:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 200.
                      prompts_per_step:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 8.
                      learning_rate:
                        type: number
                        description: The default, unless the preset sets one, is 1e-05.
                        minimum: 0
                        exclusiveMinimum: true
                      cut_off_penalty:
                        type: number
                        minimum: 0
                        maximum: 1
                        description: The default, unless the preset sets one, is 0.0.
                      schedule:
                        type: string
                        enum:
                        - constant
                        - linear
                        description: The default, unless the preset sets one, is "constant".
                      lora_r:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 16.
                      lora_alpha:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 32.
                      gpus:
                        type: integer
                        minimum: 1
                        maximum: 16
                        description: The default, unless the preset sets one, is 1.
                      nodes:
                        type: integer
                        minimum: 1
                        maximum: 64
                        description: The default, unless the preset sets one, is 1.
                      runtime:
                        type: string
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        maxLength: 63
                        description: The default, unless the preset sets one, is "torch-distributed".
                      queue:
                        type: string
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        maxLength: 63
                        nullable: true
                      checkpoint_seconds:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 120.0.
                      watch:
                        type: boolean
                        description: The default, unless the preset sets one, is true.
                      report_to:
                        type: array
                        description: The default, unless the preset sets one, is [].
                        items:
                          type: string
                          enum:
                          - tensorboard
                          - mlflow
                          - wandb
                      log_dir:
                        type: string
                        minLength: 1
                        nullable: true
                  replay:
                    type: object
                    properties:
                      fraction:
                        type: number
                        minimum: 0
                        maximum: 0.9
                        description: The default, unless the preset sets one, is 0.15.
                      max_items:
                        type: integer
                        minimum: 0
                        description: The default, unless the preset sets one, is 512.
                      source:
                        type: string
                        minLength: 1
                        nullable: true
                  chat:
                    type: object
                    properties:
                      weight:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 0.5.
                      prompts:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 240.
                      batch:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 2.
                      every:
                        type: integer
                        minimum: 1
                        description: The default, unless the preset sets one, is 1.
                      trim:
                        type: number
                        minimum: 0
                        maximum: 100
                        description: The default, unless the preset sets one, is 0.0.
                      guard_prompts:
                        type: integer
                        minimum: 2
                        maximum: 48
                        description: The default, unless the preset sets one, is 48.
                  eval:
                    type: object
                    properties:
                      prompt_column:
                        type: string
                        minLength: 1
                        nullable: true
                      answer_column:
                        type: string
                        minLength: 1
                        nullable: true
                      metric:
                        type: string
                        pattern: ^(f1|exact|contains|numeric|choice|regex|.+:[^:/ ]+)$
                        description: The default, unless the preset sets one, is "f1".
                      source:
                        type: string
                        minLength: 1
                        description: The default, unless the preset sets one, is "data/eval_heldout.jsonl".
                        nullable: true
                      tolerance:
                        type: number
                        minimum: 0
                        description: The default, unless the preset sets one, is 0.0.
                      require:
                        type: string
                        enum:
                        - no-regression
                        - improvement
                        description: The default, unless the preset sets one, is "no-regression".
                      sealed:
                        type: number
                        minimum: 0
                        maximum: 0.5
                        description: The default, unless the preset sets one, is 0.0.
                      by_stage:
                        type: boolean
                        description: The default, unless the preset sets one, is false.
                      allow_unreviewed:
                        type: boolean
                        description: The default, unless the preset sets one, is false.
                      guards:
                        type: array
                        description: The default, unless the preset sets one, is ["contains", "chat"].
                        items:
                          type: string
                          enum:
                          - contains
                          - chat
                  publish:
                    type: object
                    properties:
                      repo:
                        type: string
                        pattern: ^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$
                        nullable: true
                      private:
                        type: boolean
                        description: The default, unless the preset sets one, is true.
                description: What handicate.yaml holds, in nested form. Relative paths start at /data.
                x-kubernetes-validations:
                - rule: self.store == oldSelf.store
                  message: store is immutable, since the stored rounds depend on it. Create another RefinementRun
                - rule: '(has(self.policy) && has(self.policy.model) ? self.policy.model : (has(self.preset) && self.preset
                    == ''tiny'' ? ''HuggingFaceTB/SmolLM2-135M-Instruct'' : (has(self.preset) && self.preset == ''cpu'' ?
                    ''HuggingFaceTB/SmolLM2-135M-Instruct'' : ''Qwen/Qwen2.5-3B-Instruct''))) == (has(oldSelf.policy) && has(oldSelf.policy.model)
                    ? oldSelf.policy.model : (has(oldSelf.preset) && oldSelf.preset == ''tiny'' ? ''HuggingFaceTB/SmolLM2-135M-Instruct''
                    : (has(oldSelf.preset) && oldSelf.preset == ''cpu'' ? ''HuggingFaceTB/SmolLM2-135M-Instruct'' : ''Qwen/Qwen2.5-3B-Instruct'')))'
                  message: policy.model is immutable, since the stored rounds depend on it. Create another RefinementRun
                - rule: '(has(self.eval) && has(self.eval.source) ? self.eval.source : ''data/eval_heldout.jsonl'') == (has(oldSelf.eval)
                    && has(oldSelf.eval.source) ? oldSelf.eval.source : ''data/eval_heldout.jsonl'')'
                  message: eval.source is immutable, since the stored rounds depend on it. Create another RefinementRun
                - rule: '(has(self.eval) && has(self.eval.prompt_column) ? self.eval.prompt_column : '''') == (has(oldSelf.eval)
                    && has(oldSelf.eval.prompt_column) ? oldSelf.eval.prompt_column : '''')'
                  message: eval.prompt_column is immutable, since the stored rounds depend on it. Create another RefinementRun
                - rule: '(has(self.eval) && has(self.eval.answer_column) ? self.eval.answer_column : '''') == (has(oldSelf.eval)
                    && has(oldSelf.eval.answer_column) ? oldSelf.eval.answer_column : '''')'
                  message: eval.answer_column is immutable, since the stored rounds depend on it. Create another RefinementRun
                - rule: '(has(self.eval) && has(self.eval.metric) ? self.eval.metric : ''f1'') == (has(oldSelf.eval) && has(oldSelf.eval.metric)
                    ? oldSelf.eval.metric : ''f1'')'
                  message: eval.metric is immutable, since the stored rounds depend on it. Create another RefinementRun
                - rule: '(has(self.eval) && has(self.eval.sealed) ? self.eval.sealed : 0.0) == (has(oldSelf.eval) && has(oldSelf.eval.sealed)
                    ? oldSelf.eval.sealed : 0.0)'
                  message: eval.sealed is immutable, since the stored rounds depend on it. Create another RefinementRun
              suspend:
                type: boolean
                description: Start no more Kubeflow runs. One that has started may finish.
              backoffLimit:
                type: integer
                description: How many times a failed or lost round is submitted again. The default is 3.
                minimum: 0
                maximum: 100
              roundDeadlineSeconds:
                type: integer
                description: How long one attempt at a round may take, waiting included. It is then terminated, and counts
                  as failed.
                minimum: 1
                maximum: 31536000
              schedule:
                type: string
                description: A cron schedule. At each tick, up to config.rounds more rounds run if there is anything to learn.
                minLength: 1
                maxLength: 200
              timeZone:
                type: string
                description: The schedule's time zone, such as Europe/Paris. The default is UTC.
                minLength: 1
                maxLength: 64
              volumeClaimName:
                type: string
                description: A PersistentVolumeClaim to mount at /data. Required unless the store is on S3.
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                maxLength: 63
              filesConfigMapName:
                type: string
                description: A ConfigMap to mount at /data/files, such as for the eval. The default is handicate-files, if
                  it exists.
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                maxLength: 63
              secretName:
                type: string
                description: A Secret whose keys become environment variables. The default is handicate-secrets, if it exists.
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                maxLength: 63
              placement:
                type: object
                description: Where the steps run. A field left out takes the operator's default.
                properties:
                  image:
                    type: string
                    description: Image of the steps that load a model.
                    minLength: 1
                    maxLength: 1024
                  cpuImage:
                    type: string
                    description: Image of the steps that load none, and of every step when gpus is 0 and this object names
                      no image.
                    minLength: 1
                    maxLength: 1024
                  gpuType:
                    type: string
                    description: The GPU's resource name, such as nvidia.com/gpu.
                    minLength: 1
                    maxLength: 1024
                  gpus:
                    type: integer
                    description: GPUs for each step that loads a model. 0 runs on CPUs.
                    minimum: 0
                    maximum: 64
                  cpus:
                    type: integer
                    description: Cores for each step that loads a model.
                    minimum: 1
                    maximum: 1024
                  memory:
                    type: string
                    description: Memory for each step that loads a model, such as 32Gi.
                    pattern: ^[0-9]+(\.[0-9]+)?[MGT]i?$
                    maxLength: 20
                  nodeSelector:
                    type: object
                    description: Node labels for the steps that load a model. With a volume, for every step.
                    additionalProperties:
                      type: string
                  tolerations:
                    type: array
                    description: Tolerations for the steps that load a model. With a volume, for every step.
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                          enum:
                          - Equal
                          - Exists
                        value:
                          type: string
                        effect:
                          type: string
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                        tolerationSeconds:
                          type: integer
            x-kubernetes-validations:
            - rule: self.config.store.startsWith('s3://') || has(self.volumeClaimName)
              message: 'a store in a folder needs a volume: set spec.volumeClaimName, or give an s3:// address'
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
              phase:
                type: string
                enum:
                - Pending
                - Running
                - Suspended
                - Complete
                - Failed
              conditions:
                type: array
                description: Ready, Reconciling, Stalled, Complete, Failed and Suspended.
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    lastTransitionTime:
                      type: string
                      format: date-time
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              completedRounds:
                type: integer
                description: How many rounds the store held when a run last reported.
              baseline:
                type: number
                description: The base model's score.
              champion:
                type: object
                description: The model that the next round starts from.
                required:
                - round
                properties:
                  round:
                    type: integer
                    description: 0 is the base model.
                  score:
                    type: number
                  adapter:
                    type: string
                    description: The adapter's content hash, which names its folder in the store.
                  commit:
                    type: string
                    description: The adapter's commit on the Hub.
              lastAttempt:
                type: object
                description: The latest Kubeflow run, finished or not.
                required:
                - round
                - serial
                - name
                - generation
                - retry
                - state
                - since
                properties:
                  round:
                    type: integer
                  serial:
                    type: integer
                    description: Counts every attempt of this object, from 1.
                  name:
                    type: string
                    description: The Kubeflow run's display name, and the owner of the store's lease.
                  generation:
                    type: integer
                    description: The generation of the spec that was submitted.
                  tick:
                    type: integer
                    description: How many ticks of the schedule came before it.
                  retry:
                    type: integer
                    description: How many attempts at this round, with this generation and tick, failed before this one.
                  state:
                    type: string
                    enum:
                    - Submitting
                    - Running
                    - Canceling
                    - Succeeded
                    - Exhausted
                    - Failed
                  since:
                    type: string
                    format: date-time
                    description: When it entered this state.
                  runId:
                    type: string
                    description: The Kubeflow run's ID.
                  reason:
                    type: string
                  message:
                    type: string
                  step:
                    type: object
                    description: The step that it is at, while it runs.
                    required:
                    - name
                    - pod
                    - since
                    properties:
                      name:
                        type: string
                      pod:
                        type: string
                      since:
                        type: string
                        format: date-time
                        description: When its pod was created.
                      reason:
                        type: string
                        description: Why the pod has not started, such as Unschedulable or ImagePullBackOff. Absent once it
                          runs.
                      message:
                        type: string
              history:
                type: array
                description: The latest finished rounds, oldest first.
                maxItems: 20
                items:
                  type: object
                  required:
                  - round
                  - outcome
                  - reason
                  - finished
                  properties:
                    round:
                      type: integer
                    outcome:
                      type: string
                      enum:
                      - kept
                      - rejected
                      - no_signal
                    reason:
                      type: string
                    score:
                      type: number
                    delta:
                      type: number
                      description: The change from the champion that the round began with.
                    interval:
                      type: array
                      description: The 95% interval of delta.
                      items:
                        type: number
                    finished:
                      type: string
                    commit:
                      type: string
                      description: The adapter's commit on the Hub.
              ticks:
                type: object
                description: The state of spec.schedule.
                required:
                - since
                properties:
                  since:
                    type: string
                    format: date-time
                    description: When the latest tick was taken up, or before the first when the schedule was set.
                  next:
                    type: string
                    format: date-time
                    description: It lies in the past while a tick waits for the run to be idle.
                  count:
                    type: integer
                  afterRound:
                    type: integer
                    description: How many rounds the store held at the latest tick.
              columns:
                type: object
                description: Rounded text for kubectl get. Programs should read the other fields.
                properties:
                  round:
                    type: string
                  score:
                    type: string
                  delta:
                    type: string
            default:
              observedGeneration: -1
