- name: Look for the namespace
  command: kubectl get namespace {{ tower_namespace }} --ignore-not-found --output name
  register: tower_found_namespace
  changed_when: false

- name: Create the namespace
  command: kubectl create namespace {{ tower_namespace }}
  when: not tower_found_namespace.stdout

- name: Apply the secret key
  import_tasks: apply.yml
  vars: {tower_template: secret.yml.j2}
  no_log: true

- name: Apply the deployment
  import_tasks: apply.yml
  vars: {tower_template: deployment.yml.j2}

- name: Start the management pod
  import_tasks: apply.yml
  vars: {tower_template: management-pod.yml.j2}
