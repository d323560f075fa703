# Teaches Argo CD the health of Weir's kinds:
#   kubectl -n argocd patch configmap argocd-cm --patch-file examples/argocd/health.yaml
data:
  resource.customizations.health.weir.dev_RateLimitPolicy: &health |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator to see this generation"}
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled, enforced = conditions.Ready or {}, conditions.Stalled or {}, conditions.Enforced or {}

    if stalled.status == "True" then
      return {status = "Degraded", message = stalled.message}
    elseif ready.status == "True" then
      return {status = "Healthy", message = enforced.message or ready.message}
    elseif enforced.status == "False" then
      return {status = "Degraded", message = enforced.message}
    end
    return {status = "Progressing", message = ready.message}
  resource.customizations.health.weir.dev_WaitingRoom: *health
  resource.customizations.health.weir.dev_OutboundQuota: *health
