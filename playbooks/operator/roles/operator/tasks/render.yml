- name: Make the folder for manifests
  file:
    path: "{{ operator_folder }}"
    state: directory

- name: Render the manifests
  template:
    src: operator.yml.j2
    dest: "{{ operator_folder }}/operator.yml"
