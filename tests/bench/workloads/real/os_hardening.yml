# The lab's hosts share this machine's kernel and /dev, so the parts that mount or set kernel parameters are off.
- hosts: all
  vars:
    os_auditd_enabled: false
    os_minimize_access_enabled: false
    os_modprobe_enabled: false
    os_sysctl_enabled: false
  roles: [devsec.hardening.os_hardening]
