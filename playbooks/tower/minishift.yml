# rplay install.yml -i inventory --overlay minishift.yml
overlay: 1
patches:
  - name: Turn the Secret into a ConfigMap
    role: tower
    template: secret.yml.j2
    select: {kind: Secret}
    merge:
      kind: ConfigMap
      type: null
      data:
        # Kubernetes decodes the values of a Secret, but not those of a ConfigMap.
        secret_key: "{{ overlay_document.data.secret_key | b64decode }}"

  - name: Mount the ConfigMap in the deployment
    role: tower
    template: deployment.yml.j2
    select: {kind: [Deployment, StatefulSet]}
    merge:
      spec:
        template:
          spec: &from_config_map
            volumes:
              - name: secret-key
                secret: null
                configMap:
                  name: tower-secrets
                  items:
                    - {key: secret_key, path: SECRET_KEY}

  - name: Mount the ConfigMap in the management pod
    role: tower
    template: management-pod.yml.j2
    select: {kind: Pod}
    merge:
      spec: *from_config_map

  - name: Add the tasks for minishift
    role: tower
    file: tasks/minishift.yml
    new: true
    content: |
      - name: Let Tower run as any user
        command: >-
          kubectl create rolebinding tower-anyuid --namespace {{ tower_namespace }}
          --clusterrole system:openshift:scc:anyuid --serviceaccount {{ tower_namespace }}:tower
        register: tower_binding
        changed_when: tower_binding.rc == 0
        failed_when: tower_binding.rc != 0 and 'already exists' not in tower_binding.stderr

  - name: Run them before any pod starts
    role: tower
    task: Apply the deployment
    before:
      - include_tasks: minishift.yml
