# Stands for a vendor's installer, which `minishift.yml` adapts without editing it.
- name: Deploy Tower
  hosts: all
  gather_facts: false
  roles:
    - tower
