# What the driver may do: create a cluster with its key, reach its scheduler, and scale it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: biodivdask
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: biodivdask
rules:
  - apiGroups: [kubernetes.dask.org]
    resources: [daskclusters, daskworkergroups]
    verbs: [create, get, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [services, pods]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: biodivdask
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: biodivdask}
subjects:
  - {kind: ServiceAccount, name: biodivdask}
