- hosts: all
  gather_facts: false
  tasks:
    - double: {number: 1}
