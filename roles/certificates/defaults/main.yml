certificates_dir: "{{ install_dir }}/pki"
certificates_days: 365
