apiVersion: v2
name: vllm-judge
description: A vLLM server for Handicate's judge model.
type: application
version: 0.1.0
appVersion: "0.35.0"
kubeVersion: ">=1.30.0-0"
annotations:
  artifacthub.io/license: Apache-2.0
