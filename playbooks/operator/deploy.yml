# Stands for a vendor's installer. `toleration.yml` and `kustomize.yml` give it the same toleration.
- name: Deploy the operator
  hosts: all
  gather_facts: false
  roles:
    - operator
