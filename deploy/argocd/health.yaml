# Argo CD's health checks for Keyward's kinds. This is a patch for the ConfigMap argocd-cm:
#
#   kubectl patch configmap argocd-cm -n argocd --patch-file deploy/argocd/health.yaml
#
# Every kind has the same status, and so the same script.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.keyward.dev_ManagedSecret: &script |
    local status = obj.status or {}
    local ready = nil
    local isStalled = false
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" then
        ready = condition
      elseif condition.type == "Stalled" then
        isStalled = condition.status == "True"
      end
    end
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Keyward has yet to report on this generation"}
    end

    -- These end by themselves, or when another object of the same sync arrives.
    local isWaiting = {
      Progressing = true, TokenPending = true, Recovering = true,
      InputMissing = true, SourceMissing = true, StoreMissing = true, NamespaceMissing = true, CredentialMissing = true,
    }
    local health = "Degraded"
    if ready.reason == "Suspended" then
      health = "Suspended"
    elseif ready.status == "True" then
      health = "Healthy"
    elseif isWaiting[ready.reason] and not isStalled then
      health = "Progressing"
    end
    return {status = health, message = ready.message}
  resource.customizations.health.keyward.dev_SecretDelivery: *script
  resource.customizations.health.keyward.dev_Store: *script
  resource.customizations.health.keyward.dev_ClusterStore: *script
  resource.customizations.health.keyward.dev_MemberCluster: *script
