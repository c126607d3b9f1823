# The same change through kustomize, which needs a playbook of your own around the vendor's role.
- name: Deploy the operator through kustomize
  hosts: all
  gather_facts: false
  tasks:
    - import_role:
        name: operator
        tasks_from: render

    - name: Put the kustomization beside the manifests
      copy:
        src: kustomize/
        dest: "{{ operator_folder }}"

    - name: Apply the kustomization
      command: kubectl apply -k {{ operator_folder | quote }}
      register: operator_applied
      changed_when: operator_applied.stdout is search('(created|configured)$', multiline=true)
