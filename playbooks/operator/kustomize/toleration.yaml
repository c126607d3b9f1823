apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  namespace: operator
spec:
  template:
    spec:
      tolerations:
        - {key: dedicated, operator: Equal, value: infrastructure, effect: NoSchedule}
