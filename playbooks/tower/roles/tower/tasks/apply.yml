- name: Apply {{ tower_template }}
  command:
    cmd: kubectl apply --namespace {{ tower_namespace }} --filename -
    stdin: "{{ lookup('template', tower_template) }}"
  register: tower_applied
  changed_when: tower_applied.stdout is search('(created|configured)$', multiline=true)
