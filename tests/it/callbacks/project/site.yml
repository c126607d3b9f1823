# Every kind of event. One host works at a time, so that their order is fixed.
- name: Play {{ 1 }}
  hosts: a
  gather_facts: false
  vars: {count: 3, ara_playbook_name: Every event}
  vars_prompt: [{name: choice, default: usual}]
  roles: [web, acme.site.db]
  tasks:
    - name: Count to {{ count }}
      debug: {msg: "{{ count }}"}
      tags: [counting]
    - name: Write <a> & "b"
      copy: {content: "one\n", dest: ./out, mode: "0644"}
      notify: [First, Reload]
    - lineinfile: {path: out, line: "{{ item }}"}
      with_items: [two]
      notify: First
    - meta: flush_handlers
    - debug: {var: item}
      loop: [1, 2]
      loop_control: {label: "L{{ item }}"}
      when: item == 1
    - {set_fact: {learnt: "{{ count }}"}, delegate_to: localhost}
    - answer:
    - name: Wait for a poll
      shell: until test -e polled; do sleep 0.1; done
      async: 100
      poll: 1
      tags: [job]
    - name: Try twice
      shell: echo out; echo err >&2; exit 3
      retries: 1
      delay: 0
      ignore_errors: true
    - {name: Secret, fail: {msg: "{{ item }}"}, loop: [hunter2], no_log: true, ignore_errors: true}
    - {name: Failing loop, fail: {msg: "{{ item }}"}, loop: [why], ignore_errors: true}
    - block: [{name: EXPECTED FAILURE, fail: {msg: expected}}]
      rescue: [{name: TOGGLE RESULT, debug: {msg: rescued}}]
    - {name: Skipped, debug: {msg: never}, when: false}
    - {include_tasks: included.yml, loop: [1, 2]}
    - include_role: {name: web}
    - {meta: end_host, when: false}
  handlers:
    - {name: First, debug: {msg: first}, changed_when: true, notify: Second}
    - {name: Second, debug: {msg: second}}
- hosts: nobody
- name: In batches
  hosts: [web]
  serial: 1
  gather_facts: false
  tasks:
    - set_stats: {data: {batches: 1}}
- name: Free
  hosts: b
  strategy: free
  gather_facts: false
  tasks:
    - {name: Alone, debug: {msg: alone}}
- name: Losses
  hosts: gone
  gather_facts: false
  tasks:
    - {raw: "true", ignore_unreachable: true}
    - {name: Fatal, fail: {msg: the end}}
