# Changes the host's name, kernel and firewall, and reboots it. Play it only on tests/lab/vm.
- name: Services
  hosts: host1
  become: true
  gather_subset: min
  tasks:
    - assert: {that: ansible_facts.service_mgr == 'systemd'}
    - name: Install units that log what systemd does to them
      copy:
        dest: /usr/lib/systemd/system/{{ item.name }}.service
        content: |
          [Service]
          Type=oneshot
          RemainAfterExit=yes
          ExecStart=/bin/sh -c '{{ item.check }} && echo start >>/srv/%N'
          ExecReload=/bin/sh -c 'echo reload >>/srv/%N'
          ExecStop=/bin/sh -c 'echo stop >>/srv/%N'
          [Install]
          WantedBy=multi-user.target
      loop:
        - {name: lamp, check: "true"}
        - {name: bell@, check: "true"}
        - {name: broken, check: "false"}
    - name: Preview a start
      systemd_service: {name: lamp, state: started, enabled: true, daemon_reload: true}
      check_mode: true
      register: preview
    - name: Drive a unit
      service: {name: lamp, state: "{{ item }}"}
      loop: [reloaded, started, reloaded, restarted, stopped, stopped, restarted]
      register: driven
    - name: Read what systemd did
      command: cat /srv/lamp
      register: log
    - assert:
        that:
          - preview is changed
          - driven.results | map(attribute='changed') | list == [true, false, true, true, true, false, true]
          - driven.results | map(attribute='state') | join(' ') == 'started started started started stopped stopped started'
          - driven.results[1].status.ActiveState == 'active'
          - log.stdout_lines == ['start', 'reload', 'stop', 'start', 'stop', 'start']
    - name: Enable an instance, and a unit that is enabled under another name
      systemd_service: {name: "{{ item }}", enabled: true, state: started}
      loop: [bell@door, bell@door, sshd]
      register: enabled
    - name: A unit that cannot start
      service: {name: broken, state: started}
      register: broken
      ignore_errors: true
    - service_facts:
      # On a busy machine, listing the unit files takes longer than systemctl's 25 seconds.
      environment: {SYSTEMD_BUS_TIMEOUT: 600}
    - assert:
        that:
          - enabled.results | map(attribute='changed') | list == [true, false, false]
          - broken is failed
          - ansible_facts.services['ssh.service'].state == 'running'
          - ansible_facts.services['ssh.service'].status == 'enabled'

- name: The name and the kernel
  hosts: host1
  become: true
  gather_facts: false
  tasks:
    - name: Preview a name
      hostname: {name: web.example.test}
      check_mode: true
      diff: true
      register: preview
    - name: Rename
      hostname: {name: web.example.test}
      loop: [first, second]
      register: renamed
    - name: Write a parameter and reload
      ansible.posix.sysctl: {name: vm.swappiness, value: 17}
      loop: [first, second]
      register: written
    - name: Read the kernel's value, and let it drift
      shell: cat /proc/sys/vm/swappiness; echo 5 >/proc/sys/vm/swappiness
      register: reloaded
    - name: Set it back
      ansible.posix.sysctl: {name: vm.swappiness, value: 17, sysctl_set: true, reload: false}
      loop: [first, second]
      register: set_back
    - name: Read both from the kernel
      command: cat /proc/sys/kernel/hostname /proc/sys/vm/swappiness
      register: live
    - assert:
        that:
          - preview is changed and preview.diff.after.strip() == 'hostname = web.example.test'
          - renamed.results | map(attribute='changed') | list == [true, false]
          - ansible_facts.hostname == 'web' and ansible_facts.nodename == 'web.example.test'
          - written.results | map(attribute='changed') | list == [true, false]
          - reloaded.stdout == '17'
          - set_back.results | map(attribute='changed') | list == [true, false]
          - live.stdout_lines == ['web.example.test', '17']

