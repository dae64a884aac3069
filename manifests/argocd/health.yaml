# Teaches Argo CD a RefinementRun's health. This is a patch, not a whole ConfigMap:
#   kubectl patch configmap argocd-cm --namespace argocd --patch-file manifests/argocd/health.yaml
data:
  resource.customizations.health.handicate.io_RefinementRun: |
    local status = obj.status or {}
    local health = { status = "Progressing", message = "Waiting for the operator" }
    if status.observedGeneration ~= obj.metadata.generation then
      return health
    end
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then
        health.message = condition.message
        if status.phase == "Failed" then
          health.status = "Degraded"
        elseif status.phase == "Suspended" then
          health.status = "Suspended"
        elseif condition.status == "True" then
          health.status = "Healthy"
        end
      end
    end
    return health
