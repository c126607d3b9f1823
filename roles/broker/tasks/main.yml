- name: Make the folder for manifests
  file:
    path: "{{ broker_dir }}"
    state: directory
    mode: "0755"

- name: Write the Secret
  copy:
    content: "{{ lookup('template', 'secret.yml.j2') }}"
    dest: "{{ broker_dir }}/secret.yml"
    mode: "0600"
  diff: false

- name: Expose the metrics
  include_tasks: metrics.yml
  when: broker_metrics | bool
