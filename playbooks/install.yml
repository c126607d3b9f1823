# Installs the configuration of a message broker, with a client certificate from the first master.
- name: Make the certificates
  hosts: masters[0]
  gather_facts: false
  roles:
    - certificates

- name: Configure the broker
  hosts: masters:nodes
  gather_facts: false
  vars:
    broker_certificates: "{{ hostvars[groups.masters[0]].certificates }}"
  roles:
    - broker
