# The lab runs its own sshd, which the role must not restart.
- hosts: all
  vars: {ssh_server_enabled: false, ssh_server_service_enabled: false}
  roles: [devsec.hardening.ssh_hardening]
