apiVersion: v2
name: handicate
description: The RefinementRun CRD and its operator, which improve a language model in rounds on Kubeflow Pipelines.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [kubeflow, llm, lora, operator]
