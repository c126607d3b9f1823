# rplay deploy.yml -i inventory --overlay toleration.yml
overlay: 1
patches:
  - name: Let the operator run on the infrastructure nodes
    role: operator
    template: operator.yml.j2
    select: {kind: Deployment, name: operator}
    merge:
      spec:
        template:
          spec:
            tolerations:
              - {key: dedicated, operator: Equal, value: infrastructure, effect: NoSchedule}
