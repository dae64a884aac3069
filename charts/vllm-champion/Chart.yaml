apiVersion: v2
name: vllm-champion
description: Serves a Handicate run's champion with vLLM, under one model name.
type: application
version: 0.1.0
appVersion: "0.35.0"
kubeVersion: ">=1.30.0-0"
annotations:
  artifacthub.io/license: Apache-2.0
