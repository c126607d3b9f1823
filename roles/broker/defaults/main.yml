broker_dir: "{{ install_dir }}/manifests"
broker_namespace: default
# Also write a Service that exposes the broker's metrics.
broker_metrics: false
broker_metrics_port: 9090
