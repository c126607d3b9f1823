- name: Make a private folder
  file:
    path: "{{ certificates_dir }}"
    state: directory
    mode: "0700"

- name: Make the authority
  command: >-
    openssl req -x509 -newkey rsa:2048 -nodes -days {{ certificates_days }}
    -subj /CN=broker-ca -keyout ca.key -out ca.crt
  args:
    chdir: "{{ certificates_dir }}"
    creates: ca.crt

- name: Make the client's certificate
  shell: |
    set -e
    openssl req -new -newkey rsa:2048 -nodes -subj /CN=broker-client -keyout client.key -out client.csr
    openssl x509 -req -days {{ certificates_days }} -CA ca.crt -CAkey ca.key -CAcreateserial \
      -in client.csr -out client.crt
  args:
    chdir: "{{ certificates_dir }}"
    creates: client.crt

# The files exist only on this host. A `file` lookup would look for them on the controller.
- name: Read them
  slurp:
    src: "{{ certificates_dir }}/{{ item }}"
  loop: [ca.crt, client.crt, client.key]
  register: certificates_read
  no_log: true

- name: Keep them for the other hosts
  set_fact:
    certificates: "{{ certificates_read.results | items2dict(key_name='item', value_name='content') }}"
  no_log: true
