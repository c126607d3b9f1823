- import_tasks: render.yml

- name: Apply the manifests
  command: kubectl apply --filename {{ operator_folder | quote }}/operator.yml
  register: operator_applied
  changed_when: operator_applied.stdout is search('(created|configured)$', multiline=true)
