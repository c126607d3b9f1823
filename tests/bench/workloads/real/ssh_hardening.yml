# The lab runs its own sshd, which the role must not restart. The host keys are named, since the task
# that makes them needs `chattr`, which the lab's file system lacks.
- hosts: all
  vars:
    ssh_server_enabled: false
    ssh_server_service_enabled: false
    ssh_host_key_files: [/etc/ssh/lab_host_key]
  roles: [devsec.hardening.ssh_hardening]
