---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: keyward-guard
spec:
  # It only ever helps: if it cannot be evaluated, the write goes through and is repaired.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [secrets, configmaps]
  matchConditions:
  # By field manager and not by user, so that it holds under whichever credential
  # the controller runs. The guard prevents accidents; it is no access control.
  - name: not-keyward
    expression: >-
      !has(request.options) || !has(request.options.fieldManager) || request.options.fieldManager != 'keyward'
  - name: filled-and-still-asking
    expression: >-
      has(object.metadata.annotations) && has(oldObject.metadata.annotations) && (
        ['keyward.dev/fill-from', 'replicator.v1.mittwald.de/replicate-from', 'reflector.v1.k8s.emberstack.com/reflects'].exists(invitation,
          invitation in object.metadata.annotations && invitation in oldObject.metadata.annotations &&
          object.metadata.annotations[invitation] == oldObject.metadata.annotations[invitation] &&
          'keyward.dev/delivered' in oldObject.metadata.annotations &&
          oldObject.metadata.annotations['keyward.dev/delivered'].contains('"on":"' + request.namespace + '/' + request.name + '"') &&
          oldObject.metadata.annotations['keyward.dev/delivered'].contains('"invitation":"' + invitation + '"')) ||
        SERVES_SECRETGEN && 'secretgen.carvel.dev/image-pull-secret' in object.metadata.annotations &&
        'secretgen.carvel.dev/status' in oldObject.metadata.annotations &&
        oldObject.metadata.annotations['secretgen.carvel.dev/status'].contains('"ReconcileSucceeded"'))
  variables:
  - name: mark
    expression: >-
      'keyward.dev/delivered' in oldObject.metadata.annotations ? string(oldObject.metadata.annotations['keyward.dev/delivered']) : '"whole":true'
  - name: whole
    expression: variables.mark.contains('"whole":true')
  - name: keys
    expression: >-
      variables.mark.contains('"keys":[') ? variables.mark.split('"keys":[')[1].split(']')[0].replace('"', '').split(',') : []
  - name: oldData
    expression: "has(dyn(oldObject).data) ? dyn(oldObject).data : {}"
  - name: newData
    expression: "has(dyn(object).data) ? dyn(object).data : {}"
  - name: oldBinary
    expression: "request.resource.resource == 'configmaps' && has(dyn(oldObject).binaryData) ? dyn(oldObject).binaryData : {}"
  - name: newBinary
    expression: "request.resource.resource == 'configmaps' && has(dyn(object).binaryData) ? dyn(object).binaryData : {}"
  mutations:
  # Take out what the update has for our keys, and then put back what was there.
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.newData.filter(key, variables.whole || key in variables.keys).map(key, JSONPatch{op: 'remove', path: '/data/' + key}) +
        variables.newBinary.filter(key, variables.whole || key in variables.keys).map(key, JSONPatch{op: 'remove', path: '/binaryData/' + key}) +
        (size(variables.newData) == 0 && size(variables.oldData) > 0 ? [JSONPatch{op: 'add', path: '/data', value: {}}] : []) +
        (size(variables.newBinary) == 0 && size(variables.oldBinary) > 0 ? [JSONPatch{op: 'add', path: '/binaryData', value: {}}] : []) +
        variables.oldData.filter(key, variables.whole || key in variables.keys).map(key, JSONPatch{op: 'add', path: '/data/' + key, value: variables.oldData[key]}) +
        variables.oldBinary.filter(key, variables.whole || key in variables.keys).map(key, JSONPatch{op: 'add', path: '/binaryData/' + key, value: variables.oldBinary[key]}) +
        ['keyward.dev/delivered', 'secretgen.carvel.dev/status',
         'replicator.v1.mittwald.de/replicated-at', 'replicator.v1.mittwald.de/replicated-from-version', 'replicator.v1.mittwald.de/replicated-keys',
         'reflector.v1.k8s.emberstack.com/auto-reflects', 'reflector.v1.k8s.emberstack.com/reflected-at', 'reflector.v1.k8s.emberstack.com/reflected-version']
          .filter(name, name in oldObject.metadata.annotations && !(name in object.metadata.annotations))
          .map(name, JSONPatch{op: 'add', path: '/metadata/annotations/' + jsonpatch.escapeKey(name), value: oldObject.metadata.annotations[name]})
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: keyward-guard
spec:
  policyName: keyward-guard
