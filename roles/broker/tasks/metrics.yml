- name: Write the Service
  template:
    src: metrics.yml.j2
    dest: "{{ broker_dir }}/metrics.yml"
    mode: "0644"
