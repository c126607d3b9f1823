operator_image: registry.example.org/operator:1.0
operator_folder: "{{ playbook_dir }}/../../target/operator"
