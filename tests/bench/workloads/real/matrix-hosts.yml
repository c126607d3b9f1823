matrix_servers:
  hosts:
    host1:
      matrix_domain: example.test
      matrix_homeserver_generic_secret_key: benchmark
      matrix_playbook_reverse_proxy_type: playbook-managed-traefik
      matrix_playbook_migration_validated_version: "{{ matrix_playbook_migration_expected_version }}"
      matrix_playbook_docker_installation_enabled: false
      devture_docker_sdk_for_python_installation_enabled: false
      devture_timesync_installation_enabled: false
      postgres_connection_password: benchmark
      # The host has no Docker, so every service is off.
      matrix_synapse_enabled: false
      matrix_client_element_enabled: false
      matrix_static_files_enabled: false
      exim_relay_enabled: false
      postgres_enabled: false
      traefik_enabled: false
      container_socket_proxy_enabled: false
      traefik_certs_dumper_enabled: false
      coturn_enabled: false
      devture_playbook_state_preserver_vars_preservation_enabled: false
      devture_playbook_state_preserver_commit_hash_preservation_enabled: false