- name: Mounts and kernel modules
  hosts: host1
  become: true
  gather_facts: false
  tasks:
    - name: Mount, and change the options
      ansible.posix.mount: {path: /srv/my scratch, src: scratch, fstype: tmpfs, opts: "size={{ item }}", state: mounted}
      loop: [1m, 1m, 2m]
      register: mounted
    - name: Bind a folder, and remove that again
      ansible.posix.mount: {path: /srv/bound, src: /var/log, fstype: none, opts: bind, state: "{{ item }}"}
      loop: [mounted, mounted, unmounted, absent]
      register: bound
    - name: A mount that fails leaves nothing behind
      ansible.posix.mount: {path: /srv/no/disk, src: /dev/none, fstype: ext4, state: mounted}
      register: no_disk
      failed_when: no_disk.msg is not search('Error mounting')
    - name: Load a module for good
      community.general.modprobe: {name: dummy, params: numdummies=0, persistent: present}
      loop: [first, second]
      register: loaded
    - name: Look at the kernel and the files
      shell: grep -o 'size=2048k' /proc/mounts; grep -c /srv /etc/fstab; ls -d /srv/*/
      register: live
    - assert:
        that:
          - mounted.results | map(attribute='changed') | list == [true, false, true]
          - bound.results | map(attribute='changed') | list == [true, false, true, true]
          - loaded.results | map(attribute='changed') | list == [true, false]
          - live.stdout_lines == ['size=2048k', '1', '/srv/my scratch/']

- name: Firewalls
  hosts: host1
  become: true
  gather_facts: false
  tasks:
    - name: Make a chain
      iptables: {chain: LAB, chain_management: true}
    - name: Add a rule
      iptables: {chain: LAB, protocol: tcp, destination_ports: [80, 443], ctstate: NEW, comment: the web, jump: ACCEPT}
      loop: [first, second]
      register: appended
    - name: Look at it before firewalld starts, which may flush it
      command: iptables -S LAB
      register: listed
    - name: Allow a port with ufw
      community.general.ufw: {rule: allow, port: 8080, proto: tcp, comment: the proxy}
      register: allowed
    - name: Preview the same
      community.general.ufw: {rule: allow, port: 8080, proto: tcp, comment: the proxy}
      check_mode: true
      register: preview
    - name: Open a port while firewalld is not running
      ansible.posix.firewalld: {zone: public, port: 2222/tcp, state: enabled, permanent: true, immediate: true, offline: true}
      register: stored
    - service: {name: firewalld, state: started}
    - name: Change the running firewall
      ansible.posix.firewalld: {zone: public, port: "{{ item }}/tcp", state: enabled}
      loop: [2222, 8443]
      register: opened
    - name: Look at the daemon and the files
      shell: |
        grep -c 'tuple ### allow tcp 8080' /etc/ufw/user.rules
        firewall-cmd --zone=public --list-ports
        grep -c -e 2222 -e 8443 /etc/firewalld/zones/public.xml
      register: live
    - assert:
        that:
          - appended.results | map(attribute='changed') | list == [true, false]
          - listed.stdout_lines[1:] == ['-A LAB -p tcp -m multiport --dports 80,443 -m conntrack --ctstate NEW -m comment --comment "the web" -j ACCEPT']
          - allowed is changed and preview is not changed
          - stored is changed and 'offline operation' in stored.msg
          - opened.results | map(attribute='changed') | list == [false, true]
          - live.stdout_lines == ['1', '2222/tcp 8443/tcp', '1']

- name: A reboot
  hosts: host1
  become: true
  gather_facts: false
  tasks:
    - name: Preview a reboot
      reboot:
      check_mode: true
      register: preview
    - name: No such command
      reboot: {search_paths: /srv}
      register: not_found
      ignore_errors: true
    - name: A command that does not reboot
      reboot: {reboot_command: /bin/true now, reboot_timeout: 1}
      register: never
      ignore_errors: true
    - name: Only the enabled unit will start again
      command: systemctl is-active lamp bell@door
    - reboot:
      register: rebooted
    - name: Wait for the end of the boot
      command: systemctl is-system-running --wait
      failed_when: false
    - name: Look at the new boot
      shell: cat /proc/sys/kernel/hostname /proc/sys/vm/swappiness; systemctl is-active lamp bell@door
      register: after
    - name: The mount and the module are back
      shell: mountpoint '/srv/my scratch' && grep ^dummy /proc/modules
    - assert:
        that:
          - preview is changed and not_found is failed and never is failed
          - rebooted is changed and rebooted.rebooted
          - after.stdout_lines == ['web.example.test', '17', 'inactive', 'active']
        success_msg: All of it lasted
